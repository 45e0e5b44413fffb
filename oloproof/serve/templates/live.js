"use strict";
const figure = (value, places, unit = "", signDisplay = "auto") =>
  value === null ? "–" : value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places, signDisplay }) + unit;
const change = (value, places, unit) => figure(value, places, unit, "exceptZero");
const figures = (id, rows) =>
  $(id).replaceChildren(...Object.entries(rows).map(([name, text]) => el("div", {}, el("dt", {}, name), el("dd", {}, text))));

// A canary's difference counts each user once, so its panels lead with the quality counted so.
function showArm(side, arm, byUser) {
  const cost = arm.avg_cost_micro_usd;
  figures(side, {
    Requests: figure(arm.samples, 0),
    ...(byUser
      ? { Users: figure(arm.users, 0), "Quality by user": figure(arm.quality_by_user, 1), "Quality of all requests": figure(arm.composite_quality, 1) }
      : { Quality: figure(arm.composite_quality, 1) }),
    Errors: figure(arm.error_rate === null ? null : 100 * arm.error_rate, 1, "%"),
    "Median latency": figure(arm.p50_latency_ms, 0, " ms"),
    "Cost of 1,000 requests": cost === null ? "–" : `$${(cost / 1000).toLocaleString("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 })}`,
  });
}

function intervalBar({ quality, quality_interval: { lower, upper } }, margin, isOpen, hasRegressed) {
  const reach = 1.15 * Math.max(-lower, upper, margin, 1), place = (value) => 50 + (50 * value) / reach;
  // A regression stands, although the margin may have been changed since, or errors were its cause.
  const [tone, state] = upper < -margin ? ["bad", "worse"] : hasRegressed ? ["plain", ""] : lower > -margin ? ["good", "within the margin or better"] : ["unsure", isOpen ? "too early to tell" : "not settled when it ended"];
  const outward = [Math.floor(lower * 10) / 10, Math.ceil(upper * 10) / 10].map((end) => change(end, 1));
  return bar({
    label: "Quality, with its 95% interval", text: `${change(quality, 1)} [${outward.join(", ")}]`, tone, state,
    from: place(lower), to: place(upper), at: place(quality), marks: [["0", 50], [`${hasRegressed ? "today's " : ""}margin ${change(-margin, 1)}`, place(-margin)]],
  });
}

// An experiment that has been completed still changes, until its last requests are judged.
const isChanging = ({ experiment: { status }, results }) =>
  status === "active" || (status === "completed" && (results.judging > 0 || results.awaited > results.lost));

function evidence({ experiment, results }) {
  const isOver = experiment.status === "rolled_back";
  const counts = {
    [experiment.type === "shadow" ? "judged pairs" : "scores in the interval, one for each user"]: results.units,
    "that the judge failed on": results.missing,
    "waiting for the judge": !isOver && results.judging,
    "not answered yet": !isOver && results.awaited - results.lost,
    "without a score when it was rolled back": isOver && experiment.type === "canary" &&
      results.baseline.samples + results.candidate.samples - results.baseline.judged - results.candidate.judged,
    "lost when the server stopped": results.lost,
    "that the judge had no room for": results.unjudged,
    "dropped by the shadow": results.dropped,
  };
  const said = Object.entries(counts).filter(([, number]) => number).map(([words, number]) => `${figure(number, 0)} ${words}`);
  const idle = experiment.status === "active" && !results.baseline.samples && !results.candidate.samples;
  if (idle) said.push(`Waiting for requests to ${location.origin}/v1 for the model ${results.variant_a.routing_rule_id}`);
  return [...said, `As of ${results.computed_at.slice(11, 19)} UTC`].join(" · ");
}

function show(state) {
  const { experiment, results, margin } = state, { delta } = results, { summary } = experiment, sides = ["baseline", "candidate"];
  const promise = `If it is shown to be over ${+margin.toPrecision(6)} points worse, in quality or in errors, it is rolled back at once.`;
  $("summary").textContent = summary.guarded ? promise : summary.text;
  $("summary").className = summary.guarded ? "faint" : `said ${summary.regressed ? "bad" : summary.would_validate ? "good" : "unsure"}`;
  const byUser = experiment.type === "canary" && sides.some((side) => results[side].users !== results[side].judged);
  for (const side of sides) showArm(side, results[side], byUser);
  figures("delta", {
    [byUser ? "Quality by user" : "Quality"]: change(delta.quality, 1, " points"),
    Cost: change(delta.cost_pct, 1, "%"),
    "Median latency": change(delta.latency_ms, 0, " ms"),
  });
  $("as-found").hidden = !summary.regressed;
  $("by-user").hidden = !byUser;
  $("by-pair").hidden = experiment.type !== "shadow" || sides.every((side) => results[side].judged === results.units);
  $("interval").replaceChildren(delta.quality_interval ? intervalBar(delta, margin, isChanging(state), summary.regressed) : "");
  $("evidence").textContent = evidence(state);
}

let state = JSON.parse($("state").textContent);
const path = `experiments/${state.experiment.id}`;
show(state);
$("ask")?.addEventListener("click", () => $("confirm").showModal());
for (const control of document.querySelectorAll("[data-change]")) {
  control.addEventListener("click", () => attempt(async () => {
    $("confirm").close();
    await api(`${path}/${control.dataset.change}`, "POST");
    await leave();
  }));
}
poll(async () => {
  if (state.experiment.status === "rolled_back") return;
  const now = await api(`${path}/state`);
  if (now.experiment.status !== state.experiment.status) return leave();
  show((state = now));
});
