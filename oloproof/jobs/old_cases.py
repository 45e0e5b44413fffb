"""Reads a git baseline's own dataset, to notice the cases that the branch has removed or changed.

Both sides run on today's dataset, so a branch could otherwise pass by deleting what it breaks.
"""

from collections.abc import Iterator
from pathlib import Path

from oloproof.config.dataset.cases import CaseReader
from oloproof.config.dataset.index import content_key
from oloproof.config.dataset.source import Source, load_source
from oloproof.core.records import Case
from oloproof.errors import ConfigError
from oloproof.jobs.loading import Loaded
from oloproof.store.evidence import Evidence
from oloproof.systems.base import System


def cases_at(system: System, dataset: str | None) -> Iterator[Case]:
    """The cases of the commit that this system is from."""
    if (source := _source_at(system, dataset)) is None:
        message = "the commit's answers cannot be matched to cases without its dataset"
        raise system.section.error("answers", message, "Use --baseline RUN.")
    return (case for case, _ in CaseReader(source))


def count_dropped(system: System, today: Loaded, evidence: Evidence) -> tuple[int, int]:
    """How many of the commit's cases have been removed, and how many have been changed."""
    try:
        source = _source_at(system, today.suite.dataset)
        if source is None or content_key(source) == content_key(today.suite.source):
            return 0, 0
        before = [(case.id, case.question) for case, _ in CaseReader(source)]
    except ConfigError:
        return 0, 0  # The branch may be what makes the dataset readable.
    now = {case.id: case.question for case in evidence.cases(today.dataset.digests)}
    questions = {*now.values()}
    inputs, old_inputs = {given for given, _ in questions}, {given for _, (given, _) in before}
    is_changed = [
        # Ids that were filled down again name old cases, and so hide no removal.
        question[0] in inputs or (name in now and now[name][0] not in old_inputs)
        for name, question in before
        if question not in questions
    ]
    return is_changed.count(False), is_changed.count(True)


def _source_at(system: System, dataset: str | None) -> Source | None:
    top = system.section.document.top
    parent, key = (top, "dataset") if dataset is None else (top.child("datasets"), dataset)
    if not (key in parent and parent.is_valid(key)):
        return None
    source = load_source(parent, key, system.workspace)
    paths = (Path(system.workspace.relocated_text(str(path))) for path in source.paths)
    return source._replace(paths=tuple(paths))
