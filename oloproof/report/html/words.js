
// Texts: marking the words in which two differ, and folding a long one.
const FOLDED_OVER = 2000, CONTEXT = 200, MOST_EDITS = 800;
const textOf = (text) => (typeof text === "number" ? data.texts[text] : text ?? "");
const wordsOf = (text) => text.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}_]+ ?|\s+|[^] ?/gu) ?? [];

// The places of the words of `own` that `other` also has, in order, by Myers's algorithm.
// Texts that are further apart than MOST_EDITS are taken to share nothing.
function sharedWords(own, other) {
  const rounds = [];
  const cameDown = (reach, k, edits) => k === -edits || (k !== edits && reach.get(k - 1) < reach.get(k + 1));
  for (let edits = 0, last = new Map([[1, 0]]); edits <= MOST_EDITS; edits++) {
    const reach = new Map();
    rounds.push(last);
    for (let k = -edits; k <= edits; k += 2) {
      let x = cameDown(last, k, edits) ? last.get(k + 1) : last.get(k - 1) + 1;
      while (x < own.length && own[x] === other[x - k]) x++;
      reach.set(k, x);
      if (x < own.length || x - k < other.length) continue;
      const shared = new Set();
      for (let round = edits; round >= 0; round--) {
        const down = cameDown(rounds[round], k, round), from = rounds[round].get((k += down ? 1 : -1));
        while (x > from + !down) shared.add(--x);
        x = from;
      }
      return shared;
    }
    last = reach;
  }
  return new Set();
}

// A text as a list of [piece, whether it differs from the other text].
function piecesOf(text, other) {
  if (other === undefined || other === text) return [[text, false]];
  const words = wordsOf(text), bare = (list) => list.map((word) => word.replace(/(?<=\S) $/, ""));
  const [own, theirs] = [bare(words), bare(wordsOf(other))];
  let start = 0, end = 0;
  while (start < own.length && own[start] === theirs[start]) start++;
  while (start + end < Math.min(own.length, theirs.length) && own.at(-1 - end) === theirs.at(-1 - end)) end++;
  const shared = sharedWords(own.slice(start, own.length - end), theirs.slice(start, theirs.length - end));
  const pieces = [];
  words.forEach((word, n) => {
    const differs = n >= start && n < own.length - end && !shared.has(n - start);
    if (pieces.at(-1)?.[1] === differs) pieces.at(-1)[0] += word;
    else pieces.push([word, differs]);
  });
  return pieces;
}

// `against` has the other side's `text`, and the `tag` that marks a difference on this side.
// A long text opens folded: each long piece shows its two ends, so no difference is hidden whole.
function textView(held, against) {
  const text = textOf(held), pieces = piecesOf(text, against?.text === undefined ? undefined : textOf(against.text));
  const kept = pieces.length > 1 ? CONTEXT : FOLDED_OVER / 4;
  const folded = (piece) => (piece.length > 3 * kept ? `${piece.slice(0, kept)} … ${piece.slice(-kept)}` : piece);
  const body = el("div", { class: "text" });
  const draw = (shape) => body.replaceChildren(...pieces.map(([piece, differs]) => (differs ? el(against.tag, {}, shape(piece)) : shape(piece))));
  const isLong = text.length > FOLDED_OVER;
  draw(isLong ? folded : String);
  if (!isLong) return body;
  const opening = `Show all ${text.length.toLocaleString("en")} characters`;
  const toggle = button(opening, () => {
    const open = body.classList.toggle("whole");
    toggle.textContent = open ? "Show less" : opening;
    draw(open ? String : folded);
  });
  return el("div", { class: "long" }, body, toggle);
}
