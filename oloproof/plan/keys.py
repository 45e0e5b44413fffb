"""The named parts of each target's key. The key and its explanation both come from these."""

from typing import NamedTuple

from oloproof.core.canonical import digest_bytes, order_of, quoted
from oloproof.core.records import Case, Parts, Result
from oloproof.evaluators.base import Evaluator, FieldCheck
from oloproof.store.results import Origin
from oloproof.systems.base import System


class Step(NamedTuple):
    """The system or one evaluator, with the key parts that all its targets share."""

    name: str
    parts: Parts
    identity: str
    label: str  # Its name and its variant's, under which a target's last build is found.

    def origin(self, case: Case, replicate: int, own: Parts) -> Origin:
        parts = _as_text(own)
        key = digest_bytes((self.identity + parts).encode())
        return Origin(self.target(case, replicate), key, self.identity, parts)

    def target(self, case: Case, replicate: int) -> str:
        return f"{self.label}/{replicate}/{quoted(case.id)}"


def key_of(identity: str, own: Parts) -> str:
    return digest_bytes((identity + _as_text(own)).encode())


def own_parts(text: str) -> Parts:
    """An Origin's `parts`, read back."""
    return {name: value for name, _, value in (line.partition("=") for line in text.splitlines())}


def without_order(part: str) -> str:
    """A value's digest, without what `order_of` added to it."""
    return part.partition("/")[0]


def case_parts(system: System, case: Case, replicate: int) -> Parts:
    given = case.input_digest + order_of(case.input)
    own = {"id": quoted(case.id), "input": given, "replicate": str(replicate)}
    return own | system.case_parts(case) if system.templates or system.user else own


def judge_parts(evaluator: Evaluator, case: Case, execution: Result) -> Parts:
    """Never the case's key: a case that reruns to the same answer reruns no judge."""
    readable = {
        "id": quoted(case.id),
        "input": case.input_digest,
        "expected": case.expected_digest,
        "metadata": case.metadata_digest,
        "output": execution.output_digest,
        "artifacts": execution.artifacts_digest,
    }
    if isinstance(evaluator, FieldCheck):  # Its verdict cannot depend on the order of keys.
        readable["output"] = without_order(execution.output_digest)
        readable["artifacts"] = without_order(execution.artifacts_digest)
    else:
        for name in ("input", "expected", "metadata"):
            if readable[name] and name in evaluator.reads:
                readable[name] += order_of(getattr(case, name))
    return {name: part for name in evaluator.reads if (part := readable[name])}


def _as_text(own: Parts) -> str:
    return "\n".join(map("=".join, own.items()))
