"""`plan`: how many cases would decide each rule, and what they would take."""

from collections.abc import Iterator, Sequence
from typing import Any

from oloproof.core.metrics import MetricKind
from oloproof.core.rules import State
from oloproof.plan.estimate import Estimate
from oloproof.policy.assessment import Assessment
from oloproof.policy.needs import Need
from oloproof.policy.sizes import POWER, Sizing
from oloproof.report import figures
from oloproof.report.explanation import cost_words
from oloproof.report.screen import Screen
from oloproof.stats.sizing import MOST_CASES

Priced = Sequence[tuple[Sizing, Estimate | None]]

_FIGURES: dict[str, str] = {
    MetricKind.RATE: "rate",
    MetricKind.MEAN: "mean",
    MetricKind.QUANTILE: "spread",
}


def show_sizes(screen: Screen, assessment: Assessment, sizings: Priced) -> None:
    comparison = assessment.comparison
    screen.line(f"Plan for {comparison.id if comparison else assessment.run.id}", "bold")
    for sizing, cost in sizings:
        rule, found = sizing.ruling.rule, sizing.ruling.measurement
        if sizing.size is None or sizing.size.headline is None or cost is None:
            screen.line(f"{rule.id}: no size to give, since {sizing.why_not}.")
            continue
        total, unit = sizing.size.headline, _unit(sizing)
        figure = (
            "difference"
            if rule.kind.compares
            else _FIGURES.get(assessment.metric(rule.metric).kind, "figure")
        )
        failing = " as FAIL" if sizing.outcome == State.FAIL else ""
        screen.line(
            f"{rule.id}: about {total - found.units} more {unit} would decide it{failing}, "
            f"if the observed {figure} holds ({total} in total)"
        )
        for name, text in _rows(assessment, sizing, cost):
            screen.line(f"{name:<10} {text}", indent=2)


def _unit(sizing: Sizing) -> str:
    found = sizing.ruling.measurement
    return "groups" if found.units < found.observed + found.missing else "cases"


def _rows(assessment: Assessment, sizing: Sizing, cost: Estimate) -> Iterator[tuple[str, str]]:
    assert sizing.size is not None
    found, metric = sizing.ruling.measurement, assessment.metric(sizing.ruling.rule.metric)
    compares = sizing.ruling.rule.kind.compares
    if compares:
        yield (
            "observed",
            f"{figures.difference(metric, found.interval)} · {figures.cases(found, 'paired')}",
        )
    else:
        estimate = figures.value(metric, found.interval.estimate)
        yield (
            "observed",
            f"{estimate} {figures.bounds(metric, found.interval)} · {figures.cases(found)}",
        )
    powered = sizing.size.powered or f"over {MOST_CASES:,}"
    yield (
        "power",
        f"{powered} in total for {POWER:.0%} power; the first figure decides about half the time",
    )
    yield (
        "time",
        f"about {figures.duration(cost.seconds or 0)}, at concurrency "
        f"{assessment.run.concurrency[0]}",
    )
    yield (
        "tokens",
        f"about {cost.tokens:,}" if cost.tokens else "none reported by this run's providers",
    )
    if cost.tokens or cost.cost_usd is not None:
        yield "cost", cost_words(cost).removeprefix("cost ")
    assumptions = [
        f"new {_unit(sizing)} are independent and like these",
        "none goes missing",
        "the size is fixed before they run",
    ]
    if compares:
        assumptions.append("both sides run them")
    if not sizing.size.exact:
        assumptions.append("the observed values are assumed to repeat, so this is approximate")
    yield "assuming", "; ".join(assumptions)


def sizes_document(assessment: Assessment, sizings: Priced) -> dict[str, Any]:
    def entry(sizing: Sizing, cost: Estimate | None) -> dict[str, Any]:
        size, have = sizing.size, sizing.ruling.measurement.units
        return {
            "rule_id": sizing.ruling.rule.id,
            "state": sizing.ruling.state,
            "unit": _unit(sizing),
            "have": have,
            "more": size.headline - have if size and size.headline else None,
            "total": size.headline if size else None,
            "total_for_80_power": size.powered if size else None,
            "approximate": not size.exact if size else None,
            "would_be": sizing.outcome if size else None,
            "estimate": cost._asdict() if cost else None,
            "why_not": sizing.why_not or None,
        }

    comparison_id = assessment.comparison.id if assessment.comparison else None
    return {
        "run_id": assessment.run.id,
        "comparison_id": comparison_id,
        "rules": [entry(*s) for s in sizings],
    }


def show_needs(screen: Screen, needs: Sequence[Need]) -> None:
    for need in needs:
        screen.line(f"{need.rule.id}: {_need_words(need)}", "" if need.reachable else "yellow")


def _need_words(need: Need) -> str:
    rule, units = need.rule, need.units
    best = "an unchanged score" if rule.margin else "a perfect result"
    if not need.reachable:
        fix = (
            f"Even {best} needs {need.fewest_units}."
            if need.fewest_units
            else "No number of cases would pass it, so loosen the rule."
        )
        return (
            f"warning: with {units} cases it can never "
            f"pass{' on ' + best if rule.margin else ''}. {fix}"
        )
    if need.passes is not None:
        fewest, most = need.passes
        amount = (
            f"at least {fewest}"
            if most == units
            else f"at most {most}"
            if fewest == 0
            else f"{fewest} to {most}"
        )
        return f"needs {amount} of {units} cases to pass"
    if rule.kind.counts:
        verb = "be lost" if rule.kind.compares else "fail"
        return f"allows {rule.max_lost or rule.max_failures} of {units} cases to {verb}"
    if rule.kind.is_observed:
        return f"is decided on these {units} cases alone, however many there are"
    if need.fewest_units is None:
        rests_on = "people's labels" if rule.corrected else "how many are of each class"
        return f"has {units} cases; whether those are enough depends on {rests_on}"
    return f"can pass with {units} cases; {best} needs {need.fewest_units}"


def needs_document(needs: Sequence[Need]) -> dict[str, Any]:
    return {
        "rules": [
            {
                "rule_id": need.rule.id,
                "cases": need.units,
                "can_pass": need.reachable,
                "fewest_passes": need.passes[0] if need.passes and need.reachable else None,
                "most_passes": need.passes[1] if need.passes and need.reachable else None,
                "fewest_cases": need.fewest_units,
            }
            for need in needs
        ]
    }
