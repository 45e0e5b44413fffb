"""The process behind `offline`: python -m oloproof.serve.child CONFIG JOB JSON.

It writes one JSON object a line.
"""

import json
import signal
import sys
import time
from pathlib import Path
from typing import Any

from oloproof.config.scoring import load_weighting
from oloproof.config.settings import AlertSettings
from oloproof.core.canonical import compact
from oloproof.core.experiments import COST, DIMENSIONS
from oloproof.core.posix import give_way, on_stop_signals
from oloproof.core.runs import Run
from oloproof.errors import OloproofError
from oloproof.experiments.ranking import Ranking
from oloproof.jobs.experimenting import ExperimentOptions, run_experiment
from oloproof.jobs.loading import compiled
from oloproof.jobs.project import Project
from oloproof.jobs.records import reopen_any
from oloproof.report.html import page_data
from oloproof.report.progress import Counts
from oloproof.report.ranking import alerts_line, webhook_body
from oloproof.report.screen import Screen

_PROGRESS_SECONDS = 0.2


class _Progress(Counts):
    _told = 0.0

    def wants_cases(self) -> bool:
        return True

    def notice(self, text: str) -> None:
        _tell({"message": text})

    def started(self, run: Run) -> None:
        self.tell()

    def case_done(self) -> None:
        super().case_done()
        if time.monotonic() - self._told > _PROGRESS_SECONDS or self.done == self.total:
            self.tell()

    def tell(self) -> None:
        self._told = time.monotonic()
        counts = {name: getattr(self, name) for name in ("done", "total", "cached", "errors")}
        _tell(counts | {"message": None})


def _experiment(project: Project, options: dict[str, Any]) -> dict[str, Any]:
    listener = _Progress(Screen(sys.stderr))
    with on_stop_signals(project.interrupts.fire):
        ranking = run_experiment(project, ExperimentOptions(**options), listener, webhook_body)
    return {
        "status": "finished" if ranking.finished else "stopped",
        "experiment_id": ranking.experiment.id,
        "message": alerts_line(ranking).rpartition(" (")[0],
    }


def _choices(project: Project, _: None) -> dict[str, Any]:
    suite = compiled(project)
    criteria = suite.averages
    weighting, alerts = (
        load_weighting(suite.top, criteria),
        AlertSettings(suite.top.child("alerts")),
    )
    names = [*DIMENSIONS, *criteria] if suite.scorer else [*criteria, COST]
    return {
        "dataset": suite.source.name,
        "datasets": [*suite.top.child("datasets").written],
        "variants": [*suite.variants],
        "judged": suite.scorer is not None,
        "preset": weighting.preset,
        "weights": {name: weighting.weights.get(name, 0) for name in names},
        "alerts": "alerts" in suite.top,
        "baseline": alerts.baseline,
        "min_drop": alerts.min_drop,
    }


def _record(project: Project, name: str) -> dict[str, Any]:
    """The page's data comes as text, which the server need not take apart."""
    result, sides = reopen_any(project, name, None)
    data = page_data(result, sides)
    kind = "experiment" if isinstance(result, Ranking) else "run"
    return {"headline": data["headline"], "kind": kind, "data": compact(data)}


def _tell(said: dict[str, Any]) -> None:
    print(compact(said), flush=True)


def main(config: str, job: str, argument: str) -> None:
    give_way()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    jobs = {"experiment": _experiment, "choices": _choices, "record": _record}
    try:
        with Project(Path(config)) as project:
            _tell(jobs[job](project, json.loads(argument)))  # type: ignore[operator]
    except OloproofError as error:
        _tell({"error": str(error)})
    except KeyboardInterrupt:
        _tell({"status": "stopped", "message": "Cancelled. All that finished is kept."})


if __name__ == "__main__":
    main(*sys.argv[1:])
