"""Drawing a random sample of a run for people to label, and taking their labels in."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from oloproof.core.canonical import digest
from oloproof.core.conversation import Conversation
from oloproof.core.details import CaseDetail
from oloproof.core.labels import REALISTIC, Draw, Drawn, Label, Labels
from oloproof.core.records import NOT_JUDGED, Status
from oloproof.core.runs import MetricKind, Run, new_id, timestamp
from oloproof.core.values import as_text, count
from oloproof.errors import ConfigError, UsageError, suggest
from oloproof.jobs.inspection import all_cases, cases_named
from oloproof.jobs.project import Project
from oloproof.labels.file import append_labels, read_labels
from oloproof.labels.sheet import from_sheet
from oloproof.sdk import CONVERSATION

USUAL_SIZE = 30
_REALISM = (
    "Could a real person like this persona have written the user's messages? "
    "Judge the user alone, and not the system's answers."
)


class Sample(NamedTuple):
    draw: Draw
    question: str
    shown: list[dict[str, str]]  # For each of the draw's rows.
    reissued: bool


def sample_of(
    project: Project, run: Run, criterion: str, size: int | None, seed: int | None
) -> Sample:
    """The same answers and size give the same draw again, unless another seed is asked for."""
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
        )
        append_labels(project.root, [draw])
    details = cases_named(project.evidence, run, [row.case for row in draw.rows])
    shown = [
        _shown(run, next(d for d in details[row.case] if _content(d) == row.content))
        for row in draw.rows
    ]
    return Sample(draw, question, shown, bool(earlier))


def population(project: Project, run: Run, criterion: str) -> Iterator[Drawn]:
    """One replicate of each case, since a case's replicates are not independent."""
    last = None
    for detail in all_cases(project.evidence, run):
        cell, payload = detail.execution if criterion == REALISTIC else detail.judgments[criterion]
        if payload.group == NOT_JUDGED:
            continue  # The judge never saw it, so people's agreement would show nothing.
        if cell.status == Status.OK and cell.result is not None and detail.case.id != last:
            last = detail.case.id
            yield Drawn(last, _content(detail), cell.value)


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
        raise UsageError(f"{path} has no verdict. Fill its `passed` column, save it and try again.")
    if new := unrecorded(known, labels):
        append_labels(project.root, new)
    return labels, len(new)


def spare_unimported(project: Project, path: Path) -> None:
    """An export must not write over somebody's work."""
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
    metrics = {metric.name: metric for metric in run.metrics if metric.kind != MetricKind.QUANTILE}
    if criterion == REALISTIC and run.user:
        return run.user, _REALISM, None
    if criterion not in metrics:
        hint = suggest(criterion, [*metrics, *[REALISTIC] * bool(run.user)])
        raise UsageError(f"{run.id} has no criterion '{criterion}'. {hint}")
    metric = metrics[criterion]
    span = (metric.low, metric.high or 0) if metric.kind == MetricKind.MEAN else None
    ask = (
        "Does the output meet this? "
        if span is None
        else "Score it from {:g} to {:g}. ".format(*span)
    )
    return run.identities[criterion], ask + (metric.rubric or criterion), span


def _content(detail: CaseDetail) -> str:
    payload = detail.execution.payload
    return digest([detail.case.scope(), payload.output, payload.artifacts or {}])


def _shown(run: Run, detail: CaseDetail) -> dict[str, str]:
    case, payload = detail.case, detail.execution.payload
    artifacts, given, extra = dict(payload.artifacts or {}), case.input, {}
    if (found := Conversation.among(artifacts)) is not None:
        del artifacts[CONVERSATION]
        persona = ""
        if run.persona_field:
            given = dict(given)
            persona = "\n".join(
                f"{k}: {as_text(v)}" for k, v in given.pop(run.persona_field).items()
            )
        extra = {
            "persona": persona,
            "conversation": found.transcript(),
            "ending": found.ending or "",
        }
    return extra | {
        "input": as_text(given),
        "expected": as_text(case.expected) if case.expected_digest else "",
        "output": as_text(payload.output),
        "metadata": as_text(case.metadata) if case.metadata else "",
        "artifacts": as_text(artifacts) if artifacts else "",
    }
