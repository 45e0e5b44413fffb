"""Reads a JSONL file by parsing only the blocks whose lines have changed.

The action cache remembers each block under its first line, with a digest of all its lines.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from oloproof.config.dataset.blocks import Block, Dataset, next_block
from oloproof.config.dataset.cases import CaseReader, require_mapped_fields
from oloproof.config.dataset.profile import Profile
from oloproof.config.dataset.source import Source
from oloproof.config.dataset.structured import lines_of, rows_of_lines
from oloproof.core.canonical import digest_bytes
from oloproof.errors import ConfigError
from oloproof.store.cache import ActionCache
from oloproof.store.evidence import Evidence

_MOST_LOOKED_AHEAD = 20_000_000  # In characters. It bounds memory when the rows have grown.


class _Part(NamedTuple):
    """One block's lines, and all that was learned from them."""

    lines: int
    text: str  # A digest of those lines.
    block: Block | None  # None if the lines are blank.
    ids: list[str]
    profile: list[Any]


def read_changed_blocks(source: Source, evidence: Evidence, cache: ActionCache) -> Dataset | None:
    """Read the dataset, reusing its unchanged blocks. Gives None if all of it must be parsed.

    That is needed if it is not one JSONL file, if it has a mistake to report, or if two blocks hold
    the same id. Ids that are derived from equal inputs are numbered through the whole file.
    """
    if source.paths[1:] or source.suffix not in (".jsonl", ".ndjson"):
        return None
    profile, blocks, ids, line = Profile(), [], set[str](), 0
    try:
        with source.open() as file:
            for part in _Parts(source, lines_of(file), evidence, cache):
                if not ids.isdisjoint(part.ids):
                    return None
                ids.update(part.ids)
                blocks += [Block(*part.block)] if part.block else []
                profile.extend(part.profile, line)
                line += part.lines
        require_mapped_fields(source, profile)
    except ConfigError:
        return None
    return Dataset.of(blocks, profile) if blocks else None


class _Parts:
    def __init__(
        self, source: Source, lines: Iterator[str], evidence: Evidence, cache: ActionCache
    ) -> None:
        self._source = source
        self._lines = lines
        self._ahead: deque[str] = deque()  # Lines that have been looked at, and are in no part yet.
        self._evidence = evidence
        self._cache = cache

    def __iter__(self) -> Iterator[_Part]:
        while first := self._look_ahead(1):
            key = ["dataset block", self._source.reading, first[0]]
            yield self._remembered(key) or self._parsed(key)

    def _remembered(self, key: object) -> _Part | None:
        if (stored := self._cache.get(key)) is None:
            return None
        part = _Part(*stored)
        assert part.block is not None
        if _digest(self._look_ahead(part.lines)) != part.text:
            return None
        if not self._evidence.existing("blocks", [part.block[0]]):
            return None
        self._ahead = deque(islice(self._ahead, part.lines, None))
        return part

    def _parsed(self, key: object) -> _Part:
        reader, taken = CaseReader(self._source), list[str]()

        def take() -> Iterator[str]:
            while line := self._ahead.popleft() if self._ahead else next(self._lines, ""):
                taken.append(line)
                yield line

        ids, rows, size, is_full = next_block(reader.read_part(rows_of_lines(self._source, take())))
        block = Block(self._evidence.add_block(rows), len(rows), size) if rows else None
        part = _Part(len(taken), _digest(taken), block, ids, reader.profile.to_json())
        if is_full:  # The last block would go on into any rows that are appended.
            self._cache.put([(key, part)])
        return part

    def _look_ahead(self, number: int) -> list[str]:
        room = _MOST_LOOKED_AHEAD
        for line in islice(self._lines, max(0, number - len(self._ahead))):
            self._ahead.append(line)
            if (room := room - len(line)) < 0:
                break
        return [*islice(self._ahead, number)]


def _digest(lines: list[str]) -> str:
    return digest_bytes("".join(lines).encode(errors="surrogatepass"))
