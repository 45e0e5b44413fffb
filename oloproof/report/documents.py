"""Records as JSON, for `--json`. Scripts rely on these names."""

from dataclasses import asdict
from typing import Any

from oloproof.core.details import CaseDetail, Stored, items_of
from oloproof.core.metrics import Family
from oloproof.core.runs import Run, Spend
from oloproof.policy.assessment import Assessment, Comparison
from oloproof.policy.decision import Ruling
from oloproof.policy.measurement import Measurement
from oloproof.report.method_notes import method_notes

Document = dict[str, Any]


def run_document(run: Run) -> Document:
    return {
        "run_id": run.id,
        "status": run.status,
        "completeness": run.completeness,
        "project": run.project,
        "system": {"name": run.system, "version": run.system_version},
        "variant": run.variant,
        "dataset": run.dataset,
        "baseline_ref": run.baseline_ref,
        "suite_digest": run.suite_digest,
        "started_at": run.started_at,
        "seconds": run.seconds,
        "cases": run.cases,
        "replicates": run.replicates,
        "release_action": run.release_action,
        "exit_code": run.exit_code,
        "policies": run.policies,
        "borrowed": [each._asdict() for each in run.borrowed],
        "stopped_by": run.stopped_by or None,
        "stopped_early": run.stopped_early,
        "spent": {step: _spend(spend) for step, spend in run.spent.items()},
        "saved": {step: _spend(spend) for step, spend in run.saved.items()},
        "model_calls": run.calls._asdict(),
        "errors": [group._asdict() for group in run.errors],
        "warnings": run.warnings,
    }


def evidence_document(assessment: Assessment) -> Document:
    support = assessment.run.min_slice_support
    return run_document(assessment.run) | {
        "confidence_level": assessment.confidence,
        "metrics": [
            {**query._asdict(), **_measurement(found), "flaky": found.flaky_examples}
            for query, found in assessment.measured.queries.items()
        ],
        "slices": [
            {"slice": path, "value": value, "metric": name}
            | _measurement(found)
            | ({"interval": None} if found.observed < support else {})
            for path, values in assessment.measured.slices.items()
            for value, row in values.items()
            for name, found in row.items()
        ],
        "confusion": {
            name: [{"expected": truth, "predicted": said, "cases": n} for truth, said, n in counts]
            for name, counts in assessment.measured.breakdowns.items()
            if assessment.metric(name).family == Family.CLASSIFIER
        },
        "method_notes": [*method_notes(assessment)],
    }


def decision_document(assessment: Assessment) -> Document:
    decision, comparison = assessment.decision, assessment.comparison
    return (
        evidence_document(assessment)
        | (_comparison(comparison) if comparison else {})
        | {
            "release_action": decision.action if decision else None,
            "exit_code": assessment.exit_code,
            "decisions": [_ruling(ruling) for ruling in decision.rulings] if decision else [],
            "notes": assessment.notes,
            "borrowed": [each._asdict() for each in assessment.borrowed],
        }
    )


def case_document(detail: CaseDetail) -> Document:
    case, payload = detail.case, detail.execution.payload
    return {
        "scenario_id": case.id,
        "replicate": detail.replicate,
        **{name: value for name, value in case.scope().items() if name != "id"},
        "output": payload.output,
        "artifacts": payload.artifacts or {},
        **_stored(detail.execution),
        "judgments": {name: _judgment(stored) for name, stored in detail.judgments.items()},
    }


def verdict_fields(value: bool | float | None) -> Document:
    is_verdict = isinstance(value, bool)
    return {"passed": value if is_verdict else None, "score": None if is_verdict else value}


def _judgment(stored: Stored) -> Document:
    score = {} if stored.score is None else {"score": stored.score}
    items = {"items": found} if (found := items_of(stored)) else {}
    return verdict_fields(stored.cell.value) | score | items | _stored(stored)


def _stored(stored: Stored) -> Document:
    names = ("status", "latency_ms", "input_tokens", "output_tokens", "cost_usd")
    said = {"note": stored.payload.note or None, "detail": stored.payload.detail or None}
    return {name: getattr(stored.cell, name) for name in names} | said


def _spend(spend: Spend) -> Document:
    return asdict(spend) | {"cost_usd": spend.cost_usd if spend.priced else None}


def _measurement(found: Measurement) -> Document:
    estimate, lower, upper, method = found.interval
    return {
        "estimate": estimate,
        "interval": {"lower": lower, "upper": upper},
        "method": method,
        "cases": {"observed": found.observed, "missing": found.missing, "excluded": found.excluded},
    }


def _ruling(ruling: Ruling) -> Document:
    rule = ruling.rule
    return {
        "rule_id": rule.id,
        "metric": rule.metric,
        "kind": rule.kind,
        "state": ruling.state,
        "reasons": ruling.reasons,
        "action": ruling.action,
        **_measurement(ruling.measurement),
    }


def _comparison(comparison: Comparison) -> Document:
    return {
        "comparison_id": comparison.id,
        "baseline_run_id": comparison.baseline.id,
        "differences": [
            {
                **query._asdict(),
                **_measurement(each.measurement),
                "gained": each.up,
                "lost": each.down,
                "wavered": each.wavered,
                "unpaired": each.measurement.unpaired,
            }
            for query, each in comparison.paired.differences.items()
        ],
        "losses": {rule: each._asdict() for rule, each in comparison.paired.losses.items()},
        "changes": comparison.changes,
        "models": dict(zip(("candidate", "baseline"), comparison.paired.models, strict=True)),
        "left_out": comparison.paired.left_out,
        "not_compared": comparison.refused,
    }
