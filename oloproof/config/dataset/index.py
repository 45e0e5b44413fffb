"""The dataset as blocks in the store. While its bytes stay the same it is not read again."""

from collections.abc import Callable, Iterable
from hashlib import file_digest
from typing import NamedTuple
from zlib import crc32

from oloproof.config.dataset.source import Source
from oloproof.store.cache import ActionCache
from oloproof.store.evidence import Evidence

_MOST_CASES = 4096
_MOST_CHARACTERS = 2_000_000


class Block(NamedTuple):
    digest: str
    cases: int
    characters: int


class Dataset(NamedTuple):
    blocks: tuple[Block, ...]
    grouped: bool
    has_expected: bool
    unused_fields: list[str]
    copies: int  # The ungrouped cases that repeat an earlier one.
    inner_keys: list[str] | None  # Those inside `expected` and `metadata`, unless too many.
    stray_answers: dict[str, int]  # Fields that seem to stand in for `expected`, with a line each.

    @property
    def cases(self) -> int:
        return sum(block.cases for block in self.blocks)

    @property
    def digests(self) -> tuple[str, ...]:
        return tuple(block.digest for block in self.blocks)


def index_dataset(source: Source, evidence: Evidence, cache: ActionCache) -> Dataset:
    key = content_key(source)
    if stored := cache.get(key):
        dataset = Dataset(tuple(Block(*block) for block in stored[0]), *stored[1:])
        if len(evidence.existing("blocks", dataset.digests)) == len(dataset.blocks):
            return dataset
    dataset = read_dataset(source, evidence.add_block)
    if content_key(source) == key:  # It may have been edited while it was read.
        cache.put([(key, dataset)])
    return dataset


def read_dataset(source: Source, keep: Callable[[Iterable[str]], str] = lambda _: "") -> Dataset:
    """Blocks end where an id says so, and so an added or edited row disturbs only its own."""
    from oloproof.config.dataset.cases import CaseReader
    from oloproof.config.dataset.profile import Profile

    reader, profile = CaseReader(source), Profile()
    blocks, rows, size = [], [], 0
    grouped = has_expected = False
    for case, encoded in reader:
        rows.append(encoded)
        size += len(encoded)
        profile.add(case)
        grouped = grouped or case.group_id is not None
        has_expected = has_expected or bool(case.expected_digest)
        boundary = crc32(case.id.encode(errors="replace")) & 511 == 0
        if boundary or len(rows) == _MOST_CASES or size > _MOST_CHARACTERS:
            blocks.append(Block(keep(rows), len(rows), size))
            rows, size = [], 0
    if rows:
        blocks.append(Block(keep(rows), len(rows), size))
    return Dataset(
        tuple(blocks),
        grouped,
        has_expected,
        [*reader.unused],
        profile.copies,
        profile.keys,
        reader.stray_answers,
    )


def content_key(source: Source) -> object:
    contents = []
    for _, each in source.files():
        with each.open() as file:
            contents.append([file_digest(file.buffer, "sha256").hexdigest(), each.suffix])  # type: ignore[call-overload]
    return ["dataset", contents, source.encoding, source.mapping, source.list_path, source.roles]
