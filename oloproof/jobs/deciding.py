"""`run`, `gate` and `compare`: the jobs that end in a decision."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oloproof.build.events import Listener
from oloproof.build.meter import Meter
from oloproof.build.stops import Stop
from oloproof.core.rules import Policy
from oloproof.core.runs import Run, RunStatus, timestamp
from oloproof.errors import UsageError
from oloproof.jobs.assessing import assess, refuse_rules_on, require_rules
from oloproof.jobs.building import Planned, Request, build, make_plan, user_manner, without_policy
from oloproof.jobs.changes import incomparable
from oloproof.jobs.loading import Choice, load, policies_for
from oloproof.jobs.project import Project
from oloproof.policy.assessment import Assessment
from oloproof.stats import preload
from oloproof.store.comparisons import StoredComparison

_NO_COMPARE_RULES = (
    "No rule compares the runs, so what was lost decides nothing. Add one to compare.yaml, such as "
    "`rules: [{id: nothing-broke, metric: NAME, max_lost: 0}]`."
)


class RunOptions(NamedTuple):
    policy: Path | None = None
    baseline: str | None = None
    force: bool = False
    choice: Choice = Choice()


def run_suite(
    project: Project, options: RunOptions, listener: Listener, baseline_listener: Listener
) -> Assessment:
    paths = [options.policy or project.beside("release.yaml")]
    paths += [project.beside("compare.yaml")] * (options.baseline is not None)
    with project.locked(listener.notice):
        loaded = load(project, paths, options.choice)
        require_rules(loaded.policies, on_runs=True, on_pairs=options.baseline is not None)
        meter, baseline = Meter(loaded.suite.budget, loaded.suite.pricing), None
        if options.baseline is not None:
            from oloproof.jobs.baseline import baseline_run

            baseline = baseline_run(project, loaded, options.baseline, baseline_listener, meter)
            if not baseline.complete:
                return assess(project, baseline, loaded.policies)
        planned = make_plan(project, loaded, Request(force=options.force))
        if baseline is not None:
            _check_comparable(project, planned, baseline, loaded.policies)
        if not planned.survey.idle:
            preload()
        run = build(project, planned, listener, meter)
        try:
            if run.complete:
                listener.analysing()
            if listener.gone and run.complete:
                run = Stop.closed_pipe().mark(run)
            return _decide(project, run, loaded.policies, baseline)
        except KeyboardInterrupt:
            project.evidence.runs.save(run := Stop.interrupted().mark(run))
            return assess(project, run, loaded.policies)


def gate_run(project: Project, name: str, policy: Path | None) -> Assessment:
    run, path = project.run(name), policy or project.beside("release.yaml")
    if path is None:
        raise UsageError("there is no release.yaml beside the config. Write one, or use --policy.")
    policies = policies_for(project, run, [path])
    require_rules(policies, on_runs=True, on_pairs=False)
    assessment = assess(project, run, policies)
    compared = [c for c in project.evidence.comparisons.newest_first() if c.candidate == run.id]
    notes = (
        f"Its comparison ({c.release_action}) is not decided here: `oloproof compare "
        f"{c.candidate} {c.baseline}` does that."
        for c in compared[:1]
        if c.release_action
    )
    return replace(assessment, notes=(*assessment.notes, *notes))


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


def reopen(project: Project, stored: StoredComparison, policy: Path | None = None) -> Assessment:
    """A stored comparison, under the policy that it was made with if that still fits it."""
    run, baseline = project.run(stored.candidate), project.run(stored.baseline)
    try:
        policies = policies_for(
            project, run, [policy or (project.root / stored.policy if stored.policy else None)]
        )
        require_rules(policies, on_runs=False, on_pairs=True)
        assessment = assess(project, run, policies, baseline, on_runs=False)
    except UsageError:
        if policy is not None:
            raise
        assessment = assess(project, run, [], baseline)
    assert assessment.comparison is not None
    return replace(assessment, comparison=assessment.comparison._replace(id=stored.id))


def _decide(
    project: Project, run: Run, policies: Sequence[Policy], baseline: Run | None
) -> Assessment:
    if not policies:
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
    if not policies:
        note = "There is no release.yaml beside the config."
        if project.beside("compare.yaml"):
            note += " compare.yaml is decided only with --baseline."
        assessment = replace(assessment, notes=(note,))
    return replace(assessment, run=run)


def _check_comparable(
    project: Project, planned: Planned, baseline: Run, policies: Sequence[Policy]
) -> None:
    """Before the candidate costs a call."""
    plan = planned.plan
    refused = incomparable(
        project.evidence,
        replace(baseline, metrics=plan.suite.metrics, user_manner=user_manner(plan)),
        baseline,
    )
    for step in plan.judges:
        if not plan.traces[step.name].cover(baseline.traces.get(step.name, {})):
            refused.setdefault(step.name, "its evaluator's code has changed since the baseline")
    refuse_rules_on(refused, policies)


def _keep_comparison(
    project: Project, assessment: Assessment, policies: Sequence[Policy], at: str
) -> None:
    if (comparison := assessment.comparison) is None:
        return
    names = [p.name for p in policies if any(rule.kind.compares for rule in p.rules)]
    project.evidence.comparisons.save(
        StoredComparison(
            comparison.id,
            assessment.run.id,
            comparison.baseline.id,
            at,
            os.path.relpath(names[-1], project.root) if names else None,
            assessment.decision.action if assessment.decision and names else None,
        )
    )
