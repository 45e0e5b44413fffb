"""The reasons for which a build ends early. None of them leaves a run that can pass a gate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from oloproof.core.runs import Run, RunStatus
from oloproof.plan.causes import summarise


class Stop(NamedTuple):
    reason: str
    cancelled: bool = False
    over_budget: bool = False

    @classmethod
    def interrupted(cls, signal: str = "SIGINT") -> Stop:
        return cls("it was interrupted" + f" by {signal}" * (signal != "SIGINT"), cancelled=True)

    @classmethod
    def closed_pipe(cls) -> Stop:
        return cls("its output was closed")

    @classmethod
    def budget(cls, refusal: str) -> Stop:
        return cls(refusal, over_budget=True)

    @classmethod
    def drifted(cls, changes: Sequence[str]) -> Stop:
        return cls(f"{summarise(changes)} while it was building, so its answers may be mixed")

    def mark(self, run: Run) -> Run:
        status = RunStatus.CANCELLED if self.cancelled else RunStatus.RUN_ERROR
        return replace(run, status=status, complete=False, stopped_by=self.reason)
