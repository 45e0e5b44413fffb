"""A classifier's confusion matrix, as a table that any view can lay out."""

from collections.abc import Iterator
from typing import NamedTuple

from oloproof.core.metrics import Family
from oloproof.policy.assessment import Assessment
from oloproof.policy.breakdowns import Breakdown
from oloproof.report.rows import Grid
from oloproof.report.screen import clipped, one_line

_MOST_MISTAKES = 10
_LONGEST_LABEL = 50


class Confusion(NamedTuple):
    """A confusion matrix, ready to show."""

    title: str
    grid: Grid
    metric: str
    pairs: list[list[tuple[str, str] | None]]  # The expected and predicted labels of each count.


def confusions(assessment: Assessment, most_classes: int) -> Iterator[Confusion]:
    """With more classes than fit, the commonest mistakes stand for the matrix."""
    drawn: list[Breakdown] = []
    for name, counts in assessment.measured.breakdowns.items():
        if assessment.metric(name).family != Family.CLASSIFIER or not counts or counts in drawn:
            continue
        drawn.append(counts)
        truths = sorted({truth for truth, _, _ in counts})
        labels = truths + sorted({said for _, said, _ in counts} - {*truths})
        if len(labels) <= most_classes:
            yield _matrix(name, counts, truths, labels)
        elif wrong := [each for each in counts if each[0] != each[1]][:_MOST_MISTAKES]:
            rows = [[_text(truth), _text(said), f"{n:,}"] for truth, said, n in wrong]
            yield Confusion(
                f"The commonest mistakes of {name}, among {len(labels)} classes",
                Grid(["Expected", "Predicted", "Cases"], rows),
                name,
                [[None, None, (truth, said)] for truth, said, _ in wrong],
            )


def _matrix(name: str, counts: Breakdown, truths: list[str], labels: list[str]) -> Confusion:
    cells = {(truth, said): f"{number:,}" for truth, said, number in counts}
    rows = [[_text(truth), *(cells.get((truth, said), "0") for said in labels)] for truth in truths]
    return Confusion(
        f"Confusion matrix of {name}",
        Grid(["expected ↓ predicted →", *map(_text, labels)], rows),
        name,
        [[None, *((t, said) if (t, said) in cells else None for said in labels)] for t in truths],
    )


def _text(label: str) -> str:
    return clipped(one_line(label), _LONGEST_LABEL)
