"""Which drops against the baseline are real."""

from collections.abc import Collection, Mapping, Sequence

from oloproof.core.experiments import Alert
from oloproof.core.runs import Metric, MetricKind
from oloproof.experiments.scores import Sheet, weighed
from oloproof.policy.observations import Values
from oloproof.policy.pairing import PairTally
from oloproof.stats.interval import tail

CONFIDENCE = 0.95


def paired_scores(now: Sheet, before: Sheet, column: str, verdicts: bool) -> PairTally:
    """In shares of 1. `verdicts` says that the column holds only passes and failures."""
    tally = PairTally(Metric(column, MetricKind.RATE if verdicts else MetricKind.MEAN))

    def shares(values: Values | None) -> Values | None:
        return None if values is None else [None if v is None else v / 100 for v in values]

    for case_id, scored in shared(now, before).items():
        earlier = before[case_id].columns.get(column)
        tally.add(scored.case, shares(scored.columns.get(column)), shares(earlier), False)
    return tally


def shared(sheet: Sheet, other: Sheet) -> Sheet:
    """The cases whose id, input and `expected` agree."""
    return {
        case_id: scored
        for case_id, scored in sheet.items()
        if case_id in other and scored.case.question == other[case_id].case.question
    }


def face_to_face(now: Sheet, before: Sheet, weights: Mapping[str, float]) -> tuple[Sheet, Sheet]:
    """Their shared cases, weighed alone, so that no third variant moves their cost efficiency."""
    both = weighed({"now": shared(now, before), "before": shared(before, now)}, weights)
    return both["now"], both["before"]


def find_alerts(
    sheets: Mapping[str, Sheet],
    baseline: Sheet,
    columns: Sequence[str],
    verdicts: Collection[str],
    weights: Mapping[str, float],
    min_drop: float,
) -> list[Alert]:
    tests = []
    for name, sheet in sheets.items():
        now, before = face_to_face(sheet, baseline, weights)
        for column in columns:
            tally = paired_scores(now, before, column, column in verdicts)
            if (change := tally.estimate()) is not None:
                tests.append(
                    Alert(name, column, -100 * change, tally.chance_of_drop_at_most(min_drop / 100))
                )
    return holm(tests, tail(CONFIDENCE))


def holm(tests: Sequence[Alert], level: float) -> list[Alert]:
    """Those that stand once the number of tests is allowed for, with their adjusted p-values."""
    standing, adjusted = [], 0.0
    for rank, test in enumerate(sorted(tests, key=lambda test: test.p_value)):
        adjusted = max(adjusted, (len(tests) - rank) * test.p_value)
        if adjusted > level:
            break
        standing.append(test._replace(p_value=adjusted))
    return standing
