"""The reasons for which a build ends early. None of them leaves a run that can pass a gate."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oloproof.core.runs import Run, RunStatus
from oloproof.plan.causes import summarise


class Stop(NamedTuple):
    """Why a build ended early."""

    reason: str
    cancelled: bool = False
    over_budget: bool = False

    @classmethod
    def interrupted(cls, signal: str = "SIGINT") -> Stop:
        by = "" if signal == "SIGINT" else f" by {signal}"
        return cls(f"it was interrupted{by}", cancelled=True)

    @classmethod
    def closed_pipe(cls) -> Stop:
        return cls("its output was closed")

    @classmethod
    def budget(cls, refusal: str) -> Stop:
        return cls(refusal, over_budget=True)

    @classmethod
    def borrowed(cls) -> Stop:
        return cls("it used something that its commit does not hold")

    @classmethod
    def other_checkout(cls, path: Path) -> Stop:
        return cls(
            f"its code came from {path}, which is another checkout of this repository. Give this "
            "one a virtualenv of its own, or put its source folder in `python_path`"
        )

    @classmethod
    def drifted(cls, changes: Sequence[str], declared: Sequence[str] = ()) -> Stop:
        """`declared` are the changed files that `inputs` names."""
        reason = (
            f"{summarise(changes)} while it was building, so its answers may come from two versions"
        )
        if declared:
            # A store such as Chroma rewrites several files of its folder, and not always the same.
            folder = os.path.commonpath([os.path.dirname(name) for name in declared])
            reason += (
                ". If your code writes there itself, as Chroma does on every query, make that the "
                "output of a `prepare` step. Or list what it is made from under `inputs` instead, "
                f'and add "!{folder or declared[0]}"'
            )
        return cls(reason)

    def mark(self, run: Run) -> Run:
        status = RunStatus.CANCELLED if self.cancelled else RunStatus.RUN_ERROR
        return replace(
            run, status=status, complete=False, stopped_early=False, stopped_by=self.reason
        )
