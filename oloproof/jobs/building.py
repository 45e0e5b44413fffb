"""Builds planned lanes, and makes the record of each run."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from oloproof.build.backend import Backend
from oloproof.build.builder import Builder, Work
from oloproof.build.early import Settler
from oloproof.build.events import Listener
from oloproof.compiler.suite import Suite
from oloproof.config.dataset.blocks import Dataset
from oloproof.core.canonical import digest
from oloproof.core.runs import Run, RunStatus, new_id, timestamp
from oloproof.errors import UsageError
from oloproof.jobs.lanes import Lanes, LaneSpec, Planned, Request
from oloproof.jobs.loading import Loaded, Overrides, load
from oloproof.jobs.project import Project
from oloproof.jobs.subjects import subject_of
from oloproof.plan.coverage import paths_read
from oloproof.plan.plan import Plan


def build(
    project: Project,
    lanes: Lanes,
    planned: Sequence[Planned],
    settler: Settler | None = None,
    on_start: Callable[[list[Run]], None] = lambda runs: None,
) -> list[Run]:
    """Build the lanes, and give their runs.

    `planned` is what `lanes.prepare` gave. The caller holds the build lock.
    """
    work: dict[int, Work] = {}
    # A baseline is announced first, and its id must sort before that of its candidate.
    for number in sorted(range(len(planned)), key=lambda n: lanes.specs[n].isolation is None):
        spec, (plan, survey, _, _, suite) = lanes.specs[number], planned[number]
        ref = spec.isolation.ref if spec.isolation else None
        removed, changed = spec.dropped_cases
        run = replace(
            new_run(project, suite, plan, ref), removed_cases=removed, changed_cases=changed
        )
        work[number] = Work(plan, survey, run, spec.listener, lanes.accounts[number])
        if ref is not None:
            spec.listener.notice(f"Baseline {ref[0]} ({ref[1][:12]})")
        if not (spec.isolation and spec.isolation.has_borrowed):
            spec.listener.planned(plan, survey)
        if ref is not None:
            spec.listener.notice("Candidate")
    in_order = [work[number] for number in sorted(work)]
    on_start([each.run for each in in_order])
    runs = run_builder(project, lanes, planned[0].suite, in_order, settler=settler)
    return [_with_subjects(project, *each) for each in zip(runs, planned, strict=True)]


def run_builder(
    project: Project,
    lanes: Lanes,
    suite: Suite,
    work: Sequence[Work],
    saves_runs: bool = True,
    backend: Backend | None = None,
    settler: Settler | None = None,
) -> list[Run]:
    def connect() -> Backend:
        return backend or _backend(suite, [each.plan for each in work])

    return Builder(work, lanes.meter, project.interrupts, connect, saves_runs, settler).build()


def _with_subjects(project: Project, run: Run, planned: Planned) -> Run:
    steps = (planned.plan.steps[name] for name in run.criteria)
    found = {step.name: subject_of(step, run.traces.get(step.name, {})) for step in steps}
    if subjects := {name: each for name, each in found.items() if each != run.identities[name]}:
        project.evidence.runs.save(run := replace(run, subjects=subjects))
    return run


def _backend(suite: Suite, plans: Sequence[Plan]) -> Backend:
    if suite.cluster is None:
        from oloproof.build.head_start import LocalBackend

        return LocalBackend()
    from oloproof.cluster.backend import Cluster, ClusterOptions

    pools = (suite.system_concurrency, suite.judge_concurrency)
    return Cluster(ClusterOptions(*suite.cluster, suite.options.python, suite.budget, pools), plans)


def new_run(
    project: Project, suite: Suite, plan: Plan, baseline: tuple[str, str] | None = None
) -> Run:
    """The record of a run that is about to be built.

    `baseline` is the ref and the commit being built, if any.
    """
    ref, commit = baseline or (None, None)
    if suite.system.remote:
        from oloproof.jobs.git import clean_commit

        commit = clean_commit(suite.workspace.repository)
    return Run(
        id=new_id("run"),
        project=suite.options.project,
        config=project.config.name,
        system=suite.system.name,
        system_version=suite.workspace.secrets.mask(suite.system.version),
        suite_digest=f"sha256:{plan.digest}",
        started_at=timestamp(),
        cases=plan.dataset.cases,
        replicates=suite.replicates,
        grouped=plan.dataset.grouped,
        metrics=suite.metrics,
        first_result=plan.finder.first_result,
        variant=suite.variant,
        dataset=suite.dataset,
        blocks=plan.dataset.digests,
        identities={name: step.identity for name, step in plan.every_step.items()},
        slices=tuple(suite.options.slices),
        min_slice_support=suite.options.min_slice_support,
        concurrency=(suite.system_concurrency, suite.judge_concurrency),
        remote=suite.system.remote,
        user=user_subject(project, suite, plan.dataset),
        simulator_digest=_simulator_digest(suite),
        persona_field=suite.system.user.persona_field if suite.system.user else None,
        commit=commit,
        baseline_ref=ref,
        throwaway=plan.selection.throwaway,
        selected=not plan.selection.whole,
        prices={
            model: [*prices, suite.pricing.cached_per_million.get(model)]
            for model, prices in suite.pricing.per_million.items()
        },
    )


def _simulator_digest(suite: Suite) -> str | None:
    return digest(suite.system.user.manner()) if suite.system.user else None


def user_subject(project: Project, suite: Suite, dataset: Dataset) -> str | None:
    """What people's labels of the simulated user apply to.

    People validate one simulated user on one set of personas, whatever system it talked to.
    """
    if (user := suite.system.user) is None:
        return None

    def personas() -> str:
        cases = project.evidence.cases(dataset.digests)
        return digest(sorted({digest(user.persona(case)) for case in cases}))

    key = ["personas", user.persona_field, dataset.blocks]
    return digest([_simulator_digest(suite), project.cache.remember(key, personas)])


def build_targets(
    project: Project, request: Request, overrides: Overrides, listener: Listener
) -> tuple[Run, set[str]]:
    """The run, and the paths that it rests on."""
    policy = project.beside("release.yaml")
    with project.locked(listener.notice):
        loaded = load(project, [policy], overrides)
        lanes = Lanes(project, [LaneSpec(loaded, request, listener)])
        planned = lanes.plan()
        if request.where and not planned[0].survey.rows:
            raise UsageError(
                "--where chooses no case. An id, like a CSV cell, is text and needs quotes."
            )
        planned = lanes.prepare(planned)
        run = without_policy(project, *build(project, lanes, planned))
    paths = paths_of(project, loaded, planned[0].plan, run)
    return run, paths | ({str(policy)} if policy else set())


def paths_of(project: Project, loaded: Loaded, plan: Plan, run: Run) -> set[str]:
    """The files and folders that a build rests on."""
    cases = loaded.suite.source.paths
    folders = {path.parent for path in cases} - {project.root}  # A glob may match a new file there.
    own = (project.config, *cases, *folders, loaded.suite.workspace.env_file)
    return paths_read(plan, run.traces) | set(map(str, own))


def without_policy(project: Project, run: Run) -> Run:
    """Mark a run that has errors as unfinished, since no rule is there to weigh them."""
    if run.status == RunStatus.BUILT and run.errors:
        run = replace(run, status=RunStatus.RUN_ERROR)
        project.evidence.runs.save(run)
    return run
