"""A classifier's results as plain counts, in the form that its intervals take."""

from oloproof.stats.classifiers import Shares


def counted(true_positives, false_positives, false_negatives):
    outcomes = (Shares(1, 0, 0), Shares(0, 1, 0), Shares(0, 0, 1))
    return dict(zip(outcomes, (true_positives, false_positives, false_negatives), strict=True))


def paired(cells, counts):
    """Each cell is a truth, an old prediction and a new one."""
    sides = ((Shares.of(truth, old), Shares.of(truth, new)) for truth, old, new in cells)
    return dict(zip(sides, counts, strict=True))
