"""What the page shows above its cases, for an assessment or an experiment."""

from typing import Any

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.rules import RuleKind, State
from oloproof.core.runs import Run
from oloproof.core.values import count
from oloproof.experiments.ranking import Ranking
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Ruling
from oloproof.policy.measurement import Query
from oloproof.report import borrowing, figures, rows, sentences
from oloproof.report import ranking as ranked
from oloproof.report.confusion import confusion_grids
from oloproof.report.method_notes import method_notes
from oloproof.stats.interval import Interval

Data = dict[str, Any]

_MOST_CLASSES = 20
_TONES = {"ALLOW": "good", "PASS": "good", "BLOCK": "bad", "FAIL": "bad"}


def of_assessment(assessment: Assessment) -> Data:
    run, decision, comparison = assessment.run, assessment.decision, assessment.comparison
    rulings = decision.rulings if decision else ()
    reasons = [
        f"{r.rule.id}: {sentences.why(assessment, r)}" for r in rulings if r.state != State.PASS
    ]
    if assessment.borrowed:
        reasons.append(borrowing.in_one_line(assessment.borrowed))
        rulings = tuple(ruling for ruling in rulings if not ruling.rule.kind.compares)
    bars = [_rule_bar(assessment, ruling) for ruling in rulings]
    ruled = {Query(ruling.rule.metric, ruling.rule.where) for ruling in rulings}
    notes = [*method_notes(assessment), *run.warnings]
    if comparison is None:
        unruled = {q: found for q, found in assessment.measured.queries.items() if q not in ruled}
        bars += [
            _level_bar(q.metric, assessment.metric(q.metric), m.interval, [])
            for q, m in unruled.items()
        ]
    else:
        changes = {
            q: d.measurement for q, d in comparison.paired.differences.items() if q not in ruled
        }
        bars += [
            _change_bar(
                q.metric, assessment.metric(q.metric), m.interval, [], _reach(assessment, q.metric)
            )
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
    tables = [
        _table("Candidate's metrics" if comparison else "Metrics", rows.metrics_grid(assessment))
    ]
    if comparison is not None and not assessment.borrowed:
        before = Assessment(comparison.baseline, comparison.measured, comparison.confidence)
        tables.append(_table("Baseline's metrics", rows.metrics_grid(before)))
        reasons += rows.changes_lines(comparison)
    tables += [_table(*each) for each in confusion_grids(assessment, _MOST_CLASSES)]
    tables += [_table(f"By {grid.headers[0]}", grid) for grid in rows.slice_grids(assessment)]
    against = [f"{run.id} against {rows.baseline_name(comparison)}"] if comparison else []
    return _about(run, comparison.id if comparison else run.id, *against) | {
        "headline": rows.gate_line(assessment),
        "tone": _TONES.get(decision.action, "unsure") if decision else "unsure",
        "reasons": [
            *(reasons if run.is_decidable else [sentences.unfinished(run)]),
            *assessment.notes,
        ],
        "barsTitle": f"{figures.percent((comparison or assessment).confidence)} intervals",
        "bars": bars,
        "tables": tables,
        "notes": notes,
    }


def of_ranking(ranking: Ranking) -> Data:
    experiment, entries = ranking.experiment, ranking.entries * ranking.finished
    changes = {entry.variant: entry.against_baseline for entry in entries if entry.against_baseline}
    alerted = {alert.variant for alert in experiment.alerts}
    reach = max((abs(end or 0) for change in changes.values() for end in change[1:3]), default=1)
    bars = [
        _change_bar(name, ranked.SCORE, change, [], reach)
        | ({"state": "ALERT", "tone": "bad"} if name in alerted else {})
        for name, change in changes.items()
    ]
    table = _table("Ranking", ranked.ranking_grid(ranking)) | {"opens": 1}
    return _about(ranking.entries[0].run, experiment.id, count(len(ranking.entries), "variant")) | {
        "headline": ranked.headline(ranking),
        "tone": "plain" if ranking.finished else "bad",
        "alerts": ["bad" if ranking.exit_code else "good", ranked.alerts_line(ranking)],
        "reasons": [ranked.alert_line(alert, experiment.baseline) for alert in experiment.alerts],
        "barsTitle": f"Overall score against {experiment.baseline}, with 95% intervals",
        "bars": bars,
        "plot": _plot(ranking) if entries else None,
        "tables": [table] if entries else [],
        "notes": [*ranked.ranking_notes(ranking)],
    }


def _about(run: Run, name: str, *more: str) -> Data:
    facts = [name, *more, count(run.cases, "case"), run.started_at[:16].replace("T", " ") + " UTC"]
    return {"project": run.project, "facts": facts, "plot": None}


def _table(title: str, grid: rows.Grid) -> Data:
    return {"title": title, "headers": grid.headers, "rows": grid.rows}


def _rule_bar(assessment: Assessment, ruling: Ruling) -> Data:
    rule, interval = ruling.rule, ruling.measurement.interval
    metric, label = assessment.metric(rule.metric), f"{rule.id} ({rule.metric})"
    if rule.kind == RuleKind.OBSERVED_CHANGE:
        bar = _growth_bar(label, interval, rule.max_increase)
    elif rule.kind.compares:
        worse = -rule.margin if rule.direction == "min" else rule.margin
        margins = (
            [-rule.margin, rule.margin]
            if rule.kind == RuleKind.EQUIVALENCE
            else [worse] * bool(worse)
        )
        bar = _change_bar(label, metric, interval, margins, _reach(assessment, rule.metric))
    else:
        limits = [
            (f"{word} {figures.threshold(metric, n)}", n)
            for word, n in (("min", rule.min), ("max", rule.max))
            if n is not None
        ]
        if (
            rule.kind == RuleKind.OBSERVED_THRESHOLD
        ):  # Its bar spans only what missing cases could do.
            ends = (ruling.measurement.if_low.estimate, ruling.measurement.if_high.estimate)
            interval = interval._replace(
                lower=ends[0], upper=ends[1] if metric.high else interval.estimate
            )
        bar = _level_bar(label, metric, interval, limits)
        if rule.kind == RuleKind.OBSERVED_THRESHOLD:
            bar["text"] = sentences.on_own_figure(assessment, ruling)
    if rule.kind.counts:
        bar["text"] += f" · {sentences.on_count(assessment, ruling)}"
    return bar | {"state": ruling.state, "tone": _TONES.get(ruling.state, "unsure")}


def _reach(assessment: Assessment, name: str) -> float:
    """Changes in rates share one scale, so that their bars can be compared."""
    rates = {metric.name for metric in assessment.run.metrics if metric.kind == MetricKind.RATE}
    if assessment.comparison is None or name not in rates:
        return 0
    changes = assessment.comparison.paired.differences.items()
    ends = (end for q, d in changes if q.metric in rates for end in d.measurement.interval[1:3])
    return max(abs(end or 0) for end in ends)


def _level_bar(
    label: str, metric: Metric, interval: Interval, marks: list[tuple[str, float]]
) -> Data:
    seen = [interval.estimate, interval.lower, interval.upper, *(value for _, value in marks)]
    top = 1.25 * max(filter(None, seen), default=1) if metric.high is None else metric.high
    text = f"{figures.value(metric, interval.estimate)} {figures.bounds(metric, interval)}".strip()
    return _bar(label, text, interval, (metric.low, top), marks)


def _growth_bar(label: str, interval: Interval, limit: float) -> Data:
    reach = 1.15 * max(limit, min(abs(interval.estimate or 0), 10), 0.01)
    estimate, lower, upper = (
        None if n is None else max(-reach, min(n, reach)) for n in interval[:3]
    )
    marks = [("0", 0), (f"max {figures.growth(limit)}", limit)] if limit else [("no change", 0.0)]
    shown = Interval(estimate, lower, upper, interval.method)
    return _bar(label, figures.growth(interval.estimate), shown, (-reach, reach), marks)


def _change_bar(
    label: str, metric: Metric, interval: Interval, margins: list[float], reach: float = 0
) -> Data:
    reach = 1.15 * max(
        reach, abs(interval.lower or 0), abs(interval.upper or 0), *map(abs, margins), 1e-9
    )
    marks = [(f"margin {figures.threshold(metric, m, difference=True)}", m) for m in margins]
    return _bar(
        label,
        figures.difference(metric, interval),
        interval,
        (-reach, reach),
        [("0" if margins else "no change", 0), *marks],
    )


def _bar(
    label: str,
    text: str,
    interval: Interval,
    scale: tuple[float, float],
    marks: list[tuple[str, float]],
) -> Data:
    """Positions are in percent of the track."""

    def place(value: float) -> float:
        return round(100 * (value - scale[0]) / (scale[1] - scale[0]), 2)

    estimate, lower, upper, _ = interval
    return {
        "label": label,
        "text": text,
        "from": 0 if lower is None else place(lower),
        "to": 100 if upper is None else place(upper),
        "at": None if estimate is None else place(estimate),
        "marks": [[name, place(value)] for name, value in marks],
        "state": "",
        "tone": "plain",
    }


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
