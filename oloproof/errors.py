"""The exception tree. Each error knows its exit code, and its text says what to do next."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple


class Exit(IntEnum):
    """The exit codes."""

    OK = 0
    FAIL = 1
    USAGE = 2
    INSUFFICIENT_EVIDENCE = 3
    MANUAL_REVIEW = 4
    UNFINISHED = 5


class OloproofError(Exception):
    """An error that is shown to the user as a message, with no traceback."""

    exit_code = Exit.UNFINISHED


class StoreWriteError(OloproofError):
    """The evidence could not be written."""


class StepError(OloproofError):
    """Code that the build cannot go on without has failed, such as a prepare step."""


class UsageError(OloproofError):
    """Bad config, data or arguments, found before any call."""

    exit_code = Exit.USAGE


class DamagedStoreError(UsageError):
    """The evidence file cannot be read."""


class Problem(NamedTuple):
    """One mistake in a user's file. With no `file`, it is in the arguments of a Python call."""

    file: str
    line: int
    message: str
    hint: str = ""
    source: str = ""

    def __str__(self) -> str:
        lines = [f"{self.file}:{self.line}: {self.message}" if self.file else self.message]
        if source := self.source.strip():
            lines.append(f"    {self.line} | {source[:160]}{'…' if len(source) > 160 else ''}")
        # Either is the real cause of whatever a reader then stumbled on, and is hard to spot.
        if source.startswith("```"):
            lines.append("    Remove the Markdown code fence that was pasted in with the text.")
        elif ":\xa0" in source:
            lines.append("    There is a no-break space after the colon. Type a plain space.")
        elif self.hint:
            lines.append(f"    {self.hint}")
        return "\n".join(lines)


class ConfigError(UsageError):
    """Mistakes in a config, a policy, a dataset or the arguments. `problems` lists each one."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Problems:
    """Gathers mistakes, so that a user reads them all at once."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self.found.extend(error.problems)

    def raise_any(self) -> None:
        if self.found:
            files = list(dict.fromkeys(problem.file for problem in self.found))
            unique = dict.fromkeys(self.found)
            raise ConfigError(*sorted(unique, key=lambda p: (files.index(p.file), p.line)))


def highest(codes: Iterable[int]) -> Exit:
    """The exit code of several suites. One that could not be decided outranks one that failed."""
    order = [Exit.USAGE, Exit.UNFINISHED, Exit.FAIL, Exit.MANUAL_REVIEW, Exit.INSUFFICIENT_EVIDENCE]
    found = set(codes)
    return next((code for code in order if code in found), Exit.OK)


def first_of(error: BaseException) -> BaseException:
    """One error of a group that trio raised."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def closest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word[:200].casefold(), folded, n=1, cutoff=0.7)
    # In a short word, two swapped letters leave too little in common.
    matches += [choice for choice in folded if sorted(choice) == sorted(word[:200].casefold())]
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A "did you mean", or the choices when none is near."""
    names = list(dict.fromkeys(choices))
    if match := closest(word, names):
        return f"Did you mean '{match}'?"
    if not names:
        return ""
    return f"Choose from: {', '.join(names[:24])}{', …' if len(names) > 24 else ''}."


def require_extra(extra: str, what: str, *modules: str) -> None:
    from importlib.util import find_spec

    if not all(map(find_spec, modules)):
        raise UsageError(
            f"{what} needs the extra '{extra}'. In a clone of oloproof's repository, run: "
            f'pip install ".[{extra}]"'
        )
