"""Intervals as the page draws them: a span, a dot and some marks on a track."""

from typing import Any

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.rules import RuleKind
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Ruling
from oloproof.report import figures, sentences
from oloproof.stats.interval import Interval

Data = dict[str, Any]

TONES = {"ALLOW": "good", "PASS": "good", "BLOCK": "bad", "FAIL": "bad"}


def rule_bar(assessment: Assessment, ruling: Ruling) -> Data:
    rule, interval = ruling.rule, ruling.measurement.interval
    metric, label = assessment.metric(rule.metric), f"{rule.id} ({rule.metric})"
    if rule.kind == RuleKind.OBSERVED_CHANGE:
        bar = _growth_bar(label, interval, rule.max_increase)
    elif rule.kind.compares:
        worse = -rule.margin if rule.direction == "min" else rule.margin
        margins = (
            [-rule.margin, rule.margin]
            if rule.kind == RuleKind.EQUIVALENCE
            else [*filter(None, [worse])]
        )
        bar = change_bar(label, metric, interval, margins, reach_of(assessment, rule.metric))
    else:
        limits = [
            (f"{word} {figures.threshold(metric, n)}", n)
            for word, n in (("min", rule.min), ("max", rule.max))
            if n is not None
        ]
        if rule.kind == RuleKind.OBSERVED_THRESHOLD:
            # Its bar spans only what missing cases could do.
            ends = (ruling.measurement.if_low.estimate, ruling.measurement.if_high.estimate)
            interval = interval._replace(
                lower=ends[0], upper=ends[1] if metric.high else interval.estimate
            )
        bar = level_bar(label, metric, interval, limits)
        if rule.kind == RuleKind.OBSERVED_THRESHOLD:
            bar["text"] = sentences.on_own_figure(assessment, ruling)
    if rule.kind in (RuleKind.OBSERVED_THRESHOLD, RuleKind.OBSERVED_CHANGE):
        has_width = bar["from"] != bar["to"]
        band = "the band is what missing cases could change" if has_width else "on this dataset"
        bar["text"] = f"{bar['text'].removesuffix('.')} · no interval; {band}"
    if rule.kind.counts:
        bar["text"] += f" · {sentences.on_count(assessment, ruling)}"
    return bar | {"state": ruling.state, "tone": TONES.get(ruling.state, "unsure")}


def reach_of(assessment: Assessment, name: str) -> float:
    """Changes in rates share one scale, so that their bars can be compared."""
    rates = {metric.name for metric in assessment.run.metrics if metric.kind == MetricKind.RATE}
    if assessment.comparison is None or name not in rates:
        return 0
    changes = assessment.comparison.paired.differences.items()
    ends = (end for q, d in changes if q.metric in rates for end in d.measurement.interval[1:3])
    return max(abs(end or 0) for end in ends)


def level_bar(
    label: str, metric: Metric, interval: Interval, marks: list[tuple[str, float]], reach: float = 0
) -> Data:
    """The track of a metric that has no highest value goes at least as far as `reach`."""
    seen = [
        reach,
        interval.estimate,
        interval.lower,
        interval.upper,
        *(value for _, value in marks),
    ]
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


def change_bar(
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
