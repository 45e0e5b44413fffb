
const reasonView = (reason) => el("p", {}, reason.why ? [link(reason.text, reason.link), ": ", prose(reason.why)] : prose(reason));

fill($("decision"), { class: data.tone }, [
  el("h1", {}, data.headline),
  data.alerts && el("p", {}, badge(...data.alerts)),
  data.reasons.map(reasonView),
  el("p", { class: "faint" }, [data.project, ...data.facts].join(" · "))]);
fill($("charts"), {}, [
  data.bars.length > 0 && card(data.barsTitle, data.bars.map((row) => bar({ ...row, label: link(row.label, row.link) }))),
  data.plot && card("Cost against quality", plot(data.plot))]);
fill($("tables"), {}, data.tables.map(table));
fill($("notes"), {}, data.notes.map((note) => el("li", {}, prose(note))));
fill($("left-out"), {}, prose(data.leftOut));
$("skip").onclick = goToCases;
offerFilters();
filterCases();
if (chosen().size) goToCases();
