"""What `run`, `evaluate` and `load` return."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oloproof.api.records import CaseResult, MetricResult, RuleResult, Verdict
from oloproof.core.details import CaseDetail, Stored, went_wrong
from oloproof.core.rules import State
from oloproof.core.trials import has_passed, has_verdict
from oloproof.errors import OloproofError
from oloproof.jobs import inspection
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Action
from oloproof.report import blocking, notebook, rows, sentences
from oloproof.report.documents import verdict_fields
from oloproof.report.screen import Screen
from oloproof.report.terminal import show_run
from oloproof.store.evidence import Evidence
from oloproof.store.folder import Folder

if TYPE_CHECKING:
    import pandas


class Result:
    """A run and its gate. Its cases stay in the store until they are asked for."""

    def __init__(self, assessment: Assessment, root: Path) -> None:
        self._assessment = assessment
        self._root = root

    @property
    def id(self) -> str:
        return self._assessment.run.id

    @property
    def exit_code(self) -> int:
        """What `oloproof run` would exit with."""
        return int(self._assessment.exit_code)

    @property
    def action(self) -> str | None:
        """ALLOW, WARN or BLOCK. It is None if there was no policy."""
        decision = self._assessment.decision
        return str(decision.action) if decision else None

    @property
    def decisions(self) -> list[RuleResult]:
        decision = self._assessment.decision
        return [
            RuleResult(
                each.rule.id,
                each.rule.metric,
                str(each.state),
                str(each.action),
                each.reasons,
                "" if each.state == State.PASS else sentences.why(self._assessment, each),
                each.rule.kind.compares,
            )
            for each in (decision.rulings if decision else ())
        ]

    @property
    def metrics(self) -> dict[str, MetricResult]:
        """By name. One that a rule narrows is also there as "NAME where EXPRESSION"."""
        return {
            rows.query_name(query): MetricResult(
                found.interval.estimate,
                found.interval.lower,
                found.interval.upper,
                found.observed,
                found.missing,
                found.excluded,
            )
            for query, found in self._assessment.measured.queries.items()
        }

    def cases(self) -> list[CaseResult]:
        with self._evidence() as evidence:
            return [*map(_case, inspection.all_cases(evidence, self._assessment.run))]

    def failures(self) -> list[CaseResult]:
        """The cases that have no answer, or a verdict that failed or is missing."""
        return [case for case in self.cases() if case.passed is False]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each case, with a column for each criterion and one for its reason."""
        import pandas

        return pandas.DataFrame(map(_row, self.cases()))

    def explain(self, rule: str | None = None) -> str:
        """Why the gate blocked, with the cases behind it. `rule` narrows that to one rule's id."""
        assessment = self._assessment
        rulings = [
            each
            for each in (assessment.decision.rulings if assessment.decision else ())
            if (each.action == Action.BLOCK if rule is None else each.rule.id == rule)
        ]
        with self._evidence() as evidence:
            behind = [inspection.cases_behind(evidence, assessment, each) for each in rulings]
        return blocking.explanation(assessment, [*zip(rulings, behind, strict=True)])

    def __bool__(self) -> bool:
        """`assert result` passes only where `assert_gate` would."""
        return self.action is not None and not self.exit_code

    def __str__(self) -> str:
        show_run(Screen(text := io.StringIO()), self._assessment)
        return text.getvalue().rstrip()

    def __repr__(self) -> str:
        return f"<Result {self.id}: {rows.gate_line(self._assessment)}>"

    def _repr_html_(self) -> str:
        with self._evidence() as evidence:
            failures = inspection.failures(evidence, self._assessment.run, None)
            return notebook.result_html(self._assessment, failures)

    @contextmanager
    def _evidence(self) -> Iterator[Evidence]:
        """Open the store. It is opened anew each time, so that any thread can read it."""
        if not (path := Folder(self._root).evidence).is_file():
            raise OloproofError(f"{path} has been removed, and the cases of {self.id} with it.")
        with closing(Evidence(path)) as evidence:
            evidence.runs.load(self.id)  # This says so if `clean` has dropped the run.
            yield evidence


def _case(detail: CaseDetail) -> CaseResult:
    case, (cell, payload, _) = detail.case, detail.execution
    return CaseResult(
        id=case.id,
        replicate=detail.replicate,
        input=case.input,
        expected=case.expected,
        metadata=case.metadata,
        output=payload.output,
        artifacts=payload.artifacts or {},
        error=payload.note if went_wrong(cell) else None,
        latency_ms=cell.latency_ms,
        cost_usd=cell.cost_usd,
        verdicts={name: _verdict(stored) for name, stored in detail.judgments.items()},
        passed=has_passed(detail) and (has_verdict(detail) or None),
    )


def _verdict(stored: Stored) -> Verdict:
    found = verdict_fields(stored.cell.value)
    score = found["score"] if stored.score is None else stored.score
    return Verdict(found["passed"], score, stored.payload.note, str(stored.cell.status))


def _row(case: CaseResult) -> dict[str, Any]:
    """A criterion that has the name of one of the case's own columns is put under `verdicts.`."""
    own = {name: value for name, value in vars(case).items() if name != "verdicts"}
    judged: dict[str, Any] = {}
    for name, verdict in case.verdicts.items():
        column = f"verdicts.{name}" if name in own else name
        judged[column] = verdict.score if verdict.passed is None else verdict.passed
        judged[f"{column}.reason"] = verdict.reason
    first = {name: own[name] for name in ("id", "input", "expected", "output", "passed")}
    return first | judged | own
