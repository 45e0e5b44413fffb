"""Numbers as text. An interval is rounded outward, so that it never claims more than it has."""

import math
from collections.abc import Callable

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.runs import Run, Spend
from oloproof.core.values import count
from oloproof.policy.measurement import Measurement
from oloproof.policy.pair_kinds import UNBOUNDED_GROWTH
from oloproof.stats.interval import Interval
from oloproof.stats.rates import CLOPPER_PEARSON

_UNITS = {"latency_ms": "{} ms", "cost_usd": "${}"}


def figure(
    metric: Metric, value: float, rounding: Callable[[float], float] = round, sign: str = ""
) -> str:
    """With no unit. A rate is in percent."""
    if metric.kind == MetricKind.RATE:
        value *= 100
    places = 1
    if metric.kind != MetricKind.RATE and (metric.low, metric.high) != (0, 100):
        places = (
            min(12, max(0, 2 - math.floor(math.log10(abs(value))))) if abs(value) > 1e-10 else 0
        )
    return f"{rounding(round(value * 10**places, 6)) / 10**places + 0.0:{sign}.{places}f}"


def value(metric: Metric, number: float | None, rounding: Callable[[float], float] = round) -> str:
    if number is None:
        return ""
    form = "{}%" if metric.kind == MetricKind.RATE else _UNITS.get(metric.source or "", "{}")
    return form.format(figure(metric, number, rounding))


def threshold(metric: Metric, number: float, *, difference: bool = False) -> str:
    """As the user wrote it, unrounded."""
    if metric.kind == MetricKind.RATE:
        return f"{number * 100:g}{' points' if difference else '%'}"
    return _UNITS.get(metric.source or "", "{}").format(f"{number:g}")


def bounds(metric: Metric, interval: Interval) -> str:
    ends = value(metric, interval.lower, math.floor), value(metric, interval.upper, math.ceil)
    return f"[{ends[0] or 'unbounded'}, {ends[1] or 'unbounded'}]"


def difference(metric: Metric, interval: Interval) -> str:
    if metric.source is not None:
        return growth(interval.estimate)
    lower = figure(metric, interval.lower or 0, math.floor, "+")
    upper = figure(metric, interval.upper or 0, math.ceil, "+")
    if interval.estimate is None:
        return f"no pairs [{lower}, {upper}]"
    unit = " points" if metric.kind == MetricKind.RATE else ""
    return f"{figure(metric, interval.estimate, round, '+')}{unit} [{lower}, {upper}]"


def growth(share: float | None) -> str:
    if share is None:
        return "an unknown amount"
    return "more than any share, from nothing" if share >= UNBOUNDED_GROWTH else f"{share:+.1%}"


def cases(found: Measurement, noun: str = "observed") -> str:
    passes = f"{found.passed} / " if found.interval.method == CLOPPER_PEARSON else ""
    return f"{passes}{found.observed} {noun} · {found.missing} missing · {found.excluded} excluded"


def percent(confidence: float) -> str:
    return f"{confidence * 100:g}%"


def dollars(amount: float) -> str:
    places = 2 if amount >= 1 or amount <= 0 else min(8, 2 - math.floor(math.log10(amount)))
    return f"${amount:,.{places}f}"


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{math.ceil(seconds * 1000)} ms"
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def usage(spend: Spend) -> str:
    """Tokens and cost, or nothing if none were reported."""
    parts = (
        [f"{spend.input_tokens:,} tokens in, {spend.output_tokens:,} out"] if spend.tokens else []
    )
    if spend.priced:
        unknown = (
            f" plus {count(spend.unpriced, 'call')} of unknown price" if spend.unpriced else ""
        )
        parts.append(dollars(spend.cost_usd) + unknown)
    elif spend.unpriced:
        parts.append("cost unknown")
    if spend.unlisted and parts:
        parts[-1] += f" (`pricing` lacks {', '.join(map(repr, spend.unlisted))})"
    return " · ".join(parts)


def status(run: Run) -> str:
    return f"{run.status}/{run.completeness}"
