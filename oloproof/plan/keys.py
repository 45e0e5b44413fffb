"""The named parts of each target's key. The key and its explanation both come from these."""

from collections.abc import Callable
from hashlib import sha256

from oloproof.core.calls import OBSERVED_NAMES
from oloproof.core.canonical import order_of, quoted
from oloproof.core.records import Case, Parts, Result
from oloproof.graph.steps import Step

PartReader = Callable[[Case, int, Result], str]
"""Gives one key part from a case, its replicate and its answer. An empty part is left out."""

_IN_ANY_ORDER: dict[str, PartReader] = {
    "id": lambda case, replicate, answer: quoted(case.id),
    "replicate": lambda case, replicate, answer: str(replicate),
    "input": lambda case, replicate, answer: case.input_digest,
    "expected": lambda case, replicate, answer: case.expected_digest,
    "metadata": lambda case, replicate, answer: case.metadata_digest,
    "output": lambda case, replicate, answer: without_order(answer.output_digest),
    "artifacts": lambda case, replicate, answer: without_order(answer.artifacts_digest),
}
_IN_ORDER: dict[str, PartReader] = _IN_ANY_ORDER | {
    "input": lambda case, replicate, answer: case.input_digest + order_of(case.input),
    "expected": lambda case, replicate, answer: _ordered(case.expected_digest, case.expected),
    "metadata": lambda case, replicate, answer: _ordered(case.metadata_digest, case.metadata),
    "output": lambda case, replicate, answer: answer.output_digest,
    "artifacts": lambda case, replicate, answer: answer.artifacts_digest,
}


def part_readers(step: Step) -> list[tuple[str, PartReader]]:
    """The functions that give a step's key parts.

    A key holds an answer's digest and never its key, so an equal answer reruns no dependant.
    """
    readers = _IN_ORDER if step.action.sees_key_order else _IN_ANY_ORDER
    return [(name, readers[name]) for name in step.reads if name not in OBSERVED_NAMES]


def key_of(identity: str, own: str) -> str:
    return sha256((identity + own).encode()).hexdigest()[:32]


def as_text(own: Parts) -> str:
    return "\n".join(map("=".join, own.items()))


def own_parts(text: str) -> Parts:
    """The inverse of `as_text`."""
    return {name: value for name, _, value in (line.partition("=") for line in text.splitlines())}


def without_order(part: str) -> str:
    """A value's digest, without what `order_of` added to it."""
    return part.partition("/")[0]


def _ordered(digest: str, value: object) -> str:
    return digest and digest + order_of(value)
