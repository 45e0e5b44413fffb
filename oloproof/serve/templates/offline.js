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
  if (!variants.some((box) => box.checked)) throw new Error("Tick at least one variant.");
  const ranking = fields.preset.value
    ? { preset: fields.preset.value }
    : { weights: Object.fromEntries(weights.map((input) => [input.dataset.weight, +input.value])) };
  const { id } = await api("builds", "POST", {
    ...ranking, dataset: fields.dataset.value || null,
    variants: variants.filter((box) => box.checked).map((box) => box.value),
    baseline: fields.baseline.value || undefined, alerts: fields.alerts.checked, min_drop: +fields.min_drop.value,
  });
  await leave(`/builds/${id}`);
});

// A request that fails is made again, since the build goes on without this page.
async function watch(path) {
  try {
    const build = await api(path);
    if (wasCutOff) complain((wasCutOff = null));
    if (showBuild(build)) setTimeout(watch, SECOND / 2, path);
  } catch (error) {
    complain((wasCutOff = error));
    if (!error.status || error.status >= 500) return setTimeout(watch, SECOND, path);
    showBuild({ status: "lost", message: "The server has restarted, or your session has ended. Experiments lists what became of it." });
  }
}
let wasCutOff = null;

// Gives whether it is still building.
function showBuild({ status, done = 0, total, cached, errors, message, experiment_id }) {
  if (status === "finished") return location.replace(`/records/${experiment_id}`);
  if (total) Object.assign($("progress"), { max: total, value: done });
  $("counts").textContent = total ? `${done.toLocaleString("en")} of ${total.toLocaleString("en")} answers · ${cached} from the cache · ${errors} errors` : "";
  $("message").textContent = message ?? "";
  if (status === "building") return true;
  $("build").className = "bad";
  $("build-title").textContent = { failed: "It failed", stopped: "It was stopped", lost: "This page has lost track of it" }[status];
  $("progress").value = done;
  $("cancel").parentNode.replaceChildren(el("a", { href: "/experiments" }, "Start it again, to go on from here"));
}

if ($("build")) {
  const path = `builds/${$("build").dataset.id}`;
  $("cancel").addEventListener("click", () => attempt(() => api(`${path}/cancel`, "POST")));
  watch(path);
}
