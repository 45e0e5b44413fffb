
// Which cases are listed, and in what order.
const PAGE = 30, CONTROLS = ["search", "show", "side", "sort"];
const own = (object, name) => (Object.hasOwn(object ?? {}, name) ? object[name] : undefined);
let matching = [], shownSides = [];

// `show` is failed, regressed or unbuilt, with a criterion after a colon if only that one counts.
function isShown(facts, show) {
  const [, what, criterion] = show.match(/^([^:]*):?(.*)$/s);
  if (!criterion) return what === "failed" ? hasFailed(facts) : own(facts, what);
  return what === "failed" ? facts?.crashed || facts?.failing?.includes(criterion) : facts?.regressed?.includes(criterion);
}

// Verdicts' words and model calls are not searched, since nearly every case would match.
function searcher(query, sides) {
  const known = new Map(), has = (text) => textOf(text).toLowerCase().includes(query);
  const holds = (text) => (typeof text === "number" ? known.get(text) ?? known.set(text, has(text)).get(text) : has(text));
  const inAnswer = (answer) => answer && (holds(answer.text) || holds(answer.error) || answer.turns?.some(([asked, said]) => holds(asked) || holds(said)) ||
    [...answer.verdicts ?? [], ...answer.items ?? []].some(([, word, why]) => word !== "pass" && holds(why)));
  return ([id, , texts]) => has(id) ||
    (texts && ([texts.input, texts.expected, texts.metadata].some(holds) || sides.some((n) => inAnswer(texts.answers[n]))));
}

// A missing score is the worst, and a case that has no such score comes last either way.
function sorted(rows, order, sides) {
  const [, end, name] = order.match(/^([^:]*):?(.*)$/s), sign = own(data.scores, name) ? -1 : 1;
  const rank = ([, facts]) => {
    const scores = sides.map((n) => own(facts[n]?.scores, name)).filter((score) => score !== undefined);
    const worst = Math.min(...scores.map((score) => (score === null ? -Number.MAX_VALUE : sign * score)));
    return scores.length && end === "best" ? -worst : worst;
  };
  return rows.map((row) => [rank(row), row]).sort((a, b) => a[0] - b[0] || 0).map(([, row]) => row);
}

function showChoices(filters, groups) {
  for (const name of CONTROLS) {
    const value = filters.get(name) ?? "";
    if ($(name).value !== value) $(name).value = value;
    if ($(name).selectedIndex < 0) $(name).value = "";
  }
  const chip = ([kind, value]) => {
    const words = kind === "behind" ? `Cases behind the ${value}` : `${kind}: ${value}`;
    return fill(link(`${words} ✕`, { [kind]: null }), { class: "badge", "aria-label": `Remove the filter ${words}` }, []);
  };
  const clear = Object.fromEntries([...filters.keys()].map((name) => [name, null]));
  $("chips").replaceChildren(...groups.map(chip), ...(filters.size ? [link("Clear all filters", clear)] : []));
}

function filterCases() {
  const filters = chosen(), groups = [...filters].filter(([kind]) => own(data.groups, kind));
  showChoices(filters, groups);
  const [query, show, side, order] = CONTROLS.map((name) => $(name).value);
  const places = (names) => names.map((name) => data.sides.indexOf(name));
  const tested = places(side ? [side] : data.tested), baseline = data.sides.indexOf(data.baseline);
  shownSides = side ? tested : places(data.sides);
  if (side && show.startsWith("regressed") && baseline >= 0) shownSides = [...new Set([baseline, ...tested])];

  // The group behind a rule or a metric has its own order, so the list starts from that one.
  const members = groups.toSorted(([a], [b]) => (b === "behind") - (a === "behind")).map(([kind, value]) => own(data.groups[kind], value) ?? []);
  const others = members.slice(1).map((list) => new Set(list));
  const listed = filters.has("behind") ? members[0] : members[0]?.toSorted((a, b) => a - b);
  matching = listed ? listed.filter((n) => others.every((set) => set.has(n))).map((n) => data.cases[n]) : data.cases;
  if (show) matching = matching.filter(([, facts]) => tested.some((n) => isShown(facts[n], show)));
  if (query.trim()) matching = matching.filter(searcher(query.trim().toLowerCase(), shownSides));
  if (order) matching = sorted(matching, order, tested);
  $("list").replaceChildren();
  showMore();
}

function showMore() {
  const have = $("list").childElementCount;
  $("list").append(...matching.slice(have, have + PAGE).map((row) => caseView(row, shownSides)));
  const [shown, found, all] = [$("list").childElementCount, matching.length, data.cases.length];
  $("count").textContent = `${found.toLocaleString("en")} of ${all.toLocaleString("en")} cases match` + (shown < found ? `; showing ${shown}` : "");
  $("more").hidden = shown === found;
  if (have) $("list").children[have]?.focus({ preventScroll: true });
}

function offerFilters() {
  const everyFacts = data.cases.flatMap(([, facts]) => facts);
  const byCriterion = (words, what, fact) =>
    [...new Set(everyFacts.flatMap((facts) => facts?.[fact] ?? []))].sort().map((name) => [`${words} ${name}`, `${what}:${name}`]);
  const offer = (id, choices) => $(id).append(...choices.filter(Boolean).map(([label, value]) => new Option(label, value)));
  offer("show", [
    ["All cases", ""], ["Failures", "failed"], data.baseline !== null && ["Regressions", "regressed"],
    everyFacts.some((facts) => facts?.unbuilt) && ["Not built", "unbuilt"],
    ...byCriterion("Failures of", "failed", "failing"), ...byCriterion("Regressions of", "regressed", "regressed")]);
  offer("side", [["All", ""], ...data.sides.map((name) => [name, name])]);
  offer("sort", [["Worst first", ""], ...Object.keys(data.scores).flatMap((name) => ["worst", "best"].map((end) => [`${name}, ${end} first`, `${end}:${name}`]))]);
  $("side-label").hidden = data.sides.length < 2;
  $("sort-label").hidden = $("sort").length < 2;
  // Typing on in the search box makes no further step for Back.
  $("filters").addEventListener("input", ({ target: { id, value } }) => setFilters({ [id]: value || null }, id === "search" && chosen().has(id)));
  $("more").onclick = showMore;
  addEventListener("popstate", filterCases);
}
