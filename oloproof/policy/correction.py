"""`corrected: true`: the pass rate that people would give, from labels drawn from this run."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from oloproof.core.labels import Labels
from oloproof.policy.measurement import Measurement
from oloproof.policy.validation import Checked, check
from oloproof.stats.corrected import CORRECTED, Share, lower_corrected, upper_corrected
from oloproof.stats.interval import Interval, tail
from oloproof.stats.rates import lower_bound

_FOR_THE_UNJUDGED = 0.1  # The share of the chance of error that bounds how many were judged.


class Judged(NamedTuple):
    """The answers of one rule that the judge saw, and so that a draw could pick."""

    subject: str
    population: str  # The digest that a draw from these very answers and verdicts has.
    verdicts: Share
    cases: Container[str] | None  # Those that the rule's `where` chooses, if it has one.


def corrected(found: Measurement, judged: Judged, labels: Labels, confidence: float) -> Measurement:
    """Correct a judge's pass rate by people's labels.

    `found` is the judge's own pass rate. With no labels, the result has no estimate.
    """
    own = [draw for draw in labels.draws_of(judged.subject) if draw.population == judged.population]
    # People's verdict on an answer stands, whichever draw it was first given for.
    verdicts = labels.verdicts(labels.draws_of(judged.subject))
    begun = [draw for draw in own if any(row.content in verdicts for row in draw.rows)]
    drawn = {row.content: row for draw in begun for row in draw.rows}.values()
    rows = check((r for r in drawn if judged.cases is None or r.case in judged.cases), verdicts, 0)
    if not rows:
        unknown = Interval(None, 0.0, 1.0, CORRECTED)
        return found._replace(interval=unknown, if_low=unknown, if_high=unknown)
    level = tail(confidence) / 2 ** own.index(begun[-1])
    seen, total = judged.verdicts.total, found.observed + found.missing
    least_seen = 1.0
    if seen < total:  # No draw can speak for a case that the judge never saw, so it is the worst.
        least_seen = lower_bound(seen, total, 1 - 2 * level * _FOR_THE_UNJUDGED)
        level *= 1 - _FOR_THE_UNJUDGED
    worst, best = _shares(rows, in_doubt=False), _shares(rows, in_doubt=True)
    lower = lower_corrected(judged.verdicts, *worst, level)
    upper = upper_corrected(judged.verdicts, *best, level)
    estimate = _estimate(judged.verdicts, rows) * seen / found.observed
    interval = Interval(estimate, least_seen * lower, 1 - least_seen * (1 - upper), CORRECTED)
    if worst != best:  # These are now the bounds if every doubtful row went the other way.
        lower = lower_corrected(judged.verdicts, *best, level)
        upper = upper_corrected(judged.verdicts, *worst, level)
    labelled = sum(bool(each.people) for each in rows)
    return found._replace(
        interval=interval,
        if_low=interval._replace(upper=upper * seen / total),
        if_high=interval._replace(lower=1 - (1 - lower) * seen / total),
        labelled=labelled,
        blank=len(rows) - labelled,
    )


def _shares(rows: Sequence[Checked], in_doubt: bool) -> tuple[Share, Share]:
    """People's passes among the judge's passes, and among its fails.

    A row that is blank, or on which people differ, counts as `in_doubt`.
    """

    def share(verdict: bool) -> Share:
        said = [set(each.people) for each in rows if each.row.judge == verdict]
        return Share(sum(all(each) if len(each) == 1 else in_doubt for each in said), len(said))

    return share(True), share(False)


def _estimate(verdicts: Share, rows: Sequence[Checked]) -> float:
    """Where people settled no row with one of the judge's verdicts, that verdict stands."""
    of_passed, of_failed = _shares([r for r in rows if len(set(r.people)) == 1], in_doubt=False)
    rate = verdicts.passes / verdicts.total
    kept = of_passed.passes / of_passed.total if of_passed.total else 1
    overturned = of_failed.passes / of_failed.total if of_failed.total else 0
    return rate * kept + (1 - rate) * overturned
