const data = JSON.parse($("data").textContent);
const PAGE = 30;

function ticks(low, high) {
  const rough = (high - low || 1) / 4, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((n) => n * unit >= rough), first = Math.floor(low / step);
  const length = Math.max(2, Math.ceil(high / step) - first + 1);
  return Array.from({ length }, (_, n) => +((first + n) * step).toPrecision(6));
}

function plot({ x, y, points }) {
  const scores = points.map((point) => point[2]);
  const xs = ticks(0, Math.max(...points.map((point) => point[1])));
  const ys = ticks(Math.max(0, Math.min(...scores) - 2), Math.min(100, Math.max(...scores) + 2));
  const scale = (marks, from, to) => (v) => from + ((to - from) * (v - marks[0])) / (marks.at(-1) - marks[0]);
  const [px, py] = [scale(xs, 52, 470), scale(ys, 225, 14)];
  const taken = [];
  const label = ([name, cost, score]) => {
    const right = px(cost) < 330;
    let top = py(score) + 4;
    while (taken.some(([a, b]) => Math.abs(a - px(cost)) < 110 && Math.abs(b - top) < 13)) top += 13;
    taken.push([px(cost), top]);
    return shape("text", { class: "name", x: px(cost) + (right ? 9 : -9), y: top, "text-anchor": right ? "start" : "end" }, name);
  };
  const words = points.map(([name, cost, score]) => `${name}: ${score.toFixed(1)} at ${+cost.toPrecision(3)}`);
  return shape("svg", { viewBox: "0 0 490 270", role: "img", "aria-label": `${y} against ${x}. ${words.join("; ")}` },
    ys.map((v) => [
      shape("line", { x1: 52, x2: 470, y1: py(v), y2: py(v) }),
      shape("text", { x: 44, y: py(v) + 4, "text-anchor": "end" }, v)]),
    xs.map((v) => shape("text", { x: px(v), y: 243, "text-anchor": "middle" }, v)),
    shape("text", { x: 261, y: 264, "text-anchor": "middle" }, x),
    shape("text", { transform: "translate(12 120) rotate(-90)", "text-anchor": "middle" }, y),
    points.map((point, n) => [shape("circle", { cx: px(point[1]), cy: py(point[2]), r: 5 }, shape("title", {}, words[n])), label(point)]));
}

// A cell sorts by its first number, and one with none goes last either way.
function compareCells(a, b, direction, asText) {
  if (asText) return direction * a.localeCompare(b, undefined, { numeric: true });
  const [x, y] = [a, b].map((text) => (text === "baseline" ? 0 : parseFloat(text.replace(/[$,[]/g, ""))));
  return Number.isNaN(x) - Number.isNaN(y) || direction * (x - y) || 0;
}

function table({ title, headers, rows, opens }) {
  const body = el("tbody", {}), named = opens ?? 0;
  const cell = (text, n) => el("td", {}, n === opens ? button(text, () => openSide(text)) : text);
  const draw = (shown) => body.replaceChildren(...shown.map((row) => el("tr", {}, row.map(cell))));
  const heads = headers.map((name, n) => el("th", { scope: "col" }, button(name.replaceAll("_", "_\u200b"), () => {
    const was = heads[n].getAttribute("aria-sort");
    const rising = was ? was === "descending" : n <= named;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[n].setAttribute("aria-sort", rising ? "ascending" : "descending");
    draw(rows.toSorted((a, b) => compareCells(a[n], b[n], rising ? 1 : -1, n === named)));
  })));
  draw(rows);
  return card(title, el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, heads)), body)));
}

function button(text, onclick) {
  return Object.assign(el("button", { type: "button" }, text), { onclick });
}

function answerView(answer, side) {
  const heading = el("h3", {}, data.sides.length > 1 ? side : "Output", " ", answer?.regressed && badge("bad", "regressed"));
  if (!answer) return el("div", { class: "answer" }, heading, el("p", { class: "faint" }, "Not in this run."));
  const turn = ([asked, said, faults]) => [
    el("div", { class: "turn" }, el("b", {}, "User: "), asked),
    el("div", { class: `turn system ${faults.length ? "bad" : ""}` }, el("b", {}, "System: "), said,
      faults.map((fault) => el("p", { class: "faint" }, `◀ ${fault}`)))];
  const tone = (word) => ({ pass: "good", fail: "bad", missing: "unsure" })[word] ?? "plain";
  const verdict = ([name, word, why]) =>
    el("p", { class: "faint" }, badge(tone(word), word), ` ${name}`, why && `: ${why}`);
  return el("div", { class: `answer ${answer.failed ? "bad" : ""}` }, heading,
    answer.turns ? answer.turns.map(turn) : el("div", { class: "text" }, answer.text),
    answer.error && el("p", {}, badge("bad", "error"), ` ${answer.error}`),
    (answer.verdicts ?? []).map(verdict),
    answer.items && el("div", { class: "items" }, answer.items.map(verdict)));
}

function caseView([id, input, expected, answers], sides) {
  return el("article", { class: "case card" },
    el("div", {}, el("h3", {}, id), el("div", { class: "text" }, input),
      expected !== null && el("p", { class: "text faint" }, `Expected: ${expected}`)),
    el("div", { class: "answers" }, sides.map((n) => answerView(answers[n], data.sides[n]))));
}

const failedOn = (answer) => (answer?.verdicts ?? []).filter(([, word]) => word === "fail" || word === "missing").map(([name]) => name);
let matching = [], shownSides = [];

function filterCases() {
  const query = $("search").value.toLowerCase(), show = $("show").value, side = $("side").value;
  const chosen = side === "" ? data.sides.map((_, n) => n) : [+side];
  const holds = (value) => (typeof value === "string" ? value.toLowerCase().includes(query) : Object.values(value ?? {}).some(holds));
  const baseline = data.sides.indexOf(data.baseline);
  shownSides = show === "regressed" && baseline >= 0 ? [...new Set([baseline, ...chosen])] : chosen;
  const fits = (answer) => (show.startsWith(":") ? failedOn(answer).includes(show.slice(1)) : answer?.[show]);
  matching = data.cases.filter((row) =>
    (!show || chosen.some((n) => fits(row[3][n]))) && (!query || holds([row.slice(0, 3), chosen.map((n) => row[3][n])])));
  $("list").replaceChildren();
  showMore();
}

function showMore() {
  const have = $("list").childElementCount;
  $("list").append(...matching.slice(have, have + PAGE).map((row) => caseView(row, shownSides)));
  const [shown, found, all] = [$("list").childElementCount, matching.length, data.cases.length];
  $("count").textContent = `${found.toLocaleString("en")} of ${all.toLocaleString("en")} cases match` + (shown < found ? `; showing ${shown}` : "");
  $("more").hidden = shown === found;
}

function openSide(name) {
  $("side").value = data.sides.indexOf(name);
  filterCases();
  $("cases-title").focus();
  $("cases").scrollIntoView();
}

fill($("decision"), { class: data.tone }, [
  el("h1", {}, data.headline),
  data.alerts && el("p", {}, badge(...data.alerts)),
  data.reasons.map((reason) => el("p", {}, prose(reason))),
  el("p", { class: "faint" }, [data.project, ...data.facts].join(" · "))]);
fill($("charts"), {}, [
  data.bars.length > 0 && card(data.barsTitle, data.bars.map(bar)),
  data.plot && card("Cost against quality", plot(data.plot))]);
fill($("tables"), {}, data.tables.map(table));
fill($("notes"), {}, data.notes.map((note) => el("li", {}, prose(note))));
$("show").append(new Option("All cases", ""), new Option("Failures", "failed"));
if (data.baseline !== null) $("show").append(new Option("Regressions", "regressed"));
const failing = new Set(data.cases.flatMap((row) => row[3].flatMap(failedOn)));
if (failing.size > 1) $("show").append(...[...failing].sort().map((name) => new Option(`Failures of ${name}`, `:${name}`)));
$("side").append(new Option("All", ""), ...data.sides.map((name, n) => new Option(name, n)));
$("side-label").hidden = data.sides.length < 2;
$("left-out").textContent = data.leftOut;
$("filters").addEventListener("input", filterCases);
$("more").onclick = showMore;
filterCases();
