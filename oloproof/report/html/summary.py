"""What the page shows above its cases, for an assessment or an experiment."""

from typing import Any

from oloproof.core.rules import State
from oloproof.core.runs import Run
from oloproof.core.values import count
from oloproof.experiments.ranking import Ranking
from oloproof.policy.assessment import Assessment
from oloproof.policy.measurement import Query
from oloproof.report import borrowing, figures, rows, sentences
from oloproof.report import ranking as ranked
from oloproof.report.html.bars import TONES, change_bar, level_bar, reach_of, rule_bar
from oloproof.report.html.groups import metric_link, rule_link
from oloproof.report.html.tables import assessment_tables, ranking_table
from oloproof.report.method_notes import method_notes

Data = dict[str, Any]


def of_assessment(assessment: Assessment) -> Data:
    run, decision, comparison = assessment.run, assessment.decision, assessment.comparison
    rulings = decision.rulings if decision else ()
    reasons: list[Any] = [
        {"text": r.rule.id, "link": rule_link(r.rule.id), "why": sentences.why(assessment, r)}
        for r in rulings
        if r.state != State.PASS
    ]
    if assessment.borrowed:
        reasons.append(borrowing.in_one_line(assessment.borrowed))
        rulings = tuple(ruling for ruling in rulings if not ruling.rule.kind.compares)
    bars = [rule_bar(assessment, r) | {"link": rule_link(r.rule.id)} for r in rulings]
    ruled = {Query(ruling.rule.metric, ruling.rule.where) for ruling in rulings}
    notes = [*method_notes(assessment), *run.warnings]
    if comparison is None:
        unruled = {q: found for q, found in assessment.measured.queries.items() if q not in ruled}
        bars += [
            level_bar(q.metric, assessment.metric(q.metric), m.interval, [])
            | {"link": metric_link(q)}
            for q, m in unruled.items()
        ]
    else:
        changes = {
            q: d.measurement for q, d in comparison.paired.differences.items() if q not in ruled
        }
        bars += [
            change_bar(
                q.metric,
                assessment.metric(q.metric),
                m.interval,
                [],
                reach_of(assessment, q.metric),
            )
            | {"link": metric_link(q, change=True)}
            for q, m in changes.items()
        ]
        notes += [
            f"{line} · {under[0]}" for line, under in rows.difference_lines(assessment, comparison)
        ]
        notes += rows.comparison_notes(comparison)
    notes += [
        *map(sentences.error_line, run.errors),
        sentences.cache_line(run),
        *sentences.spend_lines(run),
    ]
    if comparison is not None and not assessment.borrowed:
        reasons += rows.changes_lines(comparison)
    against = [f"{run.id} against {rows.baseline_name(comparison)}"] if comparison else []
    return _about(run, comparison.id if comparison else run.id, *against) | {
        "headline": rows.gate_line(assessment),
        "tone": TONES.get(decision.action, "unsure") if decision else "unsure",
        "reasons": [
            *(reasons if run.is_decidable else [sentences.unfinished(run)]),
            *assessment.notes,
        ],
        "barsTitle": f"{figures.percent((comparison or assessment).confidence)} intervals",
        "bars": bars,
        "tables": [*assessment_tables(assessment)],
        "notes": notes,
    }


def of_ranking(ranking: Ranking) -> Data:
    experiment, entries = ranking.experiment, ranking.entries if ranking.finished else []
    changes = {entry.variant: entry.against_baseline for entry in entries if entry.against_baseline}
    alerted = {alert.variant for alert in experiment.alerts}
    reach = max((abs(end or 0) for change in changes.values() for end in change[1:3]), default=1)
    bars = [
        change_bar(name, ranked.SCORE, change, [], reach)
        | {"link": {"side": name, "show": "regressed"}}
        | ({"state": "ALERT", "tone": "bad"} if name in alerted else {})
        for name, change in changes.items()
    ]
    return _about(ranking.entries[0].run, experiment.id, count(len(ranking.entries), "variant")) | {
        "headline": ranked.headline(ranking),
        "tone": "plain" if ranking.finished and ranking.scored else "bad",
        "alerts": ["bad" if ranking.exit_code else "good", ranked.alerts_line(ranking)],
        "reasons": [ranked.alert_line(alert, experiment.baseline) for alert in experiment.alerts],
        "barsTitle": f"Overall score against {experiment.baseline}, with 95% intervals",
        "bars": bars,
        "plot": _plot(ranking) if entries and ranking.scored else None,
        "tables": [ranking_table(ranking)] if entries else [],
        "notes": [*ranked.ranking_notes(ranking)],
    }


def _about(run: Run, name: str, *more: str) -> Data:
    facts = [name, *more, count(run.cases, "case"), run.started_at[:16].replace("T", " ") + " UTC"]
    return {"project": run.project, "facts": facts, "plot": None}


def _plot(ranking: Ranking) -> Data | None:
    """Quality leaves cost out, or the plot would count it twice."""
    entries = ranking.entries
    axes: dict[str, list[float | None]] = {
        "Cost, US$": [entry.figure("cost") for entry in entries],
        "Tokens": [entry.spend.tokens or None for entry in entries],
        "Median latency, ms (no cost was reported)": [entry.latency_ms for entry in entries],
    }
    for title, values in axes.items():
        if None not in values:
            points = [[e.variant, x, e.quality] for e, x in zip(entries, values, strict=True)]
            return {"x": title, "y": "Quality, without cost", "points": points}
    return None
