"""What a reader must know to read a run's metrics rightly."""

from collections import Counter
from collections.abc import Iterator

from oloproof.core.classes import class_of
from oloproof.core.metrics import Family, Metric
from oloproof.core.runs import SYSTEM, Spend
from oloproof.core.values import count
from oloproof.core.verdicts import FIRST, SECOND, TIE
from oloproof.policy.assessment import Assessment
from oloproof.policy.breakdowns import Breakdown
from oloproof.policy.measurement import Measurement, Query
from oloproof.policy.metrics import own_metrics
from oloproof.report.sentences import listed
from oloproof.stats.rates import CLOPPER_PEARSON, lower_bound


def method_notes(assessment: Assessment) -> Iterator[str]:
    run, breakdowns = assessment.run, assessment.measured.breakdowns
    measured = {m: assessment.measured.queries[Query(m.name)] for m in own_metrics(run)}
    if run.replicates > 1:
        yield f"Each case ran {run.replicates} times, and its replicates count as one unit."
    for metric, found in measured.items():
        notes = _on_metric(metric, found, breakdowns.get(metric.name, []))
        yield from (f"{metric.name}: {note}" for note in notes)
    for metric in (metric for metric in run.metrics if metric.family == Family.PAIRWISE):
        if run.baseline is None and run.baseline_ref is None:
            yield f"{metric.name}: it compares two runs, so it is judged only with --baseline."
        elif breakdowns[metric.name]:
            yield f"{metric.name}: {_on_orders(breakdowns[metric.name])}"
    rankings = [found for metric, found in measured.items() if metric.family == Family.RETRIEVAL]
    if {found.interval.estimate for found in rankings} - {None} == {0}:
        yield (
            "Warning: no retrieved id matched a relevant one in the whole run. Check that both "
            "name documents in the same way; `oloproof inspect --criterion` shows them."
        )
    cached = run.saved.get(SYSTEM, Spend()).targets
    if cached and any(metric.source == "latency_ms" for metric in run.metrics):
        yield f"The latency of {count(cached, 'cached case')} is the original measurement."


def _on_metric(metric: Metric, found: Measurement, breakdown: Breakdown) -> Iterator[str]:
    is_pooled = found.units < found.observed + found.missing
    if is_pooled and found.interval.method != CLOPPER_PEARSON:
        yield f"its interval rests on {count(found.units, 'independent group')} of cases."
    if found.flaky:
        named = listed(found.flaky_examples, found.flaky)
        yield f"{count(found.flaky, 'flaky case')}, whose replicates disagree: {named}"
    if metric.family == Family.FAITHFULNESS and breakdown:
        yield f"{count(breakdown[0][2], 'answer')} made no claim, and so passed."
    truths = sorted({truth for truth, _, _ in breakdown}) if metric.positive else []
    if truths and metric.positive not in map(class_of, truths):
        yield f"no case is of the `positive` class. The dataset's labels are {listed(truths)}."


def _on_orders(breakdown: Breakdown) -> str:
    """A judge that prefers one place in both orders has preferred a different answer each time."""
    counts = Counter({(one, other): number for one, other, number in breakdown})
    steady = counts[FIRST, SECOND] + counts[SECOND, FIRST] + counts[TIE, TIE]
    leanings = {
        place: counts[place, place] + counts[place, TIE] + counts[TIE, place]
        for place in (FIRST, SECOND)
    }
    unsteady = counts.total() - steady
    words = f"its two orders disagreed on {unsteady:,} of {count(counts.total(), 'pair')}."
    for place, number in leanings.items():
        if lower_bound(number, unsteady, 0.95) > 0.5 or number == counts.total():
            words += (
                f" The judge is biased: in {number:,} of those it favoured whichever answer it was "
                f"shown {place}. That pulls the net preference towards 0, and can hide a loss."
            )
    return words
