"""The named parts of each target's key. The key and its explanation both come from these."""

from typing import NamedTuple

from oloproof.core.canonical import digest_bytes, quoted
from oloproof.core.records import Case, Parts, Result
from oloproof.evaluators.base import Evaluator
from oloproof.store.results import Origin
from oloproof.systems.base import System


class Step(NamedTuple):
    """The system or one evaluator, with the key parts that all its targets share."""

    name: str
    parts: Parts
    identity: str
    label: str  # Its name and its variant's, under which a target's last build is found.

    def origin(self, case: Case, replicate: int, own: Parts) -> Origin:
        parts = "\n".join(map("=".join, own.items()))
        key = digest_bytes((self.identity + parts).encode())
        return Origin(self.target(case, replicate), key, self.identity, parts)

    def target(self, case: Case, replicate: int) -> str:
        return f"{self.label}/{replicate}/{quoted(case.id)}"


def own_parts(text: str) -> Parts:
    """An Origin's `parts`, read back."""
    return {name: value for name, _, value in (line.partition("=") for line in text.splitlines())}


def case_parts(system: System, case: Case, replicate: int) -> Parts:
    own = {"id": quoted(case.id), "input": case.input_digest, "replicate": str(replicate)}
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
    return {name: part for name in evaluator.reads if (part := readable[name])}
