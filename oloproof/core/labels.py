"""Random samples for people to label, and their verdicts. Neither holds a case's text."""

from typing import NamedTuple

REALISTIC = "simulated_user_realistic"


class Drawn(NamedTuple):
    """One row of a sample, with the judge's verdict on it."""

    case: str
    content: str  # A digest of all that the reader is shown.
    judge: bool | float | None  # None where the question is realism.


class Draw(NamedTuple):
    """One random sample of a run, for people to label."""

    id: str
    criterion: str
    subject: str  # The identity of the judge, or of the simulated user with its personas.
    population: str
    run_id: str
    seed: int
    range: tuple[float, float] | None
    created_at: str
    rows: tuple[Drawn, ...]
    pairs: bool = False  # Each row has two answers, and a verdict is 1 for A, -1 for B or 0.


class Label(NamedTuple):
    """One person's verdict on one row."""

    draw: str
    content: str
    verdict: bool | float
    by: str
    note: str
    created_at: str


class Labels(NamedTuple):
    """All the draws and labels of a project, in the order in which they were added."""

    draws: list[Draw]
    labels: list[Label]

    def draws_of(self, subject: str) -> list[Draw]:
        return [draw for draw in self.draws if draw.subject == subject]

    def verdicts(self, draws: list[Draw]) -> dict[str, dict[str, bool | float]]:
        """By content, each person's latest verdict under any of these draws."""
        drawn = {(draw.id, row.content) for draw in draws for row in draw.rows}
        found: dict[str, dict[str, bool | float]] = {}
        for label in self.labels:
            if (label.draw, label.content) in drawn:
                found.setdefault(label.content, {})[label.by] = label.verdict
        return found
