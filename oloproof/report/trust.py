"""Agreement with people, realism, and the shape of conversations. These round to nearest."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from oloproof.core.labels import REALISTIC
from oloproof.core.runs import Run
from oloproof.core.values import count
from oloproof.policy.shapes import Quartiles, Shape
from oloproof.policy.validation import Checked, Standing, Validation
from oloproof.report import figures
from oloproof.report.screen import Screen, one_line

_MOST_DISAGREEMENTS = 30


def show_validation(screen: Screen, criterion: str, found: Validation) -> None:
    realism, labelled = criterion == REALISTIC, len(found.labelled)
    name, noun = ("Realism", "conversation") if realism else ("Agreement", "case")
    if not found.rows:
        screen.line(f"{name}: no {noun} has been drawn and labelled yet.", indent=2)
        screen.line(
            f"Not validated: nothing labelled yet, against a bar of {found.bar:.1%}.", "yellow", 2
        )
        return
    verb = "labelled realistic" if realism else "agree with people"
    screen.line(
        f"{name}: {found.agreeing} of {len(found.rows)} drawn {noun}s {verb} ({labelled} "
        "labelled), "
        f"[{found.interval.lower:.1%}, {found.interval.upper:.1%}] at "
        f"{figures.percent(found.confidence)}",
        indent=2,
    )
    if found.validated:
        screen.line(f"Validated: the lower bound clears the bar of {found.bar:.1%}.", "green", 2)
    else:
        screen.line(
            f"Not validated: the lower bound is below the bar of {found.bar:.1%}.", "yellow", 2
        )
    if blank := len(found.rows) - labelled:
        screen.line(
            f"{count(blank, 'drawn row')} still blank, and each counts as a disagreement.", indent=2
        )
    if found.draws > 1:
        screen.line(
            f"This is draw {found.draws}, and each draw raises the confidence needed.", indent=2
        )


def show_standing(screen: Screen, standing: Standing, earlier: Sequence[Checked]) -> None:
    found = standing.validation
    screen.line(f"{standing.criterion} ({standing.type})", "bold")
    show_validation(screen, standing.criterion, found)
    if not standing.needed:
        screen.line("It uses no model, so no rule waits for this.", indent=2)
    _show_agreement(screen, found.labelled, standing)
    if earlier:
        agreeing = sum(row.agrees for row in earlier)
        screen.line(
            f"On labels from before it was edited, it agrees on {agreeing} of {len(earlier)}. "
            "That is for tuning, and does not validate."
        )
        _show_agreement(screen, earlier, standing)
    if standing.needed and not found.validated:
        screen.line(
            f"Next: `oloproof review latest --criterion {standing.criterion}` labels a sample."
        )


def _show_agreement(screen: Screen, rows: Sequence[Checked], standing: Standing) -> None:
    tolerance, word = standing.tolerance, _side if standing.type == "pairwise_judge" else _word
    if table := confusion(rows):
        cells = [
            [f"judge: {_word(j)}", *(str(table[j, p]) for p in (True, False))]
            for j in (True, False)
        ]
        screen.table(["", "people: pass", "people: fail"], cells)
    elif tolerance and rows:
        screen.line(f"A score agrees when it is within {tolerance:g} of a person's.", indent=2)
    if (constant := constant_rival(rows, tolerance)) is not None:
        screen.line(
            f"Warning: always saying {word(constant)} would have agreed as often. "
            "Label a run that has more of the other answers.",
            "yellow",
        )
    wrong = [row for row in rows if not row.agrees]
    for row, people, _ in wrong[:_MOST_DISAGREEMENTS]:
        judge = "" if row.judge is None else f"judge {word(row.judge)}, "
        screen.line(
            f"{one_line(row.case)}: {judge}people {' and '.join(map(word, people))}", indent=2
        )
    if len(wrong) > _MOST_DISAGREEMENTS:
        screen.line(f"and {len(wrong) - _MOST_DISAGREEMENTS} more; --json has all", indent=2)


def confusion(rows: Sequence[Checked]) -> Counter[tuple[bool, bool]]:
    """By the judge's verdict and people's. People who are split count as disagreeing."""
    verdicts = ((row.row.judge, row.agrees) for row in rows)
    return Counter(
        (judge, judge == agrees) for judge, agrees in verdicts if isinstance(judge, bool)
    )


def constant_rival(rows: Sequence[Checked], tolerance: float) -> bool | float | None:
    """A verdict that, given every time, would have agreed with people as often as the judge."""
    judged = [row for row in rows if row.row.judge is not None]

    def agreeing(verdict: float) -> int:
        return sum(all(abs(p - verdict) <= tolerance for p in row.people) for row in judged)

    best = max({verdict for row in judged for verdict in row.people}, key=agreeing, default=None)
    return (
        best if best is not None and agreeing(best) >= sum(row.agrees for row in judged) else None
    )


def show_standings(screen: Screen, standings: Sequence[Standing]) -> None:
    def row(standing: Standing) -> list[str]:
        found = standing.validation
        state = (
            "validated" if found.validated else "not validated" if standing.needed else "not needed"
        )
        return [
            standing.criterion,
            standing.type,
            state,
            (f"{found.agreeing} of {len(found.rows)}" if found.rows else ""),
        ]

    screen.table(["Criterion", "Type", "Validation", "People agree"], map(row, standings))


def show_simulated_users(
    screen: Screen, run: Run, found: Validation, simulated: Shape, logged: Shape | None
) -> None:
    def spread(quartiles: Quartiles | None) -> str:
        return "{} [{}, {}]".format(*quartiles) if quartiles else ""

    screen.line(f"Simulated users of {run.id}", "bold")
    show_validation(screen, REALISTIC, found)
    shapes = {"Simulated": simulated} | ({"Logged": logged} if logged else {})
    screen.table(
        [
            "Median [quartiles]",
            *(f"{name} ({shape.conversations})" for name, shape in shapes.items()),
        ],
        [
            ["user messages", *(spread(shape.user_messages) for shape in shapes.values())],
            [
                "user message length",
                *(spread(shape.user_message_length) for shape in shapes.values()),
            ],
        ],
    )
    screen.line("Lengths are in characters. No rule is decided by these figures.", "dim", 2)
    endings = ", ".join(
        f"{name} {n / simulated.conversations:.0%}" for name, n in simulated.endings.items()
    )
    screen.line(
        f"How the simulated conversations ended: {endings or 'none was finished'}", indent=2
    )
    if not found.validated:
        screen.line(f"Next: `oloproof review {run.id} --criterion {REALISTIC}` labels a sample.")


def validation_document(found: Validation) -> dict[str, Any]:
    return {
        "validated": found.validated,
        "agreeing": found.agreeing,
        "drawn": len(found.rows),
        "labelled": len(found.labelled),
        "draws": found.draws,
        "confidence_level": found.confidence,
        "interval": {"lower": found.interval.lower, "upper": found.interval.upper},
        "bar": found.bar,
        "disagreements": [
            {"scenario_id": row.case, "judge": row.judge, "people": people}
            for row, people, agrees in found.labelled
            if not agrees
        ],
    }


def standing_document(standing: Standing) -> dict[str, Any]:
    about = {
        "criterion": standing.criterion,
        "type": standing.type,
        "needs_validation": standing.needed,
    }
    return about | validation_document(standing.validation)


def shape_document(shape: Shape) -> dict[str, Any]:
    return {k: v._asdict() if isinstance(v, Quartiles) else v for k, v in shape._asdict().items()}


def _side(preference: bool | float) -> str:
    return "A" if preference > 0 else "B" if preference < 0 else "tie"


def _word(verdict: bool | float) -> str:
    return ("pass" if verdict else "fail") if isinstance(verdict, bool) else f"{verdict:g}"
