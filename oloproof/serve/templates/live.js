"use strict";
const figure = (value, places, unit = "", signDisplay = "auto") =>
  value === null ? "–" : value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places, signDisplay }) + unit;
const change = (value, places, unit) => figure(value, places, unit, "exceptZero");
const figures = (id, rows) =>
  $(id).replaceChildren(...Object.entries(rows).map(([name, text]) => el("div", {}, el("dt", {}, name), el("dd", {}, text))));

function showArm(side, arm) {
  const cost = arm.avg_cost_micro_usd;
  figures(side, {
    Requests: figure(arm.samples, 0),
    Quality: figure(arm.composite_quality, 1),
    Errors: figure(arm.error_rate === null ? null : 100 * arm.error_rate, 1, "%"),
    "Median latency": figure(arm.p50_latency_ms, 0, " ms"),
    "Cost of 1,000": cost === null ? "–" : `$${(cost / 1000).toLocaleString("en", { maximumSignificantDigits: 3 })}`,
  });
}

function intervalBar({ quality, quality_interval: { lower, upper } }, margin) {
  const reach = 1.15 * Math.max(-lower, upper, margin, 1), place = (value) => 50 + (50 * value) / reach;
  const [tone, state] = upper < -margin ? ["bad", "worse"] : lower > -margin ? ["good", "within the margin or better"] : ["unsure", "too early to tell"];
  const outward = [Math.floor(lower * 10) / 10, Math.ceil(upper * 10) / 10].map((end) => change(end, 1));
  return bar({
    label: "Quality, with its 95% interval", text: `${change(quality, 1)} [${outward.join(", ")}]`, tone, state,
    from: place(lower), to: place(upper), at: place(quality), marks: [["0", 50], [`margin ${change(-margin, 1)}`, place(-margin)]],
  });
}

function show({ experiment, results, margin }) {
  const { delta } = results, { summary } = experiment;
  $("summary").textContent = summary.text;
  $("summary").className = `said ${summary.regressed ? "bad" : summary.would_validate ? "good" : "unsure"}`;
  for (const side of ["baseline", "candidate"]) showArm(side, results[side]);
  figures("delta", {
    Quality: change(delta.quality, 1, " points"),
    Cost: change(delta.cost_pct, 1, "%"),
    "Median latency": change(delta.latency_ms, 0, " ms"),
  });
  $("interval").replaceChildren(delta.quality_interval ? intervalBar(delta, margin) : "");
  const counts = {
    [experiment.type === "shadow" ? "judged pairs" : "scores in the interval, one for each user"]: results.units,
    "that the judge failed on": results.missing,
    "not answered yet": results.awaited,
    "that the judge had no room for": results.unjudged,
    "dropped by the shadow": results.dropped,
  };
  const said = Object.entries(counts).filter(([, number]) => number).map(([words, number]) => `${figure(number, 0)} ${words}`);
  const idle = experiment.status === "active" && !results.baseline.samples && !results.candidate.samples;
  if (idle) said.push(`Waiting for requests to ${location.origin}/v1 for the model ${results.variant_a.routing_rule_id}`);
  $("evidence").textContent = [...said, `As of ${results.computed_at.slice(11, 19)} UTC`].join(" · ");
}

if ($("state")) {
  const state = JSON.parse($("state").textContent), path = `experiments/${state.experiment.id}`;
  show(state);
  $("ask")?.addEventListener("click", () => $("confirm").showModal());
  for (const control of document.querySelectorAll("[data-change]")) {
    control.addEventListener("click", () => attempt(control, async () => {
      $("confirm").close();
      await api(`${path}/${control.dataset.change}`, "POST");
      location.reload();
    }));
  }
  if (state.experiment.status === "active") poll(async () => {
    const [experiment, results] = await Promise.all([api(path), api(`${path}/results`)]);
    if (experiment.status !== "active") return location.reload();
    // Results are cached for a while, and so may be older than those that came with the page.
    show(Object.assign(state, { experiment }, results.computed_at > state.results.computed_at && { results }));
  });
}

function offerShare() {
  const fields = $("new-live").elements;
  $("share").hidden = fields.traffic_pct.disabled = fields.type.value !== "canary";
}
$("new-live")?.addEventListener("change", offerShare);
if ($("new-live")) addEventListener("pageshow", offerShare);

onSubmit("new-live", async (fields, submitter) => {
  const route = (side) => ({ provider: fields[`${side}_provider`].value, model: fields[`${side}_model`].value.trim() });
  const { id } = await api("experiments", "POST", {
    type: fields.type.value, name: fields.name.value.trim(), status: submitter.value,
    baseline: route("baseline"), candidate: route("candidate"),
    traffic_pct: fields.traffic_pct.disabled ? undefined : +fields.traffic_pct.value,
  });
  location.assign(`/live/${id}`);
});

$("constraints")?.addEventListener("input", () => $("saved").replaceChildren());
onSubmit("constraints", async (fields) => {
  const share = (field) => +(field.value / 100).toPrecision(12);
  await api("constraints", "PUT", {
    require_shadow_before_live: fields.always.checked,
    max_cost_drop_without_validation: fields.cheaper.value ? share(fields.cheaper) : null,
    max_regression: { value: share(fields.margin) },
    min_samples_before_promotion: +fields.pairs.value,
  });
  $("saved").textContent = "Saved.";
});
