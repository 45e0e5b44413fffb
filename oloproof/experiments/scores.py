"""Each case's scores, from 0 to 100, in every dimension and criterion."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from oloproof.core.experiments import COST, JUDGED, OVERALL, SCORING_JUDGE
from oloproof.core.metrics import Metric
from oloproof.core.records import Case, Payload, Status
from oloproof.core.runs import Run
from oloproof.policy.observations import Observation, Records, Values, observations


class Scored(NamedTuple):
    """One case's scores under one variant.

    A failure of the system scores 0. A score is None only where its judge failed.
    """

    case: Case
    columns: dict[str, Values]  # Without those from which the case is excluded.
    answered: bool
    cost_usd: float | None
    tokens: float | None


Sheet = dict[str, Scored]
"""One run's cases, by id."""


def read_sheet(run: Run, records: Records, payload: Callable[[int], Payload]) -> Sheet:
    metrics = [metric for metric in run.metrics if metric.is_average]
    return {o.case.id: _scored(o, metrics, payload) for o in observations(run, records)}


def _scored(
    observation: Observation, metrics: Sequence[Metric], payload: Callable[[int], Payload]
) -> Scored:
    executions = observation.executions()
    answered = [cell for cell in executions if cell.status == Status.OK]
    columns: dict[str, Values] = {}
    for metric in metrics:
        if metric.name == SCORING_JUDGE:
            cells = observation.judgments(metric.name)
            found = [payload(c.result).artifacts or {} if c.result else {} for c in cells]
            columns |= {name: [scores.get(name) for scores in found] for name in JUDGED}
        elif (values := observation.values(metric)) is not None:
            columns[metric.name] = [None if v is None else _out_of_100(metric, v) for v in values]
    if len(answered) < len(executions):
        columns = {
            name: [
                v if cell.status == Status.OK else 0
                for v, cell in zip(values, executions, strict=True)
            ]
            for name, values in columns.items()
        }
    costs = [cell.cost_usd for cell in answered]
    tokens = [
        None
        if c.input_tokens is c.output_tokens is None
        else (c.input_tokens or 0) + (c.output_tokens or 0)
        for c in answered
    ]
    return Scored(
        observation.case._replace(input=None, expected=None),
        columns,
        bool(answered),
        _mean(costs),
        _mean(tokens),
    )


def _out_of_100(metric: Metric, value: float) -> float:
    share = (value - metric.low) / ((metric.high or 0) - metric.low)
    return 100 * (1 - share if metric.lower_is_better else share)


def _mean(values: Sequence[float | None]) -> float | None:
    return sum(filter(None, values)) / len(values) if values and None not in values else None


def weighed(sheets: Mapping[str, Sheet], weights: Mapping[str, float]) -> dict[str, Sheet]:
    """Add cost efficiency and the overall score to each sheet. Both depend on the other sheets."""
    done: dict[str, Sheet] = {name: {} for name in sheets}
    cases: dict[str, dict[str, Scored]] = {}
    for name, sheet in sheets.items():
        for case_id, scored in sheet.items():
            cases.setdefault(case_id, {})[name] = scored
    available = any(map(_thrift, cases.values()))
    for case_id, rivals in cases.items():
        unanswered = available and not any(scored.answered for scored in rivals.values())
        thrift = dict.fromkeys(rivals, 0.0) if unanswered else _thrift(rivals)
        for name, scored in rivals.items():
            columns = dict(scored.columns)
            quality = dict.fromkeys(JUDGED, 1.0) if set(JUDGED) <= columns.keys() else weights
            if thrift and (values := _weighted(columns, quality, keep_missing=True)):
                columns[COST] = [
                    None if value is None else value * thrift[name] for value in values
                ]
            if overall := _weighted(columns, weights, keep_missing=False):
                columns[OVERALL] = overall
            done[name][case_id] = scored._replace(columns=columns)
    return done


def _thrift(rivals: Mapping[str, Scored]) -> dict[str, float]:
    """The cheapest answer's cost over each one's. Tokens stand in where a price is unknown."""
    answered = {name: scored for name, scored in rivals.items() if scored.answered}
    for unit in ("cost_usd", "tokens"):
        spent = {name: getattr(scored, unit) for name, scored in answered.items()}
        if spent and None not in spent.values():
            least = min(spent.values())
            return dict.fromkeys(rivals, 0.0) | {
                n: least / s if s else 1.0 for n, s in spent.items()
            }
    return {}


def _weighted(
    columns: Mapping[str, Values], weights: Mapping[str, float], keep_missing: bool
) -> Values:
    """Over the weighted columns that the case has, whose weights are rescaled."""
    present = {name: weight for name, weight in weights.items() if name in columns}
    total = sum(present.values())
    return [
        None
        if keep_missing and None in scores
        else sum(
            (score or 0) * weight for score, weight in zip(scores, present.values(), strict=True)
        )
        / total
        for scores in zip(*(columns[name] for name in present), strict=True)
    ]


def average(sheet: Sheet, column: str) -> float | None:
    """A column's mean, or None if no case has a score.

    A missing score counts as 0, so that no variant gains by going unmeasured.
    """
    cases = [scored.columns[column] for scored in sheet.values() if column in scored.columns]
    if all(value is None for values in cases for value in values):
        return None
    return fmean(sum(filter(None, values)) / len(values) for values in cases)


def unscored_points(sheet: Sheet, weights: Mapping[str, float]) -> float:
    """How much higher the overall score would be, if every missing score were 100."""
    gaps: Iterator[dict[str, Values]] = (
        {name: [100.0 if v is None else 0.0 for v in values] for name, values in s.columns.items()}
        for s in sheet.values()
    )
    cases = [values for each in gaps if (values := _weighted(each, weights, keep_missing=False))]
    return fmean(fmean(value or 0 for value in values) for values in cases) if cases else 0
