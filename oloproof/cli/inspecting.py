"""`inspect`, for each kind of record."""

from __future__ import annotations

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from oloproof.cli import options

if TYPE_CHECKING:
    from oloproof.core.experiments import Experiment
    from oloproof.core.runs import Run
    from oloproof.jobs.project import Project
    from oloproof.store.comparisons import StoredComparison

_MOST_SHOWN = 50


class _Asked(NamedTuple):
    failures: bool
    criterion: str | None
    everything: bool
    case_id: str | None
    limit: int | None
    as_json: bool


@click.command(epilog="Example: oloproof inspect latest --failures")
@options.stored("name", "ID")
@options.config
@click.option(
    "--failures",
    is_flag=True,
    help="List the failed and missing cases. For a comparison, list the lost ones.",
)
@click.option(
    "--criterion",
    metavar="NAME",
    help="List the failures of this criterion only. For a score, list the worst cases first.",
)
@click.option("--all", "everything", is_flag=True, help="Every case of a run.")
@click.option("--case", "case_id", metavar="ID", help="One case in full, with its traceback.")
@click.option(
    "--calls",
    is_flag=True,
    help="With --case, its model calls and tool calls; for a comparison, from where they differ.",
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    help=f"How many cases. By default {_MOST_SHOWN}, or all in JSON.",
)
@options.as_json
def inspect(
    name: str,
    config: Path | None,
    failures: bool,
    criterion: str | None,
    everything: bool,
    case_id: str | None,
    calls: bool,
    limit: int | None,
    as_json: bool,
) -> None:
    """Read a stored run, comparison or experiment.

    ID is an id, a unique start or end of one, latest or latest~N. `cmp` and `exp` alone are the
    newest comparison and experiment.
    """
    from oloproof.core.experiments import Experiment
    from oloproof.core.runs import Run
    from oloproof.jobs.project import Project

    limit = limit or (None if as_json else _MOST_SHOWN)
    if criterion is not None and (everything or case_id is not None):
        raise click.UsageError("--criterion lists failures. Leave it out beside --all or --case.")
    if calls and case_id is None:
        raise click.UsageError("--calls shows one case's calls. Name the case with --case ID.")
    asked = _Asked(
        failures or criterion is not None, criterion, everything, case_id, limit, as_json
    )
    with Project(config) as project:
        record = project.record(name)
        if calls and case_id is not None:
            _inspect_calls(project, record, case_id, as_json)
        elif isinstance(record, Run):
            _inspect_run(project, record, asked)
        elif isinstance(record, Experiment):
            _inspect_experiment(project, record, asked)
        else:
            _inspect_comparison(project, record, asked)


def _inspect_calls(
    project: Project, record: Run | StoredComparison | Experiment, case_id: str, as_json: bool
) -> None:
    from oloproof.cli.output import print_json
    from oloproof.core.experiments import Experiment
    from oloproof.core.runs import Run
    from oloproof.jobs.inspection import baseline_cases, calls_of, cases_named
    from oloproof.report.calls import calls_document, parting_document, show_calls, show_parting
    from oloproof.report.screen import Screen

    if isinstance(record, Run):
        ids = {"run": record.id}
    elif isinstance(record, Experiment):
        ids = record.runs
    else:
        ids = {"candidate": record.candidate}
    evidence, screen, runs = project.evidence, Screen(sys.stdout), [*map(project.run, ids.values())]
    details = [cases_named(evidence, run, [case_id])[case_id] for run in runs]
    sides = {name: calls_of(evidence, each) for name, each in zip(ids, details, strict=True)}
    document: dict[str, Any] = {"scenario_id": case_id}
    if not isinstance(record, Run | Experiment):
        earlier = baseline_cases(evidence, runs[0], project.run(record.baseline), [case_id])
        sides["baseline"] = calls_of(evidence, earlier[case_id])
        document["parting"] = [*map(parting_document, sides["baseline"], sides["candidate"])]
    if as_json:
        found = {name: [*map(calls_document, cases)] for name, cases in sides.items()}
        print_json(document | {"replicates": found})
    elif "parting" in document:
        show_parting(screen, sides["baseline"], sides["candidate"])
    else:
        for name, cases in sides.items():
            if isinstance(record, Experiment):
                screen.line(f"Variant {name}", "bold")
            show_calls(screen, cases)


def _inspect_run(project: Project, run: Run, asked: _Asked) -> None:
    from oloproof.cli.output import stream_json
    from oloproof.core.metrics import MetricKind
    from oloproof.jobs import inspection
    from oloproof.jobs.assessing import assess
    from oloproof.report.cases import failure_count, show_case, show_cases, show_worst
    from oloproof.report.documents import case_document, evidence_document
    from oloproof.report.screen import Screen
    from oloproof.report.terminal import show_evidence

    inspection.require_criterion([run], asked.criterion)
    screen, evidence, assessment = Screen(sys.stdout), project.evidence, assess(project, run, [])
    metric = run.metric(asked.criterion) if asked.criterion else None
    if metric is not None and metric.kind in (MetricKind.MEAN, MetricKind.PREFERENCE):
        worst, total = inspection.worst_scores(evidence, run, metric, asked.limit)
        if asked.as_json:
            stream_json(evidence_document(assessment), "results", map(case_document, worst))
        else:
            show_worst(screen, worst, total, metric.name, run.replicates > 1)
        return
    if asked.case_id is not None:
        details = iter(inspection.cases_named(evidence, run, [asked.case_id])[asked.case_id])
    elif asked.failures:
        details = islice(inspection.failures(evidence, run, asked.criterion), asked.limit)
    else:
        details = islice(
            inspection.all_cases(evidence, run), asked.limit if asked.everything else 0
        )
    if asked.as_json:
        stream_json(evidence_document(assessment), "results", map(case_document, details))
    elif asked.case_id is not None:
        show_case(screen, [*details])
    else:
        wrong = inspection.count_failures(evidence, run, asked.criterion)
        total = wrong if asked.failures else run.cases * run.replicates
        if not asked.failures and not asked.everything:
            show_evidence(screen, assessment)
        elif total:
            show_cases(screen, details, run.replicates > 1, asked.failures)
            if asked.limit and total > asked.limit:
                screen.line(
                    f"Showing {asked.limit} of {total:,}. --limit shows more, and --json all."
                )
        more = (
            "--case ID shows one in full."
            if asked.failures or asked.everything
            else "--failures lists them."
        )
        built = None if run.complete else inspection.count_built(evidence, run)
        screen.line(f"{failure_count(run, wrong, built)} {more if wrong else ''}")


def _inspect_comparison(project: Project, stored: StoredComparison, asked: _Asked) -> None:
    from oloproof.cli.output import stream_json
    from oloproof.jobs.inspection import (
        baseline_cases,
        cases_named,
        require_criterion,
    )
    from oloproof.jobs.redeciding import reopen
    from oloproof.policy.blame import changed_cases, undecided_cases
    from oloproof.report.cases import show_change
    from oloproof.report.documents import case_document, decision_document
    from oloproof.report.screen import Screen
    from oloproof.report.terminal import show_comparison

    screen, assessment = Screen(sys.stdout), reopen(project, stored)
    require_criterion([assessment.run], asked.criterion)
    changed = (
        [asked.case_id]
        if asked.case_id
        else changed_cases(assessment, asked.failures, asked.criterion)
    )
    if asked.failures and not asked.case_id:
        missing = undecided_cases(project.evidence, assessment, asked.criterion)
        changed = [*dict.fromkeys(changed + missing)]
    ids = changed[: asked.limit]
    now = cases_named(project.evidence, assessment.run, ids)
    before = baseline_cases(project.evidence, assessment.run, project.run(stored.baseline), ids)
    if asked.as_json:
        sides = {"baseline": before, "candidate": now}
        pairs = (
            {name: [*map(case_document, side[i])] for name, side in sides.items()} for i in ids
        )
        stream_json(decision_document(assessment), "results", pairs)
        return
    if not asked.case_id and not asked.failures:
        show_comparison(screen, assessment)
    for each in ids:
        show_change(screen, before[each], now[each])
    if len(ids) < len(changed):
        screen.line(f"Showing {len(ids)} of {len(changed):,}. --limit shows more, and --json all.")
    elif not ids:
        screen.line("No paired case got worse." if asked.failures else "No paired case changed.")


def _inspect_experiment(project: Project, experiment: Experiment, asked: _Asked) -> None:
    from oloproof.cli.output import stream_json
    from oloproof.jobs.experimenting import ranking_of
    from oloproof.jobs.inspection import require_criterion
    from oloproof.jobs.records import experiment_sides
    from oloproof.report.cases import show_side_by_side
    from oloproof.report.documents import case_document
    from oloproof.report.ranking import ranking_document, show_ranking
    from oloproof.report.screen import Screen

    screen, ranking = Screen(sys.stdout), ranking_of(project, experiment)
    sides = experiment_sides(project, ranking, asked.criterion)
    require_criterion([*sides.runs.values()], asked.criterion)
    cases = (
        iter([sides.named(asked.case_id)]) if asked.case_id else sides.worst_first(asked.failures)
    )
    if asked.as_json:
        answers = (
            {side: case_document(d) for side, d in each.answers.items()}
            for each in islice(cases, asked.limit)
        )
        stream_json(ranking_document(ranking), "results", answers)
        return
    if not asked.case_id and not asked.failures:
        show_ranking(screen, ranking)
    for each in islice(cases, asked.limit):
        show_side_by_side(screen, each, whole=bool(asked.case_id))
    if next(cases, None):
        screen.line(
            f"Showing {asked.limit}, the regressions and failures first. --limit shows more."
        )


COMMANDS = (inspect,)
