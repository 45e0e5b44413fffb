"""Planning a suite, and building it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from oloproof.build.builder import Builder
from oloproof.build.events import Listener
from oloproof.build.meter import Meter
from oloproof.build.site import Site
from oloproof.core.canonical import digest
from oloproof.core.runs import Run, RunStatus, new_id, timestamp
from oloproof.errors import UsageError
from oloproof.jobs.loading import Choice, Loaded, load
from oloproof.jobs.project import Project
from oloproof.plan.causes import Causes
from oloproof.plan.coverage import paths_read
from oloproof.plan.plan import Plan
from oloproof.plan.selection import Selection
from oloproof.plan.suite import Suite
from oloproof.plan.survey import Survey, survey
from oloproof.plan.traces import Traces


class Request(NamedTuple):
    patterns: Sequence[str] = ()
    where: str | None = None
    force: bool = False


class Planned(NamedTuple):
    plan: Plan
    survey: Survey
    causes: Causes
    history: list[Run]


def make_plan(
    project: Project, loaded: Loaded, request: Request, evaluators: dict[str, Traces] | None = None
) -> Planned:
    suite = loaded.suite
    selection = Selection(suite, loaded.rules, *request)
    plan = Plan(suite, loaded.dataset, project.evidence, selection, evaluators, _fingerprint(suite))
    history = project.history(loaded.suite.variant)
    causes = Causes(plan, history[0] if history else None)
    return Planned(plan, survey(plan, causes), causes, history or project.history(any_variant=True))


def plan_variants(project: Project, loaded: Loaded, request: Request) -> dict[str, Planned]:
    suite = loaded.suite.scored()
    evaluators: dict[str, Traces] = {}
    return {
        name: make_plan(project, loaded._replace(suite=suite.as_variant(name)), request, evaluators)
        for name in suite.variants
    }


def build(
    project: Project,
    planned: Planned,
    listener: Listener,
    meter: Meter | None = None,
    baseline: tuple[str, str] | None = None,
) -> Run:
    return build_together(project, [planned], listener, meter, baseline)[0]


def build_together(
    project: Project,
    plans: Sequence[Planned],
    listener: Listener,
    meter: Meter | None = None,
    baseline: tuple[str, str] | None = None,
) -> list[Run]:
    """The caller holds the build lock."""
    work = [(each.plan, each.survey, new_run(project, each.plan, baseline)) for each in plans]
    for plan, surveyed, _ in work:
        listener.planned(plan, surveyed)
    suite = plans[0].plan.suite
    site = partial(_site, [each.plan for each in plans])
    meter = meter or Meter(suite.budget, suite.pricing)
    return Builder(work, listener, meter, site, lambda plan: _fingerprint(plan.suite)).build()


def unbuilt_run(project: Project, loaded: Loaded, baseline: tuple[str, str]) -> Run:
    """The record of a baseline that is not to be built."""
    plan = Plan(loaded.suite, loaded.dataset, project.evidence, Selection(loaded.suite))
    return new_run(project, plan, baseline)


def _fingerprint(suite: Suite) -> str | None:
    if suite.system.fingerprint is None:
        return None
    from oloproof.jobs.fingerprint import take_fingerprint

    return take_fingerprint(*suite.system.fingerprint)


def _site(plans: Sequence[Plan]) -> Site:
    if (cluster := plans[0].suite.cluster) is None:
        return Site()
    from oloproof.cluster.site import Cluster

    return Cluster(*cluster, plans)


def new_run(project: Project, plan: Plan, baseline: tuple[str, str] | None = None) -> Run:
    """`baseline` is the ref and the commit being built, if any."""
    suite = plan.suite
    ref, commit = baseline or (None, None)
    if suite.system.remote:
        from oloproof.jobs.git import clean_commit

        commit = clean_commit(suite.workspace.repository)
    return Run(
        id=new_id("run"),
        project=suite.top["project"],
        config=project.config.name,
        system=suite.system.name,
        system_version=suite.workspace.secrets.mask(suite.system.version),
        suite_digest=f"sha256:{plan.digest}",
        started_at=timestamp(),
        cases=plan.dataset.cases,
        replicates=suite.replicates,
        grouped=plan.dataset.grouped,
        metrics=suite.metrics,
        first_result=plan.first_result,
        variant=suite.variant,
        dataset=suite.dataset,
        blocks=plan.dataset.digests,
        identities={step.name: step.identity for step in plan.steps.values()},
        slices=tuple(suite.top["slices"]),
        min_slice_support=suite.top["min_slice_support"],
        concurrency=(suite.system_concurrency, suite.judge_concurrency),
        remote=suite.system.remote,
        user=user_subject(project, plan),
        user_manner=user_manner(plan),
        persona_field=suite.system.user.persona_field if suite.system.user else None,
        commit=commit,
        baseline_ref=ref,
    )


def user_manner(plan: Plan) -> str | None:
    user = plan.suite.system.user
    return digest(user.manner()) if user else None


def user_subject(project: Project, plan: Plan) -> str | None:
    """People validate one simulated user on one set of personas, whatever system it talked to."""
    if (user := plan.suite.system.user) is None:
        return None

    def personas() -> str:
        cases = project.evidence.cases(plan.dataset.digests)
        return digest(sorted({digest(user.persona(case)) for case in cases}))

    key = ["personas", user.persona_field, plan.dataset.blocks]
    return digest([user_manner(plan), project.cache.remember(key, personas)])


def build_targets(
    project: Project, request: Request, choice: Choice, listener: Listener
) -> tuple[Run, set[str]]:
    """The run, and the paths that it rests on."""
    policy = project.beside("release.yaml")
    with project.locked(listener.notice):
        loaded = load(project, [policy], choice)
        planned = make_plan(project, loaded, request)
        if request.where and not planned.survey.rows:
            raise UsageError(
                "--where chooses no case. An id, like a CSV cell, is text and needs quotes."
            )
        run = without_policy(project, build(project, planned, listener))
    own = (project.config, policy, loaded.suite.source.path, loaded.suite.workspace.env_file)
    return run, paths_read(planned.plan, run.traces) | {str(path) for path in own if path}


def without_policy(project: Project, run: Run) -> Run:
    """With no rule to weigh them, targets in error leave a run unfinished."""
    if run.status == RunStatus.BUILT and run.errors:
        run = replace(run, status=RunStatus.RUN_ERROR)
        project.evidence.runs.save(run)
    return run
