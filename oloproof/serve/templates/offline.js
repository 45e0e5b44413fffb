"use strict";
const weights = [...document.querySelectorAll("[data-weight]")];
const variants = [...document.querySelectorAll("[name=variant]")];

$("new-build")?.addEventListener("input", ({ target, currentTarget: { elements: fields } }) => {
  const preset = fields.preset.selectedOptions[0].dataset.weights?.split(" ");
  if (weights.includes(target)) fields.preset.value = "";
  else if (target === fields.preset && preset) weights.forEach((input, n) => (input.value = preset[n] ?? 0));
  variants.forEach((box, n) => (fields.baseline.options[n].disabled = !box.checked));
  if (fields.baseline.selectedOptions[0]?.disabled) fields.baseline.selectedIndex = variants.findIndex((box) => box.checked);
});

onSubmit("new-build", async (fields) => {
  const ranking = fields.preset.value
    ? { preset: fields.preset.value }
    : { weights: Object.fromEntries(weights.map((input) => [input.dataset.weight, +input.value])) };
  const { id } = await api("builds", "POST", {
    ...ranking, dataset: fields.dataset.value || null,
    variants: variants.filter((box) => box.checked).map((box) => box.value),
    baseline: fields.baseline.value || undefined, alerts: fields.alerts.checked, min_drop: +fields.min_drop.value,
  });
  location.assign(`/builds/${id}`);
});

async function watch(path) {
  const { status, done, total, cached, errors, message, experiment_id } = await api(path);
  if (status === "finished") return location.replace(`/records/${experiment_id}`);
  if (total) Object.assign($("progress"), { max: total, value: done });
  $("counts").textContent = total ? `${done.toLocaleString("en")} of ${total.toLocaleString("en")} answers · ${cached} from the cache · ${errors} errors` : "";
  $("message").textContent = message ?? "";
  if (status === "building") return setTimeout(() => watch(path).catch(complain), SECOND / 2);
  $("build").className = "bad";
  $("build-title").textContent = status === "failed" ? "It failed" : "It was stopped";
  $("progress").value = done;
  $("cancel").parentNode.replaceChildren(el("a", { href: "/experiments" }, "Start it again, to go on from here"));
}

if ($("build")) {
  const path = `builds/${$("build").dataset.id}`;
  $("cancel").addEventListener("click", ({ target }) => attempt(target, () => api(`${path}/cancel`, "POST")));
  watch(path).catch(complain);
}
