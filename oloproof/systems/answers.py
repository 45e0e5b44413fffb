"""Answers that already exist, in a file: from logs, from another tool or from an earlier run."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from hashlib import file_digest
from typing import TYPE_CHECKING

from oloproof.config.dataset.source import SUFFIXES, Source, suffix_of
from oloproof.config.document import Section
from oloproof.config.settings import AnswersSettings
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Failure, Outcome
from oloproof.core.values import ABSENT, brief, count
from oloproof.systems.base import Call, System
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.config.dataset.answers import Recorded


class AnswersSystem(System):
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
        path = workspace.existing(holder, key)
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

    def given(self, case: Case, replicate: int) -> tuple[str, int]:
        return case.id, replicate

    def run_inline(self, argument: tuple[str, int]) -> Outcome:
        case_id, replicate = argument
        rows, name = self._rows.get(case_id, []), self._source.name
        if len(rows) < replicate:
            cause = f"{name} has {'fewer rows than replicates' if rows else 'no row'} for the case"
            hint = f"Rows are matched to cases by id. Its first is {brief(next(iter(self._rows)))}."
            if rows:
                hint = "Rows with one id are its replicates, so give every case as many."
            return Outcome(failure=Failure(cause, hint=hint))
        output, artifacts = rows[replicate - 1]
        if output is ABSENT:
            return Outcome(failure=Failure(f"the case's row in {name} has no output"))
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

    @cached_property
    def _rows(self) -> "dict[str, list[Recorded]]":
        return self._read()

    def _most_rows(self) -> int:
        """What is read here is not kept, since the file's digest has yet to enter the keys."""
        return max(map(len, self._read().values()))

    def _read(self) -> "dict[str, list[Recorded]]":
        from oloproof.config.dataset.answers import read_answers

        return read_answers(self._source, self._options.artifacts)
