"""The page's list of cases.

Every case has a row, with the few facts that the filters read, so that a filter's count agrees with
the tables. The texts are added for as many cases as fit, and those that went wrong come first.
"""

from itertools import islice
from statistics import fmean
from typing import Any

from oloproof.core.details import went_wrong
from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Status
from oloproof.policy.observations import Observation
from oloproof.report.html.answers import Answers
from oloproof.report.html.sides import Sides
from oloproof.report.html.texts import Texts

MOST_CHARACTERS = 25_000_000
MOST_CASES = 200_000
_MARKUP = 60  # About what a verdict or an answer takes beyond its texts.
_SCORES = (MetricKind.MEAN, MetricKind.PREFERENCE)


def cases_data(sides: Sides, record: str) -> dict[str, Any]:
    """A row is an id, each side's facts and, if they fit, the texts."""
    texts = Texts()
    answers, markup, with_texts = Answers(sides, texts), 0, 0
    scores = {
        side: [m for m in run.metrics if m.is_criterion and m.kind in _SCORES]
        for side, run in sides.runs.items()
    }
    rows: list[list[Any]] = []
    for found in islice(sides.ranked(), MOST_CASES):
        regressed = sides.regressed(found)
        facts = [
            _facts(found[side], regressed.get(side), scores[side]) if side in found else None
            for side in sides.runs
        ]
        rows.append([sides.newest(found).case.id, facts])
        if texts.size + markup < MOST_CHARACTERS:
            rows[-1].append(answers.of(sides.side_by_side(found)))
            markup += _MARKUP * sum(1 + len(each.chunk.judgments) for each in found.values())
            with_texts += 1
    return {
        "sides": [*sides.runs],
        "tested": sides.tested,
        "baseline": sides.baseline,
        "record": record,
        "scores": {
            m.name: m.name in sides.lower_is_better for side in sides.tested for m in scores[side]
        },
        "cases": rows,
        "texts": [*texts.shared],
        "leftOut": _left_out(sides.total, len(rows), with_texts),
    }


def _facts(found: Observation, regressed: list[str] | None, scores: list[Metric]) -> dict[str, Any]:
    executions = found.executions()
    crashed = any(map(went_wrong, executions))
    failing = [n for n in found.chunk.judgments if any(map(went_wrong, found.judgments(n)))]
    values = {metric.name: found.values(metric) for metric in scores}
    facts = {
        "crashed": crashed,
        "failing": failing,
        "regressed": regressed,
        "unbuilt": any(cell.status == Status.NOT_BUILT for cell in executions),
        "scores": {
            name: None if None in each else round(fmean(v or 0 for v in each), 6)
            for name, each in values.items()
            if each is not None
        },
    }
    return {name: fact for name, fact in facts.items() if fact}


def _left_out(total: int, listed: int, with_texts: int) -> str:
    if with_texts == total:
        return ""
    lists = f"It lists and filters the first {listed:,}. " if listed < total else ""
    return (
        f"To keep the page small, it has the texts of {with_texts:,} of {total:,} cases: the "
        f"regressions first, then the failures, then the rest. {lists}Search finds the others only "
        "by id, and `oloproof inspect` has them all."
    )
