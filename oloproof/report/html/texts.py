"""The cases' texts, within the page's size limit."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import Any

from oloproof.core.values import as_text
from oloproof.report.screen import printable

Text = str | int
"""A short text itself, or the place of a longer one in `Texts.shared`."""

MOST_IN_LONG_TEXTS = 10_000_000
_LONGEST_WHOLE = 200_000
_ALWAYS_WHOLE = 2000
_SHORT = 30
_AROUND = 300  # The characters kept on each side of a place that matters.


class Texts:
    """Holds the page's texts.

    A text is held once, however many cases share it, as they do a system prompt.
    """

    def __init__(self) -> None:
        self.shared: dict[str, int] = {}
        self.size = 0
        self._in_long_texts = 0

    def add(self, value: Any) -> Text:
        return self.add_together([value])[0]

    def add_together(self, values: Sequence[Any]) -> list[Text]:
        """Texts that are compared. If they do not fit whole, each keeps where the others differ."""
        texts = [printable(outline(value)) for value in values]
        long = sum(len(t) for t in {*texts} if len(t) > _ALWAYS_WHOLE and t not in self.shared)
        has_room = self._in_long_texts + long <= MOST_IN_LONG_TEXTS
        if long and not (has_room and max(map(len, texts)) <= _LONGEST_WHOLE):
            texts = [_excerpt(text, texts) for text in texts]
        else:
            self._in_long_texts += long
        return [*map(self._held, texts)]

    def _held(self, text: str) -> Text:
        if text not in self.shared:
            self.size += len(text)
        return text if len(text) <= _SHORT else self.shared.setdefault(text, len(self.shared))


def outline(value: Any, indent: str = "") -> str:
    """An object as indented `key: value` lines, which read more easily than JSON."""
    if not (isinstance(value, dict) and value):
        return as_text(value)
    return "\n".join(
        f"{indent}{key}:\n{outline(each, indent + '  ')}"
        if isinstance(each, dict) and each
        else f"{indent}{key}: {as_text(each)}"
        for key, each in value.items()
    )


def _excerpt(text: str, others: Sequence[str]) -> str:
    if len(text) <= _ALWAYS_WHOLE:
        return text
    places = {0, len(text), *(at for other in others for at in _differences(text, other))}
    pieces, end = [], 0
    for place in sorted(places):
        start = max(end, place - _AROUND)
        if start > end:
            pieces.append(f"\n[{start - end:,} characters are left out, to keep the page small]\n")
        pieces.append(text[start : (end := place + _AROUND)])
    return "".join(pieces)


def _differences(text: str, other: str) -> Iterator[int]:
    """Where in `text` it first and last differs from the other."""
    if text != other:
        yield _shared_start(text, other)
        yield len(text) - _shared_start(text[::-1], other[::-1])


def _shared_start(one: str, other: str) -> int:
    places = range(min(len(one), len(other)))
    return bisect(places, False, key=lambda at: one[: at + 1] != other[: at + 1])
