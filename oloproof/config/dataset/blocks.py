"""A dataset as blocks of about 512 cases, which are stored and planned one at a time."""

from collections.abc import Iterable
from typing import NamedTuple, Self
from zlib import crc32

from oloproof.config.dataset.profile import Profile
from oloproof.core.records import Case

_MOST_CASES = 4096
_MOST_CHARACTERS = 2_000_000


class Block(NamedTuple):
    """A stored block of cases."""

    digest: str
    cases: int
    characters: int


class Dataset(NamedTuple):
    """The blocks of a dataset, with what was noticed as it was read."""

    blocks: tuple[Block, ...]
    grouped: bool
    has_expected: bool
    unused_fields: list[str]
    copies: int  # The ungrouped cases that repeat an earlier one.
    inner_keys: list[str] | None  # Those inside `expected` and `metadata`, unless too many.
    stray_answers: dict[str, int]  # Fields that seem to stand in for `expected`, with a line each.

    @classmethod
    def of(cls, blocks: Iterable[Block], profile: Profile) -> Self:
        return cls(
            tuple(blocks),
            profile.is_grouped,
            profile.has_expected,
            [*profile.unused],
            profile.copies,
            profile.keys,
            profile.stray_answers,
        )

    @property
    def cases(self) -> int:
        return sum(block.cases for block in self.blocks)

    @property
    def digests(self) -> tuple[str, ...]:
        return tuple(block.digest for block in self.blocks)


class Draft(NamedTuple):
    """A block that is yet to be stored."""

    ids: list[str]
    rows: list[str]
    characters: int
    is_full: bool  # Otherwise the cases ran out.


def next_block(cases: Iterable[tuple[Case, str]]) -> Draft:
    """Take cases until a hash of an id ends the block, so an edit disturbs only its own block."""
    ids, rows, size = [], [], 0
    for case, encoded in cases:
        ids.append(case.id)
        rows.append(encoded)
        size += len(encoded)
        is_boundary = crc32(case.id.encode(errors="replace")) & 511 == 0
        if is_boundary or len(rows) == _MOST_CASES or size > _MOST_CHARACTERS:
            return Draft(ids, rows, size, is_full=True)
    return Draft(ids, rows, size, is_full=False)
