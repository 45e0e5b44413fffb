"use strict";
// The forms that make a live experiment, and that set the constraints.

// A model may be typed as an application asks for it, with its provider before a slash.
function routeOf(fields, side) {
  const typed = fields[`${side}_model`].value.trim(), select = fields[`${side}_provider`];
  const named = [...select.options].find(({ value }) => typed.startsWith(`${value}/`))?.value;
  return named ? { provider: named, model: typed.slice(named.length + 1).trim() } : { provider: select.value, model: typed };
}

function showChoices() {
  const fields = $("new-live").elements;
  $("share").hidden = fields.traffic_pct.disabled = fields.type.value !== "canary";
  for (const side of ["baseline", "candidate"]) {
    const { provider, model } = routeOf(fields, side);
    fields[`${side}_provider`].value = provider;
    fields[`${side}_model`].setCustomValidity(model ? "" : "Type the model's name.");
    $(`${side}-route`).textContent = model && `That is ${provider}/${model}.`;
  }
}
$("new-live")?.addEventListener("input", showChoices);
if ($("new-live")) addEventListener("pageshow", showChoices);

onSubmit("new-live", async (fields, submitter) => {
  const { id } = await api("experiments", "POST", {
    type: fields.type.value, name: fields.name.value.trim(), status: submitter.value,
    baseline: routeOf(fields, "baseline"), candidate: routeOf(fields, "candidate"),
    traffic_pct: fields.traffic_pct.disabled ? undefined : +fields.traffic_pct.value,
  });
  await leave(`/live/${id}`);
});

$("constraints")?.addEventListener("input", () => $("saved").replaceChildren());

const percent = (value) => +(100 * value).toPrecision(12);
const inFields = (constraints) => ({
  cheaper: String(percent(constraints.max_cost_drop_without_validation) || ""),
  margin: String(percent(constraints.max_regression.value)),
  pairs: String(constraints.min_samples_before_promotion),
});

// Only what was edited is sent, so that a save cannot undo what someone else has changed since.
onSubmit("constraints", async (fields) => {
  const { always, cheaper, margin, pairs } = fields;
  $("saved").replaceChildren();
  if (cheaper.value && !+cheaper.value) throw new Error("To ask for a shadow whenever the candidate is cheaper, type a small share, such as 0.1.");
  const share = (field) => +(field.value / 100).toPrecision(12);
  const edited = (field, value) => (field.value !== field.defaultValue ? value : undefined);
  for (const [name, theirs] of Object.entries(inFields(await api("constraints")))) {
    const field = fields[name];
    if (!edited(field, true) || [+field.defaultValue, +field.value].includes(+theirs)) continue;
    field.defaultValue = theirs;
    throw new Error(`Nothing was saved. Someone else has just set "${field.labels[0].textContent.trim()}" to ${theirs || "nothing"}. Save again to replace that.`);
  }
  const now = await api("constraints", "PATCH", {
    require_shadow_before_live: always.checked === always.defaultChecked ? undefined : always.checked,
    max_cost_drop_without_validation: edited(cheaper, cheaper.value ? share(cheaper) : null),
    max_regression: edited(margin, { value: share(margin) }),
    min_samples_before_promotion: edited(pairs, +pairs.value),
  });
  const shown = () => JSON.stringify([always.checked, +cheaper.value, +margin.value, +pairs.value]), typed = shown();
  always.defaultChecked = now.require_shadow_before_live;
  for (const [name, value] of Object.entries(inFields(now))) fields[name].defaultValue = value;
  $("constraints").reset();
  $("saved").textContent = shown() === typed ? "Saved." : "Saved. Someone else had changed another field, which is now shown too.";
});
