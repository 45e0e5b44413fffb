"""What evaluators keep beside a verdict for reports to count, and how a score becomes a verdict."""

from typing import NamedTuple

CLAIMS = "claims"
"""The artifact with the number of claims that a faithfulness judge found."""

ORDERS = "orders"
"""The artifact with a pairwise judge's choice in each order: FIRST, SECOND or TIE."""

FIRST, SECOND, TIE = "first", "second", "tie"


class Threshold(NamedTuple):
    """Turns a score into a verdict.

    The stored result keeps its score, so that a new threshold calls no judge.
    """

    limit: float
    lower_is_better: bool

    def applied(self, value: bool | float | None) -> bool | None:
        """A case that failed without being scored has a verdict already."""
        if value is None or isinstance(value, bool):
            return value
        return value <= self.limit if self.lower_is_better else value >= self.limit


ITEMS = "assertions/v1"
"""The artifact in which the verdict of an `assertions` evaluator lists what each item found."""
