
// An experiment's plot of cost against quality.
const AREA = { left: 52, right: 470, top: 14, bottom: 225 }, LINE = 14, LONGEST_NAME = 30;

function ticks(low, high) {
  const rough = (high - low || 1) / 4, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((n) => n * unit >= rough), first = Math.floor(low / step);
  const length = Math.max(2, Math.ceil(high / step) - first + 1);
  return Array.from({ length }, (_, n) => +((first + n) * step).toPrecision(6));
}

// Each name takes the nearest place that covers no point and no other name. With none, it is null.
function placeNames(names, spots) {
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "12px system-ui, sans-serif" });
  const taken = spots.map(([x, y]) => ({ x: x - 6, y: y - 6, width: 12, height: 12 }));
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  const isFree = (box) => box.x >= AREA.left && box.x + box.width <= AREA.right + 18 &&
    box.y >= 0 && box.y + LINE <= AREA.bottom + 6 && !taken.some((other) => overlap(box, other));
  const shifts = Array.from({ length: 31 }, (_, n) => Math.ceil(n / 2) * (n % 2 ? 1 : -1) * (LINE + 1));
  return names.map((name, n) => {
    const [x, y] = spots[n], width = ruler.measureText(name).width + 4;
    const boxes = shifts.flatMap((shift) => [x + 9, x - 9 - width].map((left) => ({ x: left, y: y + shift - LINE / 2, width, height: LINE })));
    const box = boxes.find(isFree) ?? null;
    if (box) taken.push(box);
    return box;
  });
}

function plot({ x, y, points }) {
  const scores = points.map((point) => point[2]);
  const xs = ticks(0, Math.max(...points.map((point) => point[1])));
  const ys = ticks(Math.max(0, Math.min(...scores) - 2), Math.min(100, Math.max(...scores) + 2));
  const scale = (marks, from, to) => (v) => from + ((to - from) * (v - marks[0])) / (marks.at(-1) - marks[0]);
  const [px, py] = [scale(xs, AREA.left, AREA.right), scale(ys, AREA.bottom, AREA.top)];
  const spots = points.map(([, cost, score]) => [px(cost), py(score)]);
  const names = points.map(([name]) => (name.length > LONGEST_NAME ? `${name.slice(0, 14)}…${name.slice(-15)}` : name));
  const words = points.map(([name, cost, score]) => `${name}: ${score.toFixed(1)} at ${+cost.toPrecision(3)}`);
  const label = (box, n) => box && [
    shape("line", { class: "pointer", x1: spots[n][0], y1: spots[n][1], x2: box.x + (box.x < spots[n][0] ? box.width : 0), y2: box.y + LINE / 2 }),
    shape("text", { class: "name", x: box.x + 2, y: box.y + 11 }, names[n])];
  return shape("svg", { viewBox: "0 0 490 270", role: "img", "aria-label": `${y} against ${x}. ${words.join("; ")}` },
    ys.map((v) => [
      shape("line", { x1: AREA.left, x2: AREA.right, y1: py(v), y2: py(v) }),
      shape("text", { x: 44, y: py(v) + 4, "text-anchor": "end" }, v)]),
    xs.map((v) => shape("text", { x: px(v), y: 243, "text-anchor": "middle" }, v)),
    shape("text", { x: 261, y: 264, "text-anchor": "middle" }, x),
    shape("text", { transform: "translate(12 120) rotate(-90)", "text-anchor": "middle" }, y),
    placeNames(names, spots).map(label),
    spots.map(([cx, cy], n) => shape("circle", { cx, cy, r: 5 }, shape("title", {}, words[n]))));
}
