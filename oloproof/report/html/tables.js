
// Tables that sort by any column. tables.py describes their cells.
const textOfCell = (cell) => cell.text ?? cell;

function orderOfCell(cell) {
  if (cell.order !== undefined) return cell.order ?? NaN;
  return textOfCell(cell) === "baseline" ? 0 : parseFloat(textOfCell(cell).replace(/[$,[]/g, ""));
}

// A cell with no number goes last either way.
function compareCells(a, b, direction, asText) {
  if (asText) return direction * textOfCell(a).localeCompare(textOfCell(b), undefined, { numeric: true });
  const [x, y] = [a, b].map(orderOfCell);
  return Number.isNaN(x) - Number.isNaN(y) || direction * (x - y) || 0;
}

function cellView(cell) {
  if (typeof cell === "string") return el("td", {}, cell);
  const [from, to, at] = cell.bar ?? [];
  return el("td", {}, cell.link ? link(cell.text, cell.link) : cell.text, cell.bar && track({ from, to, at, marks: [] }));
}

function table({ title, headers, rows, named = 0 }) {
  const body = el("tbody", {});
  const draw = (shown) => body.replaceChildren(...shown.map((row) => el("tr", {}, row.map(cellView))));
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
