"""The answers of a run that people may be asked to label, and what they are shown of each."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from oloproof.core.canonical import digest
from oloproof.core.conversation import Conversation
from oloproof.core.details import CaseDetail, Stored, items_of
from oloproof.core.labels import REALISTIC, Drawn
from oloproof.core.metrics import MetricKind
from oloproof.core.records import NOT_JUDGED, Status
from oloproof.core.runs import Run
from oloproof.core.values import as_text
from oloproof.core.verdicts import ITEMS, ORDERS
from oloproof.errors import UsageError
from oloproof.jobs.inspection import all_cases, details_of
from oloproof.jobs.project import Project
from oloproof.policy.alignment import aligned
from oloproof.sdk import CONVERSATION

_OF_THE_CASE = ("input", "expected", "metadata", "persona")


class _Item(NamedTuple):
    row: Drawn
    answers: tuple[CaseDetail, ...]  # One, or a pair in the order in which it is shown.
    question: str = ""  # Set if each row has its own.


def population(project: Project, run: Run, criterion: str) -> Iterator[Drawn]:
    """The rows from which a sample is drawn.

    There is one for each case, whatever its replicates.
    """
    return (item.row for item in _items(project, run, criterion))


def texts_of(
    project: Project, run: Run, criterion: str, contents: Collection[str]
) -> dict[str, dict[str, str]]:
    """By content, what the reader of each of these rows sees."""
    return {
        item.row.content: _shown(run, *item.answers)
        | ({"question": item.question} if item.question else {})
        for item in _items(project, run, criterion)
        if item.row.content in contents
    }


def is_pairwise(run: Run, criterion: str) -> bool:
    return any(m.name == criterion and m.kind == MetricKind.PREFERENCE for m in run.metrics)


def _items(project: Project, run: Run, criterion: str) -> Iterator[_Item]:
    last = None
    for item in (_pairs if is_pairwise(run, criterion) else _answers)(project, run, criterion):
        if item.row.case != last:
            last = item.row.case
            yield item


def _answers(project: Project, run: Run, criterion: str) -> Iterator[_Item]:
    for detail in all_cases(project.evidence, run):
        stored = detail.execution if criterion == REALISTIC else detail.judgments[criterion]
        if ITEMS in (stored.payload.artifacts or ()) and run.metric(criterion).model_judged:
            yield from _judged_assertion(detail, stored)
            continue
        # If the judge never saw it, people's agreement would show nothing.
        is_judged = stored.cell.result is not None and stored.payload.group != NOT_JUDGED
        if stored.cell.status == Status.OK and is_judged:
            yield _Item(Drawn(detail.case.id, _content(detail), stored.cell.value), (detail,))


def _judged_assertion(detail: CaseDetail, stored: Stored) -> Iterator[_Item]:
    """One of the case's items that a model judged. People check the judge, and not the rest."""
    judged = (
        each for each in items_of(stored) if "question" in each and each["passed"] is not None
    )
    by_content = {digest([_content(detail), each["question"]]): each for each in judged}
    for content, item in sorted(by_content.items())[:1]:
        yield _Item(Drawn(detail.case.id, content, item["passed"]), (detail,), item["question"])


def _pairs(project: Project, run: Run, criterion: str) -> Iterator[_Item]:
    """The digests decide which answer is A, so the reader cannot tell which is the candidate's."""
    if run.baseline is None:
        raise UsageError(f"{run.id} had no baseline, so it has no pairs. Run with --baseline.")
    for new, old in aligned((run, project.run(run.baseline)), project.evidence):
        if new is None or old is None:
            continue
        theirs = [*details_of(project.evidence, old)]
        for ours in details_of(project.evidence, new):
            verdict = ours.judgments[criterion]
            if (value := verdict.cell.value) is None or ORDERS not in (
                verdict.payload.artifacts or ()
            ):
                continue
            other = theirs[(ours.replicate - 1) % len(theirs)]._replace(case=ours.case)
            first, second = sorted((ours, other), key=_content)
            leaning = (value > 0) - (value < 0)
            content = digest([_content(first), _content(second)])
            row = Drawn(ours.case.id, content, float(leaning if first is ours else -leaning))
            yield _Item(row, (first, second))


def _shown(run: Run, first: CaseDetail, second: CaseDetail | None = None) -> dict[str, str]:
    if second is None:
        return _texts(run, first)
    sides = {"a": _texts(run, first), "b": _texts(run, second)}
    return {name: text for name, text in sides["a"].items() if name in _OF_THE_CASE} | {
        f"{name}_{side}": text
        for side, texts in sides.items()
        for name, text in texts.items()
        if name not in _OF_THE_CASE and (text or name == "output")
    }


def _content(detail: CaseDetail) -> str:
    payload = detail.execution.payload
    return digest([detail.case.scope(), payload.output, payload.artifacts or {}])


def _texts(run: Run, detail: CaseDetail) -> dict[str, str]:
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
