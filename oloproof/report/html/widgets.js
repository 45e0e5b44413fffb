"use strict";
const $ = (id) => document.getElementById(id);
const SIGNS = { good: "✓", bad: "✕", unsure: "?" };

// Children are appended as nodes or as text, so nothing in the data is ever read as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const badge = (tone, text) => el("span", { class: `badge ${tone}` }, `${SIGNS[tone] ?? ""} ${text}`.trim());
const prose = (text) => text.split("`").map((part, n) => (n % 2 ? el("code", {}, part) : part));
const card = (title, ...children) => el("section", { class: "card" }, el("h2", {}, title), children);

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

function track(row) {
  const at = (kind, left, ...children) => styled(el("div", { class: kind }, children), { left: `${left}%` });
  const mark = ([name, left]) =>
    at("mark", left, styled(el("span", {}, name), { translate: `-${left < 50 ? 100 * (left > 20) : left > 80 ? 100 : left > 50 ? 0 : 50}%` }));
  return el("div", { class: "track" },
    styled(at("span", row.from), { width: `${row.to - row.from}%` }),
    row.marks.map(mark),
    row.at !== null && at("dot", row.at));
}

function bar(row) {
  return el("div", { class: `bar ${row.tone}` },
    el("div", { class: "bar-words" },
      el("b", {}, row.label), row.state && badge(row.tone, row.state), el("span", { class: "faint" }, row.text)),
    track(row));
}
