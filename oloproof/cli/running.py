"""What `run` does with one suite, and with several."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oloproof.cli.output import watcher, write_file, write_reports
from oloproof.cli.suites import Suites
from oloproof.core.posix import on_stop_signals
from oloproof.core.runs import RunStatus, timestamp
from oloproof.errors import Exit, highest
from oloproof.jobs.deciding import RunOptions, run_suite
from oloproof.jobs.project import Project
from oloproof.jobs.suites import baseline_for, require_common_baseline, suites_gone
from oloproof.policy.assessment import Assessment
from oloproof.report.events import EventStream
from oloproof.report.screen import Screen
from oloproof.report.terminal import show_run


class Outputs(NamedTuple):
    """Where a run's results are written."""

    as_json: bool
    junit: Path | None
    markdown: Path | None

    def screen(self) -> Screen:
        return Screen(sys.stderr if self.as_json else sys.stdout)


def run_one(
    config: Path | None, chosen: RunOptions, outputs: Outputs, writes_reports: bool, note: str = ""
) -> tuple[int, Assessment]:
    screen = outputs.screen()
    events = EventStream(screen, sys.stdout)
    with Project(config) as project, events, on_stop_signals(project.interrupts.fire):
        project.note_outputs(outputs.junit, outputs.markdown)
        listener = events if outputs.as_json else watcher()
        assessment = run_suite(project, chosen, listener, watcher(beside=listener))
        if note:
            assessment = replace(assessment, notes=(note, *assessment.notes))
        show_run(screen, assessment)
        if writes_reports:
            write_reports(assessment, outputs.junit, outputs.markdown)
        events.finished(assessment.run, assessment.exit_code)
    return assessment.exit_code or (Exit.UNFINISHED if events.gone else Exit.OK), assessment


def run_several(suites: Suites, chosen: RunOptions, outputs: Outputs) -> int:
    from oloproof.report.junit import suites_junit
    from oloproof.report.markdown import suites_markdown
    from oloproof.report.suites import SuiteOutcome, show_suites

    def run(config: Path) -> tuple[int, Assessment]:
        baseline, note = baseline_for(config, chosen.baseline)
        code, assessment = run_one(config, chosen._replace(baseline=baseline), outputs, False, note)
        suites.is_stopped = assessment.run.status == RunStatus.CANCELLED
        return code, assessment

    require_common_baseline(chosen.baseline)
    outcomes = []
    for label, value, error in suites.attempts(run):
        if error is not None:
            outcomes.append(SuiteOutcome(label, error.exit_code, error=str(error)))
        elif value is not None:
            outcomes.append(SuiteOutcome(label, *value))
    gone = suites_gone(chosen.baseline) if suites.are_all else []
    outcomes += [
        SuiteOutcome(
            label,
            Exit.OK,
            error=f"{chosen.baseline} has this suite, but the working tree does not.",
        )
        for label in gone
    ]
    code = highest(each.exit_code for each in outcomes)
    show_suites(outputs.screen(), outcomes)
    if outputs.junit is not None:
        write_file(outputs.junit, suites_junit(outcomes))
    if outputs.markdown is not None:
        write_file(outputs.markdown, suites_markdown(outcomes))
    if outputs.as_json:
        listed = [
            {
                "suite": each.label,
                "run_id": each.assessment and each.assessment.run.id,
                "exit_code": each.exit_code,
                "error": each.error or None,
            }
            for each in outcomes
        ]
        event = {"run_id": None, "timestamp": timestamp(), "type": "suites_finished"}
        print(json.dumps(event | {"exit_code": code, "suites": listed}), flush=True)
    return code
