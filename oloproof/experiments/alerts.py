"""Which drops against the baseline are real."""

from collections.abc import Collection, Mapping, Sequence

from oloproof.core.experiments import Alert
from oloproof.core.metrics import Metric, MetricKind
from oloproof.experiments.scores import Sheet, weighed
from oloproof.policy.alignment import align, is_pair
from oloproof.policy.observations import Values
from oloproof.policy.pair_tally import PairTally
from oloproof.stats.interval import tail

CONFIDENCE = 0.95


def paired_scores(now: Sheet, before: Sheet, column: str, verdicts: bool) -> PairTally:
    """Tally one column's differences, in shares of 1, between two sheets with the same keys.

    `verdicts` says that the column holds only passes and failures.
    """
    tally = PairTally(Metric(column, MetricKind.RATE if verdicts else MetricKind.MEAN))

    def shares(values: Values | None) -> Values | None:
        return None if values is None else [None if v is None else v / 100 for v in values]

    for case_id, scored in now.items():
        earlier = before[case_id].columns.get(column) if case_id in before else None
        tally.add(scored.case, shares(scored.columns.get(column)), shares(earlier), "")
    return tally


def partners(now: Sheet, before: Sheet) -> Sheet:
    """The cases of `before` that pair with one of `now`, each under its partner's id."""
    rows = align([now.values(), before.values()])
    return {new.case.id: old for new, old in rows if new and old and is_pair(new, old)}


def face_to_face(now: Sheet, before: Sheet, weights: Mapping[str, float]) -> tuple[Sheet, Sheet]:
    """Their shared cases, weighed alone, so that no third variant moves their cost efficiency."""
    earlier = partners(now, before)
    both = weighed({"now": {name: now[name] for name in earlier}, "before": earlier}, weights)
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
    """Holm's correction: the tests that stay significant, with their adjusted p-values."""
    standing, adjusted = [], 0.0
    for rank, test in enumerate(sorted(tests, key=lambda test: test.p_value)):
        adjusted = max(adjusted, (len(tests) - rank) * test.p_value)
        if adjusted > level:
            break
        standing.append(test._replace(p_value=adjusted))
    return standing
