// Builds the system message from the prompt and the document.

import { readFileSync } from "node:fs";
import { shorten } from "acme-text";

const WORDS_PER_PARAGRAPH = 25;
const MAX_PARAGRAPHS = 20;

function read(path: string): string {
  return readFileSync(new URL(`../${path}`, import.meta.url), "utf8");
}

export function systemMessage(): string {
  const paragraphs = read("docs/plans.md").split("\n\n").slice(0, MAX_PARAGRAPHS);
  const shortened = paragraphs.map((paragraph) => shorten(paragraph, WORDS_PER_PARAGRAPH));
  return [read("prompt.txt"), ...shortened].join("\n");
}
