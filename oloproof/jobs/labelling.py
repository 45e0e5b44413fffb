"""Drawing a random sample of a run for people to label, and taking their labels in."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from oloproof.core.canonical import digest
from oloproof.core.labels import REALISTIC, Draw, Label, Labels
from oloproof.core.metrics import Family, MetricKind
from oloproof.core.runs import Run, new_id, timestamp
from oloproof.core.values import count
from oloproof.errors import ConfigError, UsageError, suggest
from oloproof.jobs.populations import is_pairwise, population, texts_of
from oloproof.jobs.project import Project
from oloproof.labels.file import append_labels, read_labels
from oloproof.labels.sheet import from_sheet

USUAL_SIZE = 30
_REALISM = (
    "Could a real person like this persona have written the user's messages? "
    "Judge the user alone, and not the system's answers."
)


class Sample(NamedTuple):
    """A draw, with the texts that people are to see."""

    draw: Draw
    question: str
    shown: list[dict[str, str]]  # For each of the draw's rows.
    reissued: bool


def sample_of(
    project: Project, run: Run, criterion: str, size: int | None, seed: int | None
) -> Sample:
    """Draw a sample.

    The same answers and size give the same draw again, unless another seed is asked for.
    """
    subject, question, span = _subject(run, criterion)
    if not run.complete:
        raise UsageError(
            f"{run.id} did not finish, so a sample of it would not be random. Run again."
        )
    rows = sorted(population(project, run, criterion))
    if not rows:
        raise UsageError(
            f"{run.id} has nothing to label for '{criterion}'. `oloproof inspect` says why."
        )
    whole, wanted = digest(rows), min(size or USUAL_SIZE, len(rows))
    earlier = [
        draw
        for draw in read_labels(project.root).draws_of(subject)
        if draw.population == whole
        and (size is None or len(draw.rows) == wanted)
        and (seed in (None, draw.seed) or len(draw.rows) == len(rows))
    ]
    if earlier:
        draw = earlier[-1]
    else:
        seed = random.randrange(10**9) if seed is None else seed
        chosen = tuple(random.Random(seed).sample(rows, wanted))
        draw = Draw(
            new_id("draw"), criterion, subject, whole, run.id, seed, span, timestamp(), chosen
        )._replace(pairs=is_pairwise(run, criterion))
        append_labels(project.root, [draw])
    texts = texts_of(project, run, criterion, {row.content for row in draw.rows})
    shown = [texts[row.content] for row in draw.rows]
    return Sample(draw, question, shown, bool(earlier))


def unrecorded(known: Labels, labels: Sequence[Label]) -> list[Label]:
    latest = {(label.draw, label.content, label.by): label for label in known.labels}

    def is_new(label: Label) -> bool:
        before = latest.get((label.draw, label.content, label.by))
        return before is None or (before.verdict, before.note) != (label.verdict, label.note)

    return [*filter(is_new, labels)]


def import_sheet(project: Project, path: Path, by: str | None) -> tuple[list[Label], int]:
    """The sheet's labels, and how many of them were new."""
    known = read_labels(project.root)
    labels = from_sheet(path, known, by)
    if not labels:
        raise UsageError(f"{path} has no verdict. Fill in its verdicts, save it and try again.")
    if new := unrecorded(known, labels):
        append_labels(project.root, new)
    return labels, len(new)


def spare_unimported(project: Project, path: Path) -> None:
    """Refuse to overwrite a sheet that has labels which were never imported."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UsageError(f"a sheet is CSV, which any spreadsheet opens. Name it {path.stem}.csv.")
    if not path.is_file() or not path.stat().st_size:
        return
    known = read_labels(project.root)
    try:
        recorded = {(label.content, label.verdict) for label in known.labels}
        new = [
            each
            for each in from_sheet(path, known, None)
            if (each.content, each.verdict) not in recorded
        ]
    except ConfigError:
        raise UsageError(f"{path} exists, and would be overwritten. Name another file.") from None
    if new:
        raise UsageError(
            f"{path} holds {count(len(new), 'label')} not yet imported. Import it, or "
            "name another file."
        )


def _subject(run: Run, criterion: str) -> tuple[str, str, tuple[float, float] | None]:
    metrics = {metric.name: metric for metric in run.metrics if metric.is_criterion}
    if criterion == REALISTIC and run.user:
        return run.user, _REALISM, None
    if criterion not in metrics:
        hint = suggest(criterion, [*metrics, *([REALISTIC] if run.user else [])])
        raise UsageError(f"{run.id} has no criterion '{criterion}'. {hint}")
    metric = metrics[criterion]
    if metric.kind == MetricKind.PREFERENCE:
        return run.subject(criterion), f"Which answer meets this better? {metric.rubric}", (-1, 1)
    if metric.family == Family.ASSERTIONS and metric.model_judged:
        return run.subject(criterion), "Answer the question that comes with this row.", None
    span = (metric.low, metric.high or 0) if metric.kind == MetricKind.MEAN else None
    ask = (
        "Does the output meet this? "
        if span is None
        else "Score it from {:g} to {:g}. ".format(*span)
    )
    return run.subject(criterion), ask + (metric.rubric or criterion), span
