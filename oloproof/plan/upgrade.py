"""Reuses results that were stored in format 1, whose keys lacked some of today's parts.

Such a result is found under its old key. When it is first reused, it is stamped: it moves to
today's key, and so takes the present value of each part that it lacked.
"""

from collections.abc import Sequence
from functools import cache

from oloproof.config.settings import CodeSettings
from oloproof.core.canonical import compact, order_of
from oloproof.core.records import Prefix, Read, Result
from oloproof.plan.keys import as_text, key_of, own_parts, without_order
from oloproof.plan.targets import PlannedStep, Target
from oloproof.store.database import token
from oloproof.store.evidence import Evidence
from oloproof.store.results import Stamp


class Upgrade:
    """Finds results of format 1, and moves them to today's keys."""

    def __init__(self, evidence: Evidence) -> None:
        self._results = evidence.results
        self._old_identity = cache(_old_identity)
        self._program_log = cache(self._new_program_log)

    def stamp(self, targets: Sequence[Target]) -> bool:
        """Move each target's old result, if it is fresh, to today's key. False if none moved."""
        by_key = {key: target for target in targets if (key := self._old_key(target))}
        stamps = []
        for key, found in self._results.find([*by_key]).items():
            target = by_key[key]
            old = (r for r in found if r.format == 1 and target.step.logs.verifies(r.prefix))
            if result := next(old, None):
                stamps.append(self._stamp(target, result))
        self._results.stamp(stamps)
        return bool(stamps)

    def _old_key(self, target: Target) -> str | None:
        if target.key is None or (identity := self._old_identity(target.step)) is None:
            return None
        parts = own_parts(target.key.parts)
        unordered = {n: p if n == "id" else without_order(p) for n, p in parts.items()}
        return key_of(identity, as_text(unordered))

    def _stamp(self, target: Target, result: Result) -> Stamp:
        assert target.key is not None
        step = target.step
        if result.prefix is not None:
            step.logs.stamp(result.prefix.trace)
        if not step.gives_answer:
            return Stamp(target.key, result, None)
        payload = self._results.payload(result.id)
        result = result._replace(
            prefix=result.prefix or self._program_log(step),
            output_digest=result.output_digest + order_of(payload.output),
            artifacts_digest=result.artifacts_digest + order_of(payload.artifacts or None),
        )
        if not payload.masked:
            return Stamp(target.key, result, None)
        checksums = step.action.workspace.secrets.checksums(compact(payload[:2]))
        return Stamp(target.key, result, payload._replace(checksums=checksums))

    def _new_program_log(self, step: PlannedStep) -> Prefix | None:
        """A command's results had no log, so they get one that says what is assumed today."""
        if not step.action.command:
            return None
        entry = Read("program", CodeSettings(step.action.section).command[0], "")
        prefix = step.logs.record(Prefix(token(), 0), [entry])
        self._results.commit()
        return prefix


def _old_identity(step: PlannedStep) -> str | None:
    return step.spec.format_1_identity() if step.spec.format_1_identity else step.identity
