// Reads a question as JSON on stdin, and writes the answer as JSON on stdout.

import { json } from "node:stream/consumers";
import OpenAI from "openai";
import { systemMessage } from "./context.js";

const EX_TEMPFAIL = 75;

async function answer(question: string): Promise<string> {
  const completion = await new OpenAI().chat.completions.create({
    model: "gpt-4o-mini",
    messages: [
      { role: "system", content: systemMessage() },
      { role: "user", content: question },
    ],
  });
  const text = completion.choices[0].message.content;
  if (!text) {
    throw new Error("the model gave an empty answer");
  }
  return text;
}

function isOutage(error: unknown): boolean {
  return (
    error instanceof OpenAI.APIConnectionError ||
    error instanceof OpenAI.RateLimitError ||
    error instanceof OpenAI.InternalServerError
  );
}

try {
  const request = (await json(process.stdin)) as { question: string };
  console.log(JSON.stringify({ answer: await answer(request.question) }));
} catch (error) {
  console.error(String(error));
  process.exitCode = isOutage(error) ? EX_TEMPFAIL : 1;
}
