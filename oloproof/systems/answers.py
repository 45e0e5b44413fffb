"""Answers that already exist, in a file: from logs, from another tool or from an earlier run."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from hashlib import file_digest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oloproof.config.dataset.source import SUFFIXES, Source, suffix_of
from oloproof.config.document import Section
from oloproof.config.settings import AnswersSettings
from oloproof.config.workspace import Workspace
from oloproof.core.canonical import compact, digest
from oloproof.core.records import Case, Failure, Outcome, Parts
from oloproof.core.values import ABSENT, brief, count
from oloproof.systems.base import Call, System
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.config.dataset.answers import Recorded


class AnswersSystem(System):
    """A system that reads each case's answer from a file."""

    paid = False
    is_live = False

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        for key in ("simulated_user", "prepare", "fingerprint"):
            if key in section:
                message = f"answers that already exist have no use for `{key}`"
                raise section.error(key, message, "Remove it.")
        block = section.child("answers")
        self._options = options = AnswersSettings(block)
        holder, key = (block, "path") if block.written else (section, "answers")
        path = _located(holder, key, workspace)
        self._asked: dict[str, list[str]] | None = None
        if suffix_of(path) not in SUFFIXES:
            hint = f"Save it as one of {', '.join(SUFFIXES)}. Each may be gzipped."
            raise holder.error(key, f"'{path.name}' is in no format that oloproof reads", hint)
        encoding = codecs.lookup(options.encoding or "utf-8").name
        self._source = Source(
            (path,),
            "utf-8-sig" if encoding == "utf-8" else encoding,
            {"id": options.id or "id", "input": options.output or "output"},
            "Save it as UTF-8, or name its encoding: answers: {path: …, encoding: cp1252}.",
        )
        with self._source.open() as file:
            content = file_digest(file.buffer, "sha256").hexdigest()  # type: ignore[call-overload]
        self.content = [content, path.name, block.written]  # All that its rows depend on.
        memo = ["answers", self.content]
        self.recorded_replicates = workspace.cache.remember(memo, self._most_rows)

    @property
    def named_files(self) -> list[str]:
        return [self.workspace.name_of(self._source.paths[0])]

    def answered(self, cases: Iterable[Case]) -> None:
        """Take the cases that the file's ids mean. A commit's may since have been renumbered."""
        self._asked = {}
        for case in cases:
            self._asked.setdefault(case.input_digest, []).append(case.id)

    def case_parts(self, case: Case) -> Parts:
        row_id = self._row_id(case)
        return {} if row_id == case.id else {"the id of its answer": compact(row_id)}

    def selection_settings(self) -> list[Any]:
        return [] if self._asked is None else [digest(self._asked)]

    def given(self, case: Case, replicate: int) -> tuple[str, int]:
        return self._row_id(case), replicate

    def run_inline(self, argument: tuple[str, int]) -> Outcome:
        """An absent answer says nothing about the system that gave the others, like an outage."""
        case_id, replicate = argument
        rows, name = self._rows.get(case_id, []), self._source.name
        if len(rows) < replicate:
            cause = f"{name} has {'fewer rows than replicates' if rows else 'no row'} for the case"
            hint = f"Rows are matched to cases by id. Its first is {brief(next(iter(self._rows)))}."
            if rows:
                hint = "Rows with one id are its replicates, so give every case as many."
            return Outcome(failure=Failure(cause, hint=hint, transient=True))
        output, artifacts = rows[replicate - 1]
        if output is ABSENT:
            return Outcome(
                failure=Failure(f"the case's row in {name} has no output", transient=True)
            )
        return Outcome(output, artifacts=artifacts or None)

    def connect(self, runtime: Runtime) -> AbstractAsyncContextManager[Call]:
        raise TypeError("answers are read inline")

    def unused_rows(self, case_ids: Iterable[str], replicates: int) -> Iterator[str]:
        """Notes on the rows that no case will be given."""
        name = self._source.name
        if strays := sorted(self._read().keys() - set(case_ids)):
            ids = count(len(strays), "id")
            yield f"{name} answers {ids} that no case has, such as {brief(strays[0])}."
        if self.recorded_replicates > replicates:
            yield (
                f"{name} has up to {self.recorded_replicates} rows for a case, and `replicates` is "
                f"{replicates}, so the later ones are ignored."
            )

    def _row_id(self, case: Case) -> str:
        """Empty if the file's dataset had no case with this input."""
        ids = [case.id] if self._asked is None else self._asked.get(case.input_digest, [""])
        return case.id if case.id in ids else ids[0]

    @cached_property
    def _rows(self) -> "dict[str, list[Recorded]]":
        return self._read()

    def _most_rows(self) -> int:
        """What is read here is not kept, since the file's digest has yet to enter the keys."""
        return max(map(len, self._read().values()))

    def _read(self) -> "dict[str, list[Recorded]]":
        from oloproof.config.dataset.answers import read_answers

        return read_answers(self._source, self._options.artifacts)


def _located(section: Section, key: str, workspace: Workspace) -> Path:
    """In a baseline, a path into the working tree leads to the copy, and one out of it stays."""
    if workspace.original is not None:
        path = Path(workspace.path_of(workspace.relocated_text(section[key])))
        if not path.is_relative_to(workspace.repository):
            root = workspace.original / workspace.root.relative_to(workspace.repository)
            path = root / section[key]
        elif not os.path.isfile(path):
            raise section.error(key, f"the commit has no '{section[key]}'", "Use --baseline RUN.")
        if os.path.isfile(path):
            return path
    return workspace.existing(section, key)
