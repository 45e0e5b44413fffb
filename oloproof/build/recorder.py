"""Turns outcomes into stored results, and stored results into the arguments of later calls."""

from typing import Any

from oloproof.build.commits import Commits
from oloproof.build.crashes import Crashes
from oloproof.build.error_groups import ErrorGroups
from oloproof.core.canonical import compact, digest, order_of
from oloproof.core.records import (
    NO_PAYLOAD,
    NOT_JUDGED,
    NOTHING_SEEN,
    Failure,
    Finding,
    Outcome,
    Payload,
    Result,
    Status,
)
from oloproof.core.secrets import MARKER
from oloproof.graph.actions import Answer
from oloproof.graph.steps import Use
from oloproof.plan.plan import Plan
from oloproof.plan.targets import Row, Target

_OK, _ANSWER = Status.OK, Use.ANSWER  # Looking an enum's member up is slow.
_LONGEST_CAUSE = 300
_LONGEST_DETAIL = 40_000


class Recorder:
    """Stores each outcome as a result. Secrets are masked here, before anything is stored."""

    def __init__(self, plan: Plan, commits: Commits) -> None:
        self._results = plan.evidence.results
        self._secrets = plan.workspace.secrets
        self._commits = commits
        self._keeps = not plan.selection.throwaway
        self.errors = ErrorGroups()
        self.crashes = Crashes()

    def store(self, target: Target, outcome: Outcome) -> None:
        assert target.key is not None
        value, failure, note, artifacts, latency_ms, usage, prefix, masked, observed, _ = outcome
        is_answer = target.step.gives_answer
        output, digests = None, ("", "")
        if is_answer:
            output, value = value, None
        payload = NO_PAYLOAD
        if output is not None or artifacts or note:
            payload = self._masked(Payload(output, artifacts, note, "", masked))
            if target.shortcut is not None:
                payload = payload._replace(group=NOT_JUDGED)
        if failure is not None:
            value, payload = None, self._with_failure(target, payload, failure)
        elif is_answer:
            digests = (_digest(payload.output), _digest(payload.artifacts) if artifacts else "")
        if target.step.spec.part_of:  # What it found is in its criterion's key.
            digests = (digest([payload.note, payload.artifacts]), "")
        status = _OK if failure is None else outcome.status
        observed = (observed or NOTHING_SEEN) if target.step.is_observed else observed
        number = self._results.next_id()
        result = Result(number, status, prefix, value, *digests, latency_ms, usage, 2, observed)
        target.result, target.built = result, True
        # An error in place of a verdict says nothing about the answer, so it is tried again.
        reusable = self._keeps and (failure is None or (is_answer and not failure.is_outage))
        is_final = observed is None or not observed.is_provisional
        shared = target.step.identity in self._commits.shared
        self._results.add(target.key, result, payload, shared, reusable and is_final)
        if failure is not None and not reusable:
            self.crashes.note_outage(result.id)
        elif reusable and target.replaces:
            self._results.retire(target.replaces)
        if self._results.full:
            self._commits.commit()

    def argument(self, target: Target, row: Row) -> Any:
        """What the target's action is given. None if its answer holds a secret that is unknown."""
        answer, verdicts, findings = None, {}, {}
        for column, need in target.step.needs:
            needed = row[column]
            if need.use is _ANSWER:
                answer = needed.result if needed else None
            elif need.use is Use.VERDICT:
                verdicts[need.step] = needed.value if needed else None
            elif need.use is Use.FINDING and needed is not None:
                findings[need.step] = self._finding(needed.result)
        if answer is None:
            return target.step.action.given(target.case, target.replicate)
        given = self._answer(target, answer, verdicts)
        if given is not None and findings:
            return given._replace(findings=findings)
        if given is None or target.baseline is None:
            return given
        other = self._answer(target, target.baseline, {})
        return other and given._replace(baseline=other)

    def _finding(self, result: Result | None) -> Finding:
        if result is None:
            return Finding(None, None, "a verdict that it requires is missing")
        payload = self._results.payload(result.id)
        passed = None if result.value is None else bool(result.value)
        return Finding(passed, (payload.artifacts or {}).get("score"), payload.note)

    def _answer(self, target: Target, answer: Result, verdicts: dict[str, Any]) -> Answer | None:
        payload: Any = self._results.payload(answer.id)
        if payload.masked and target.step.action.sees_secrets:
            payload = self._revealed(payload)
        if payload is None:
            return None
        given = Answer(target.case, payload.output, payload.artifacts or {}, verdicts)
        if not target.step.observed_names:
            return given
        observed = target.step.observed_values(answer)
        if target.step.action.sees_secrets and MARKER in compact(observed):
            observed = self._secrets.reveal(observed)
            if MARKER in compact(observed):
                return None
        return given._replace(observed=observed)

    def _revealed(self, payload: Payload) -> Payload | None:
        """A local check sees a leaked secret as it was, or nothing."""
        shown = [payload.output, payload.artifacts]
        if self._secrets.checksums(compact(shown)) != payload.checksums:
            return None  # The secret has changed since, and the answer never held the new one.
        output, artifacts = self._secrets.reveal(shown)
        return None if MARKER in compact([output, artifacts]) else Payload(output, artifacts)

    def _masked(self, given: Payload) -> Payload:
        payload: Payload = self._secrets.mask(given)
        if not given.masked and (payload is given or payload == given):
            return given
        checksums = self._secrets.checksums(compact([payload.output, payload.artifacts]))
        return payload._replace(masked=True, checksums=checksums)

    def _with_failure(self, target: Target, payload: Payload, failure: Failure) -> Payload:
        # Masked before it is cut, or the start of a secret could be left standing.
        failure = self._secrets.mask(failure)
        cause, detail = failure.cause[:_LONGEST_CAUSE], failure.detail[:_LONGEST_DETAIL]
        self.errors.count(target, failure._replace(cause=cause))
        return payload._replace(
            note=cause,
            detail=detail,
            hint=failure.hint,
            group=failure.group,
            is_outage=failure.is_outage,
        )


def _digest(value: Any) -> str:
    return digest(value) + order_of(value)
