// Runs assertions, transforms and providers that were written for promptfoo, with the arguments they expect.
// `oloproof import promptfoo` wrote this file. It is yours to edit, and to delete once nothing uses it.
import { Console } from "node:console";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { pathToFileURL } from "node:url";

globalThis.console = new Console(process.stderr); // Only the verdict may go to stdout.
const given = JSON.parse(readFileSync(0, "utf8"));
const { config } = given;
const LACKING = [
  "prompt", "provider", "providerResponse", "logProbs", "trace", "metadata",
  "description", "assert", "options", "threshold", // These are a test's.
];
const AsyncFunction = (async () => {}).constructor;
const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function parsed(value) {
  try {
    return JSON.parse(value);
  } catch {
    return undefined;
  }
}

/** promptfoo gives a reply's tool calls as its output, and parses one that follows a schema. */
function outputOf({ output, tool_calls: made }) {
  if (config.tools && made?.length) {
    const calls = made.map((call) => ({ type: "function", function: { name: call.name, arguments: text(call.arguments) } }));
    return output ? { role: "assistant", content: output, tool_calls: calls } : calls;
  }
  return config.parsed && typeof output === "string" ? (parsed(output) ?? output) : output;
}

/** Asking for a part that oloproof lacks ends the process, so the case is missing and not judged. */
function guarded(parts) {
  for (const name of LACKING.filter((each) => !(each in parts))) {
    const get = () => {
      console.error(`the context's ${name} is not available`);
      process.exit(1);
    };
    Object.defineProperty(parts, name, { get });
  }
  return parts;
}

function contextOf({ input, metadata, model_calls: calls }) {
  const messages = calls?.[0]?.messages;
  const prompt = messages && { prompt: messages.length === 1 ? messages[0].content : text(messages) };
  return guarded({ vars: input, test: guarded({ vars: input, metadata }), config: config.config, ...prompt });
}

/** One line is an expression, which may follow declarations. Several lines are a function's body. */
function inline(source) {
  const code = source.trimEnd();
  const make = (body) => new AsyncFunction("output", "context", body);
  if (code.includes("\n")) return make(code);
  const line = code.replace(/;+$/, "");
  const last = /^\s*(const|let|var)\s/.test(line) ? line.lastIndexOf(";") + 1 : 0;
  return make(`${line.slice(0, last)} return ${line.slice(last).replace(/^\s*return\s/, "")}`);
}

async function exported({ file, function: name }) {
  const module = await import(pathToFileURL(resolve(file)));
  return name ? (module[name] ?? module.default[name]) : (module.default?.default ?? module.default);
}

/** The checks on text, for when they follow a transform or a tool call. */
function onText(output) {
  const { assertion, value } = config;
  const fold = (each) => (assertion.startsWith("icontains") ? String(each).toLowerCase() : String(each));
  const has = (each) => fold(text(output)).includes(fold(each));
  if (assertion === "is-json") return parsed(text(output)) !== undefined;
  if (assertion === "regex") return new RegExp(value).test(text(output));
  if (assertion === "starts-with") return text(output).startsWith(value);
  if (assertion !== "equals") return assertion.endsWith("-any") ? value.some(has) : [value].flat().every(has);
  return typeof value === "object" ? isDeepStrictEqual(value, parsed(text(output))) : String(value) === text(output);
}

function graded(result) {
  if (typeof result === "boolean") {
    const pass = result !== Boolean(config.not);
    return { pass, score: Number(pass), reason: `it gave ${result}` };
  }
  if (Number.isFinite(result)) {
    const pass = config.threshold === undefined ? result > 0 : result >= config.threshold;
    return { pass: pass !== Boolean(config.not), score: result, reason: `it scored ${result}` };
  }
  if (typeof result?.pass !== "boolean" || !Number.isFinite(result.score) || typeof result.reason !== "string") {
    return { pass: false, score: 0, reason: "it gave no boolean, number, or object with pass, score and reason" };
  }
  return { pass: result.pass !== Boolean(config.not), score: result.score, reason: result.reason };
}

async function reply(value) {
  await new Promise((done) => process.stdout.write(JSON.stringify(value), done));
  process.exit(0);
}

if (given.request) {
  const { prompt, vars, options } = given.request;
  const Provider = await exported(config);
  const provider = Provider.prototype?.callApi ? new Provider(options) : { callApi: Provider.callApi ?? Provider };
  await reply(await provider.callApi(prompt, { vars, test: guarded({ vars }) }));
}

const context = contextOf(given);
let output = outputOf(given);
for (const step of config.transforms ?? []) {
  output = await (typeof step === "string" ? inline(step) : await exported(step))(output, context);
  if (output === undefined || output === null) throw new Error("a transform gave no value");
}
const fromFile = config.file && (await exported(config));
let verdict;
try {
  verdict = graded(await (fromFile || (config.assertion ? onText : inline(config.code)))(output, context));
} catch (error) {
  verdict = { pass: false, score: 0, reason: String(error) }; // As in promptfoo, also under `not-`.
}
await reply({ ...verdict, reason: verdict.pass ? "" : verdict.reason });
