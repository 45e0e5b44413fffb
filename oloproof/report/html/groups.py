"""The groups of cases that a reader can open: those behind a rule, a metric, a slice or a count.

A group is named by its kind and its value, which the page puts in its address. Groups of different
kinds combine.
"""

from collections import defaultdict
from typing import Any

from oloproof.core.classes import class_of, true_label
from oloproof.core.metrics import Family
from oloproof.policy.assessment import Assessment
from oloproof.policy.blame import Concern, blamed, lower_is_better
from oloproof.policy.class_tally import predictions
from oloproof.policy.measurement import Query
from oloproof.policy.metrics import OTHER_VALUES, slice_values
from oloproof.policy.observations import Records, observations
from oloproof.report.rows import query_name

Link = dict[str, str]
"""The groups that a click opens: a value for each kind."""

BEHIND = "behind"


def rule_link(rule_id: str) -> Link:
    return {BEHIND: f"rule {rule_id}"}


def metric_link(query: Query, change: bool = False) -> Link:
    return {BEHIND: f"{'change in' if change else 'metric'} {query_name(query)}"}


def slice_link(path: str, value: str) -> Link:
    return {f"metadata.{path.removeprefix('metadata.')}": value}


def confusion_link(metric: str, truth: str, said: str) -> Link:
    return {f"confusion of {metric}": f"{class_of(truth)} → {class_of(said)}"}


def groups_data(assessment: Assessment, records: Records, places: dict[str, int]) -> Any:
    """By kind and value, the places of a group's cases in the page's list."""
    groups: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    run, slices = assessment.run, assessment.measured.slices
    ranked: dict[Concern, list[int]] = {}
    for link, concern in _concerns(assessment):
        if concern not in ranked:
            found = sorted(
                (rank, places[each.case.id])
                for rank, each in blamed(records, assessment, concern)
                if each.case.id in places
            )
            ranked[concern] = [place for _, place in found]
        groups[BEHIND][link[BEHIND]] = ranked[concern]
    classifiers = [metric for metric in run.metrics if metric.family == Family.CLASSIFIER]
    for each in observations(run, records) if slices or classifiers else ():
        links = [
            slice_link(path, value if value in rows else OTHER_VALUES)
            for path, rows in slices.items()
            for value in slice_values(path, each.case)
        ]
        links += [
            confusion_link(metric.name, true_label(each.case, metric.truth) or "", said)
            for metric in classifiers
            for said in predictions(each, metric, records) or ()
            if said is not None
        ]
        for kind, value in {pair for link in links for pair in link.items()}:
            if each.case.id in places:
                groups[kind][value].append(places[each.case.id])
    return groups


def _concerns(assessment: Assessment) -> list[tuple[Link, Concern]]:
    decision, comparison = assessment.decision, assessment.comparison
    held_down = lower_is_better(assessment)
    rules = [ruling.rule for ruling in decision.rulings] if decision else []
    found = [(rule_link(r.id), Concern.of(r)) for r in rules if comparison or not r.kind.compares]
    found += [
        (metric_link(query), Concern(query, has_ceiling=query.metric in held_down))
        for query in assessment.measured.queries
    ]
    changes = comparison.paired.differences if comparison else {}
    return found + [(metric_link(query, change=True), Concern(query, True)) for query in changes]
