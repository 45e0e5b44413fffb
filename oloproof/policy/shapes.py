"""What a run's conversations look like. It describes, and never gates."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from oloproof.core.conversation import Conversation


class Quartiles(NamedTuple):
    """A median, with the first and third quartiles."""

    median: int
    first: int
    third: int


class Shape(NamedTuple):
    """The number, length and endings of a run's conversations."""

    conversations: int
    user_messages: Quartiles | None
    user_message_length: Quartiles | None
    endings: dict[str, int]


def shape_of(conversations: Iterable[Conversation]) -> Shape:
    sizes, lengths, endings = [], [], Counter[str]()
    for conversation in conversations:
        sizes.append(len(conversation.turns))
        lengths += [len(turn.asked) for turn in conversation.turns]
        endings.update(filter(None, [conversation.ending]))
    return Shape(len(sizes), _quartiles(sizes), _quartiles(lengths), dict(endings.most_common()))


def _quartiles(values: list[int]) -> Quartiles | None:
    ordered = sorted(values)
    ranks = (math.ceil(share * len(ordered)) for share in (0.5, 0.25, 0.75))
    return Quartiles(*(ordered[rank - 1] for rank in ranks)) if ordered else None
