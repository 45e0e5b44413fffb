
// One case: its input, and each side's answer with its verdicts and how it was made.
const hasFailed = (facts) => Boolean(facts?.crashed || facts?.failing);
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// What it holds is drawn when it is first opened.
function fold(title, contents) {
  const node = el("details", {}, el("summary", {}, title));
  node.addEventListener("toggle", () => fill(node, {}, [contents()]), { once: true });
  return node;
}

function verdictView([name, word, why]) {
  const tone = { pass: "good", fail: "bad", missing: "unsure", "not built": "unsure" }[word] ?? "plain";
  return el("p", { class: "faint" }, badge(tone, word), ` ${name}`, textOf(why) && `: ${textOf(why)}`);
}

function turnsView(turns, other, tag) {
  return turns.map(([asked, said, faults], n) => [
    el("div", { class: "turn" }, el("b", {}, `Turn ${n + 1} · User`), textView(asked)),
    el("div", { class: `turn system ${faults.length ? "bad" : ""}` }, el("b", {}, "System"),
      textView(said, { text: other?.turns?.[n]?.[1], tag }),
      faults.map((fault) => el("p", { class: "faint" }, `◀ ${fault}`)))]);
}

// In the call at which the sides first differ, each message is marked against the other side's.
function callsView(calls, parting, other, tag) {
  return calls.map(([heading, lines], n) => {
    const parts = n + 1 === parting?.call, theirs = parts ? other?.calls?.[n]?.[1] : undefined;
    return el("div", { class: `call ${parts ? "parting unsure" : ""}` },
      el("h4", {}, heading, " ", parts && badge("plain", "first difference")),
      lines.map(([speaker, text], at) => [speaker && el("b", {}, speaker), textView(text, { text: theirs?.[at]?.[1], tag })]));
  });
}

function workingsView(answer, other, tag) {
  const listed = (rows) => () => el("ol", {}, rows.map(([title, text]) => el("li", {}, el("b", {}, textOf(title)), textView(text))));
  const { calls, tools, documents, artifacts = [], traceback } = answer;
  return [
    traceback !== undefined && fold("Traceback", () => textView(traceback)),
    calls && fold(plural(calls.length, "model call"), () => callsView(calls, answer.parting ?? other?.parting, other, tag)),
    tools && fold(plural(tools.length, "tool call"), listed(tools)),
    documents && fold(plural(documents.length, "retrieved document"), listed(documents)),
    artifacts.map(([kind, text]) => fold(`Artifact ${kind}`, () => textView(text)))];
}

// `other` is the answer that this one is compared with, if there is one.
function answerView(side, facts, answer, other) {
  const tag = side === data.baseline ? "del" : "ins";
  const heading = el("h3", {}, data.sides.length > 1 ? side : "Output", " ",
    facts?.regressed && badge("bad", `regressed on ${facts.regressed.join(", ")}`),
    facts?.unbuilt && badge("unsure", "not built"));
  const frame = (...children) => el("div", { class: `answer ${hasFailed(facts) ? "bad" : ""}` }, heading, children);
  if (!facts) return frame(el("p", { class: "faint" }, "Not in this run."));
  if (!answer) return frame(facts.crashed && badge("bad", "error"), (facts.failing ?? []).map((name) => verdictView([name, "fail"])));
  return frame(
    answer.turns ? turnsView(answer.turns, other, tag).flat() : textView(answer.text, { text: other?.text, tag }),
    answer.error !== undefined && el("p", {}, badge("bad", "error"), ` ${textOf(answer.error)}`),
    (answer.verdicts ?? []).map(verdictView),
    answer.items && el("div", { class: "items" }, answer.items.map(verdictView)),
    answer.parting && el("p", { class: "faint parts" }, `The two sides first differ at call ${answer.parting.call}: ${answer.parting.difference}.`),
    answer.usage && el("p", { class: "faint" }, answer.usage),
    workingsView(answer, other, tag));
}

function caseView([id, facts, texts], sides) {
  const isPair = sides.length === 2 && sides.some((n) => data.sides[n] === data.baseline);
  const labelled = (label, text) => text !== undefined && el("div", { class: "faint" }, el("b", {}, label), textView(text));
  const about = texts
    ? [textView(texts.input), labelled("Expected", texts.expected), labelled("Metadata", texts.metadata)]
    : el("p", { class: "faint" }, "Its texts did not fit. ", el("code", {}, `oloproof inspect ${data.record} --case ID`), " shows them.");
  return el("article", { class: "case card", tabindex: -1 },
    el("div", {}, el("h3", {}, id), about),
    el("div", { class: "answers" }, sides.map((n, at) =>
      answerView(data.sides[n], facts[n], texts?.answers[n], isPair ? texts?.answers[sides[1 - at]] : undefined))));
}
