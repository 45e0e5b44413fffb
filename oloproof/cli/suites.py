"""Runs one command on several suites. A suite that is broken does not stop the others."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from oloproof.cli.shell import complain, unforeseen
from oloproof.errors import Exit, OloproofError, highest
from oloproof.jobs.suites import chosen_suites, label_of
from oloproof.report.screen import Screen, one_line

T = TypeVar("T")

_NOT_RUN = "It was not run, because the command was interrupted."


class Attempt(NamedTuple, Generic[T]):
    """What one suite's command gave, or the error that it raised."""

    label: str
    value: T | None
    error: OloproofError | None = None


class Suites:
    """What --config and --all chose."""

    def __init__(self, configs: Sequence[Path], everything: bool, as_json: bool = False) -> None:
        self.are_several = everything or len(configs) > 1
        self.are_all = everything
        self.only = configs[0] if configs else None  # The config, unless they are several.
        self.configs = chosen_suites(configs, everything) if self.are_several else []
        self.is_stopped = False  # A command sets this if its build was interrupted.
        self._screen = Screen(sys.stderr if as_json else sys.stdout)

    def attempts(self, command: Callable[[Path], T]) -> Iterator[Attempt[T]]:
        for config in self.configs:
            label = label_of(config)
            if self.is_stopped:
                yield Attempt(label, None, OloproofError(_NOT_RUN))
                continue
            if config is not self.configs[0]:
                self._screen.line()
            self._screen.line(f"Suite {one_line(label)}", "bold reverse")
            try:
                attempt = Attempt(label, command(config))
            except OloproofError as error:
                attempt = Attempt(label, None, error)
            except KeyboardInterrupt:
                self.is_stopped = True
                attempt = Attempt(label, None, OloproofError("It was interrupted."))
            except Exception as error:
                attempt = Attempt(label, None, OloproofError(unforeseen(error)))
            if attempt.error is not None:
                complain(attempt.error)
            yield attempt

    def exit_code(self, command: Callable[[Path | None], int]) -> int:
        """Run a command on each suite, and give the most serious exit code."""
        if not self.are_several:
            return command(self.only)
        codes = {
            each.label: each.error.exit_code if each.error else Exit(each.value or 0)
            for each in self.attempts(command)
        }
        if failed := [f"{label} (exit {code})" for label, code in codes.items() if code]:
            self._screen.line()
            self._screen.line(one_line(f"These suites need attention: {', '.join(failed)}"), "red")
        return highest(codes.values())
