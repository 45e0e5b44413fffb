"""The tables and lines of an assessment, as plain text that any view can lay out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.rules import State
from oloproof.core.values import count
from oloproof.policy.assessment import Assessment, Comparison
from oloproof.policy.blame import lower_is_better
from oloproof.policy.decision import Ruling
from oloproof.policy.measurement import Measurement, Query
from oloproof.policy.metrics import own_metrics
from oloproof.report import figures
from oloproof.report.screen import clipped, one_line
from oloproof.report.sentences import listed


class Grid(NamedTuple):
    """A table of plain text."""

    headers: list[str]
    rows: list[list[str]]


def query_name(query: Query) -> str:
    return query.metric + (f" where {' '.join((query.where or '').split())}" if query.where else "")


def metrics_grid(assessment: Assessment) -> Grid:
    rows = []
    for query, found in assessment.measured.queries.items():
        metric, interval = assessment.metric(query.metric), found.interval
        estimate = figures.value(metric, interval.estimate)
        rows.append(
            [query_name(query), estimate, figures.bounds(metric, interval), figures.cases(found)]
        )
    rows += corrected_rows(assessment)
    return Grid(
        ["Metric", "Value", f"{figures.percent(assessment.confidence)} interval", "Cases"], rows
    )


def corrected_rows(assessment: Assessment) -> Iterator[list[str]]:
    for ruling in assessment.decision.rulings if assessment.decision else ():
        rule, found = ruling.rule, ruling.measurement
        if rule.corrected and found.labelled:
            metric, name = (
                assessment.metric(rule.metric),
                query_name(Query(rule.metric, rule.where)),
            )
            estimate = figures.value(metric, found.interval.estimate)
            basis = (
                f"{count(found.labelled, 'label')} · {found.blank} blank · {found.missing} missing"
            )
            yield [f"{name}, corrected", estimate, figures.bounds(metric, found.interval), basis]


def rules_grid(rulings: list[Ruling]) -> Grid:
    rows = [[r.rule.id, r.rule.metric, r.state, ", ".join(r.reasons)] for r in rulings]
    return Grid(["Rule", "Metric", "State", "Reason"], rows)


def slice_grids(assessment: Assessment) -> Iterator[Grid]:
    metrics = own_metrics(assessment.run)
    for path in assessment.measured.slices if metrics else ():
        rows = [
            [slice_name(value), *(slice_cell(assessment, m, row[m.name]) for m in metrics)]
            for value, row in worst_slices_first(assessment, path)
        ]
        yield Grid([path, *(metric.name for metric in metrics)], rows)


def worst_slices_first(
    assessment: Assessment, path: str
) -> list[tuple[str, dict[str, Measurement]]]:
    """They are ordered by the metric of a rule that did not pass, or else by the first metric."""
    rulings = assessment.decision.rulings if assessment.decision else ()
    blocked = {ruling.rule.metric for ruling in rulings if ruling.state != State.PASS}
    name = max((metric.name for metric in own_metrics(assessment.run)), key=blocked.__contains__)
    is_flipped = name in lower_is_better(assessment) or assessment.metric(name).source is not None

    def rank(found: Measurement) -> float:
        """Missing cases count at their worst. A slice whose cases are all excluded comes last."""
        at_worst = (found.if_high if is_flipped else found.if_low).estimate
        if at_worst is None or not found.observed:
            return -math.inf if found.missing else math.inf
        return -at_worst if is_flipped else at_worst

    rows = assessment.measured.slices[path].items()
    return sorted(rows, key=lambda item: (rank(item[1][name]), item[0]))


def slice_name(value: str) -> str:
    return clipped(one_line(value), 60)


def slice_cell(assessment: Assessment, metric: Metric, found: Measurement) -> str:
    has_support = found.observed >= assessment.run.min_slice_support
    bounds = figures.bounds(metric, found.interval) if has_support else ""
    words = (figures.value(metric, found.interval.estimate), bounds, f"n={found.observed}")
    text = " ".join(filter(None, words))
    return f"{text}, {found.missing} missing" if found.missing else text


def slice_note(assessment: Assessment) -> str:
    support = assessment.run.min_slice_support
    return f"No rule is decided by slices. A slice with under {support} cases has no interval."


def difference_lines(
    assessment: Assessment, comparison: Comparison
) -> Iterator[tuple[str, list[str]]]:
    """Each metric's line, and the lines that go under it."""
    for query, difference in comparison.paired.differences.items():
        metric, found = assessment.metric(query.metric), difference.measurement
        change = figures.difference(metric, found.interval)
        line = f"{query_name(query)}: {change} · {figures.cases(found, 'paired')}"
        if metric.source is not None:
            yield line, [f"the {metric.kind} of these pairs, with no interval"]
            continue
        words = ("gained", "lost")
        if metric.kind == MetricKind.PREFERENCE:
            words = ("better", "worse")
        elif metric.kind != MetricKind.RATE and not metric.counts_classes:
            words = ("higher", "lower")
        moves = dict(zip(words, (difference.up, difference.down), strict=True))
        counts = ", ".join(f"{len(ids)} {word}" for word, ids in moves.items())
        if difference.wavered:
            counts += f", {len(difference.wavered)} moved too little to count"
        under = [f"{counts} · {figures.percent(comparison.confidence)} by {found.interval.method}"]
        under += [f"{word}: {listed(ids)}" for word, ids in reversed(moves.items()) if ids]
        yield line, under


def comparison_notes(comparison: Comparison) -> Iterator[str]:
    if left_out := comparison.paired.left_out:
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in left_out.items())
        yield f"{count(sum(left_out.values()), 'case')} left out of the pairs: {reasons}."
    now, before = comparison.paired.models
    if now and before and now != before:
        names = (one_line(listed(each)) for each in (before, now))
        yield "The replies name different models: {} in the baseline, and {} now.".format(*names)
    for rule, losses in comparison.paired.losses.items():
        if losses.flaky:
            yield (
                f"{rule}: more samples did not confirm the loss of "
                f"{count(len(losses.flaky), 'flaky case')}: {listed(losses.flaky)}"
            )
    for name, reason in comparison.refused.items():
        yield f"{name} is not compared: {reason}"


def changes_lines(comparison: Comparison) -> list[str]:
    """One line, or none where no difference is known."""
    return [f"Since the baseline: {listed(comparison.changes)}."] if comparison.changes else []


def baseline_name(comparison: Comparison) -> str:
    run = comparison.baseline
    return (
        f"{run.id} ({run.baseline_ref}) at {(run.commit or '')[:7]}" if run.baseline_ref else run.id
    )


def gate_line(assessment: Assessment) -> str:
    decision = assessment.decision
    if assessment.undecidable:
        return "Not decided: its policy can no longer be applied."
    if decision is None:
        return f"No policy, so nothing was decided (exit {assessment.exit_code})."
    return f"Gate: {decision.action} (exit {decision.exit_code})"
