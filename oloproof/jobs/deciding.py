"""`run` and `compare`: the jobs that make a decision and store it."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oloproof.build.early import Settler
from oloproof.build.events import Listener
from oloproof.build.stops import Stop
from oloproof.core.metrics import MetricKind
from oloproof.core.records import Prefix
from oloproof.core.rules import Policy
from oloproof.core.runs import Run, RunStatus, timestamp
from oloproof.errors import UsageError
from oloproof.jobs.assessing import assess, refuse_rules_on, require_rules
from oloproof.jobs.changes import files_of_system, incomparable
from oloproof.jobs.lanes import Lanes, LaneSpec, Planned, Request
from oloproof.jobs.latest import resolve_baseline
from oloproof.jobs.loading import Loaded, Overrides, load, policies_for
from oloproof.jobs.notes import suite_notes, unvalidated_code
from oloproof.jobs.project import Project
from oloproof.plan.assumptions import GUESSED
from oloproof.plan.causes import describe_change, summarise
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Action
from oloproof.stats import preload
from oloproof.store.comparisons import StoredComparison
from oloproof.worker.interpreter import probing_ahead

_NO_COMPARE_RULES = (
    "No rule compares the runs, so what was lost decides nothing. Add one to compare.yaml, such as "
    "`rules: [{id: nothing-broke, metric: NAME, max_lost: 0}]`."
)


class RunOptions(NamedTuple):
    """The options of `oloproof run`."""

    policy: Path | None = None
    baseline: str | None = None
    request: Request = Request()
    overrides: Overrides = Overrides()
    stop_early: bool = False


def run_suite(
    project: Project, options: RunOptions, listener: Listener, baseline_listener: Listener
) -> Assessment:
    if options.stop_early:
        _refuse_to_replace_a_part(options)
    paths = [options.policy or project.beside("release.yaml")]
    if options.baseline is not None:
        paths.append(project.beside("compare.yaml"))
    with project.locked(listener.notice), ExitStack() as stack:
        loaded = load(project, paths, options.overrides)
        require_rules(loaded.policies, on_runs=True, on_pairs=options.baseline is not None)
        opened: Run | LaneSpec | None = None
        if options.baseline is not None:
            from oloproof.jobs.baseline import open_baseline

            name = resolve_baseline(
                project, options.baseline, loaded.suite.dataset, baseline_listener.notice
            )
            opened = stack.enter_context(open_baseline(project, loaded, name, baseline_listener))
        candidate = LaneSpec(loaded, options.request, listener)
        # A git baseline is a second lane of the candidate's build.
        lanes = Lanes(project, [candidate, opened] if isinstance(opened, LaneSpec) else [candidate])
        watch = None
        if options.stop_early:
            from oloproof.jobs.early import GateWatch

            stored = opened if isinstance(opened, Run) else None
            watch = GateWatch(project, loaded, opened is not None, stored)
        run, baseline = _build(project, lanes, opened, watch)
        try:
            run = _with_gate(project, run, loaded, baseline)
            if run.complete and baseline is not None and baseline.complete:
                run = _follow_up(project, lanes, run, baseline)
            if run.is_decidable:
                listener.analysing()
            if listener.gone and run.is_decidable:
                run = Stop.closed_pipe().mark(run)
            return _decide(project, run, loaded.policies, baseline)
        except KeyboardInterrupt:
            project.evidence.runs.save(run := Stop.interrupted().mark(run))
            return assess(project, run, loaded.policies)


def _refuse_to_replace_a_part(options: RunOptions) -> None:
    """Refuse --stop-early with a flag that replaces results.

    An early stop would leave most of the old results in use, and bias the next prediction.
    """
    replacing = {
        "--force": options.request.force,
        "--recheck": options.request.recheck,
        "--retry-errors": options.overrides.retry_errors,
    }
    for flag in filter(replacing.get, replacing):
        raise UsageError(
            f"{flag} replaces stored results, and --stop-early would leave most of them as they "
            "are. Keep one of the two. For a quick look at new samples, use --fresh --stop-early."
        )


def _build(
    project: Project, lanes: Lanes, baseline: Run | LaneSpec | None, settler: Settler | None
) -> tuple[Run, Run | None]:
    system = lanes.specs[0].loaded.suite.system
    with probing_ahead([system.workspace] if system.runs_code and not system.command else []):
        from oloproof.jobs.building import build  # It is imported while that interpreter starts.

        lanes.specs[0].listener.waiting()
        planned = lanes.plan()
    planned = lanes.prepare(planned)
    if isinstance(baseline, Run):
        _check_comparable(project, planned[0], baseline, lanes.specs[0].loaded.policies)
    suite = planned[0].suite
    only_rates = suite.replicates == 1 and all(m.kind == MetricKind.RATE for m in suite.metrics)
    if not planned[0].survey.idle and (baseline is not None or not only_rates):
        preload()
    run, *others = build(project, lanes, planned, settler)
    if not isinstance(baseline, LaneSpec):
        return run, baseline
    from oloproof.jobs.baseline import confirm

    assert baseline.isolation is not None
    return run, confirm(project, baseline.isolation, planned[1], others[0], run)


def _follow_up(project: Project, lanes: Lanes, run: Run, baseline: Run) -> Run:
    from oloproof.jobs.follow_ups import confirm_losses, judge_pairs

    run = judge_pairs(project, lanes, run, baseline)
    policies = lanes.specs[0].loaded.policies
    return confirm_losses(project, lanes, run, baseline, policies) if run.complete else run


def compare_runs(
    project: Project, candidate: str, baseline: str, policy: Path | None
) -> Assessment:
    runs = project.run(candidate), project.run(baseline)
    policies = policies_for(project, runs[0], [policy or project.beside("compare.yaml")])
    require_rules(policies, on_runs=False, on_pairs=True)
    assessment = assess(project, runs[0], policies, runs[1], on_runs=False)
    _keep_comparison(project, assessment, policies, timestamp())
    if runs[0].baseline_ref or runs[0].started_at < runs[1].started_at:
        which = (
            f"was built from {runs[0].baseline_ref}" if runs[0].baseline_ref else "is the older run"
        )
        note = f"The candidate {which}. If they are the wrong way round, name the candidate first."
        assessment = replace(assessment, notes=(*assessment.notes, note))
    return assessment


def _with_gate(project: Project, run: Run, loaded: Loaded, baseline: Run | None) -> Run:
    """Store what the run is to be gated by, so that it can be decided again in the same way."""
    run = replace(
        run,
        policies=tuple(_from_root(project, policy) for policy in loaded.policies),
        baseline=baseline.id if baseline else None,
        warnings=(*run.warnings, *suite_notes(project, loaded), *unvalidated_code(loaded, run)),
    )
    if baseline is not None:  # Even if the comparison is then refused, the run was meant for one.
        project.evidence.runs.save(run)
    return run


def _from_root(project: Project, policy: Policy) -> str:
    return os.path.relpath(policy.name, project.root)


def _decide(
    project: Project, run: Run, policies: Sequence[Policy], baseline: Run | None
) -> Assessment:
    if not policies:
        from oloproof.jobs.building import without_policy

        run = without_policy(project, run)
    assessment = assess(project, run, policies, baseline)
    decision = assessment.decision
    run = replace(
        run,
        status=RunStatus.DECIDED if run.status == RunStatus.BUILT else run.status,
        release_action=decision.action if decision else None,
        exit_code=assessment.exit_code,
    )
    project.evidence.runs.save(run)
    _keep_comparison(project, assessment, policies, run.started_at)
    if policies and baseline and not any(r.kind.compares for p in policies for r in p.rules):
        assessment = replace(assessment, notes=(*assessment.notes, _NO_COMPARE_RULES))
    if not policies and not project.inline:
        note = "There is no release.yaml beside the config."
        if project.beside("compare.yaml"):
            note += " compare.yaml is decided only with --baseline."
        assessment = replace(assessment, notes=(*assessment.notes, note))
    return replace(assessment, run=run)


def _check_comparable(
    project: Project, planned: Planned, baseline: Run, policies: Sequence[Policy]
) -> None:
    """Refuse a rule that cannot compare the two runs, before the candidate costs a call."""
    from oloproof.jobs.building import new_run

    plan = planned.plan
    draft = replace(new_run(project, planned.suite, plan), baseline=baseline.id)
    refused = incomparable(project.evidence, draft, baseline)
    systems = files_of_system(project.evidence, baseline)
    tested = [step for step in plan.every_step.values() if step.spec.under_test]
    systems.update(name for step in tested for name in step.logs.declared.files)
    for step in (step for step in plan.columns if step not in tested):
        changes = [
            describe_change(read, now)
            for prefix in baseline.traces.get(step.name, {}).items()
            for read, now in step.logs.changes(Prefix(*prefix))
            if read.kind != GUESSED or read.name not in systems
        ]
        if changes:
            reason = f"its evaluator's code has changed since the baseline ({summarise(changes)})"
            refused.setdefault(step.name, reason)
    for metric in draft.metrics:
        for name in filter(refused.get, metric.needs):
            refused.setdefault(metric.name, f"it rests on '{name}', and {refused[name]}")
    refuse_rules_on(refused, policies)


def _keep_comparison(
    project: Project, assessment: Assessment, policies: Sequence[Policy], at: str
) -> None:
    if (comparison := assessment.comparison) is None:
        return
    names = [_from_root(project, p) for p in policies if any(r.kind.compares for r in p.rules)]
    rulings = assessment.decision.rulings if assessment.decision else ()
    project.evidence.comparisons.save(
        StoredComparison(
            comparison.id,
            assessment.run.id,
            comparison.baseline.id,
            at,
            names[-1] if names else None,
            assessment.decision.action if assessment.decision and names else None,
            any(r.rule.kind.compares and r.action == Action.BLOCK for r in rulings),
        )
    )
