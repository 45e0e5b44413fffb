"""A classifier's confusion matrix, as a table that any view can lay out."""

from collections.abc import Iterator

from oloproof.core.metrics import Family
from oloproof.policy.assessment import Assessment
from oloproof.policy.breakdowns import Breakdown
from oloproof.report.rows import Grid
from oloproof.report.screen import clipped, one_line

_MOST_MISTAKES = 10
_LONGEST_LABEL = 50


def confusion_grids(assessment: Assessment, most_classes: int) -> Iterator[tuple[str, Grid]]:
    """Each has a title. With more classes than fit, the commonest mistakes stand for the matrix."""
    drawn: list[Breakdown] = []
    for name, counts in assessment.measured.breakdowns.items():
        if assessment.metric(name).family != Family.CLASSIFIER or not counts or counts in drawn:
            continue
        drawn.append(counts)
        truths = sorted({truth for truth, _, _ in counts})
        labels = truths + sorted({said for _, said, _ in counts} - {*truths})
        if len(labels) <= most_classes:
            yield f"Confusion matrix of {name}", _matrix(counts, truths, labels)
        elif wrong := [(truth, said, n) for truth, said, n in counts if truth != said]:
            rows = [[_text(truth), _text(said), f"{n:,}"] for truth, said, n in wrong]
            grid = Grid(["Expected", "Predicted", "Cases"], rows[:_MOST_MISTAKES])
            yield f"The commonest mistakes of {name}, among {len(labels)} classes", grid


def _matrix(counts: Breakdown, truths: list[str], labels: list[str]) -> Grid:
    cells = {(truth, said): f"{number:,}" for truth, said, number in counts}
    rows = [[_text(truth), *(cells.get((truth, said), "0") for said in labels)] for truth in truths]
    return Grid(["expected ↓ predicted →", *map(_text, labels)], rows)


def _text(label: str) -> str:
    return clipped(one_line(label), _LONGEST_LABEL)
