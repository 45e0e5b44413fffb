"""The run that a candidate is compared with: a stored one, or a commit's system built today."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from oloproof.build.events import Listener
from oloproof.build.meter import Meter
from oloproof.build.stops import Stop
from oloproof.config.document import load_document
from oloproof.config.workspace import Workspace, load_workspace
from oloproof.core.records import Read
from oloproof.core.runs import SYSTEM, Run, RunStatus
from oloproof.errors import ConfigError, Problems, UsageError
from oloproof.jobs import copying, git
from oloproof.jobs.building import Request, build, make_plan, unbuilt_run
from oloproof.jobs.isolation import Isolation
from oloproof.jobs.loading import Loaded
from oloproof.jobs.project import Project
from oloproof.plan.traces import UNCONFIRMED
from oloproof.systems import load_system
from oloproof.systems.base import System
from oloproof.systems.command import CommandSystem
from oloproof.systems.function import FunctionSystem

GIT = "git:"


class Baseline:
    """A baseline's run. If it was built from git, it may have borrowed from the working tree."""

    def __init__(self, project: Project, run: Run, isolation: Isolation | None = None) -> None:
        self.run = run
        self._project = project
        self._isolation = isolation
        self.confirm(None)

    def confirm(self, candidate: Run | None) -> Run:
        """Finish the check of its isolation, which may need to know what the candidate read.

        Until then, results that might rest on something borrowed are stored as unconfirmed, and
        no other run reuses them.
        """
        isolation, run = self._isolation, self.run
        if isolation is None:
            return run
        if run.complete:
            reads = self._reads(run)
            isolation.check_absences(reads)
            finished = candidate is not None and candidate.complete
            if not isolation.check_inputs(reads, self._reads(candidate) if finished else None):
                return run
        self._isolation = None
        if isolation.borrowed and run.status != RunStatus.CANCELLED:
            # Its answers are not the commit's, so the run lists none.
            self.run = replace(Stop.borrowed().mark(run), borrowed=isolation.borrowed, chunks=())
            self._project.evidence.runs.save(self.run)
        elif run.complete:
            self._project.evidence.logs.withdraw(run.traces.get(SYSTEM, {}), UNCONFIRMED)
        return self.run

    def _reads(self, run: Run | None) -> list[Read]:
        reach, logs = run.traces.get(SYSTEM, {}) if run else {}, self._project.evidence.logs
        return [read for trace, length in reach.items() for read in logs.reads(trace)[:length]]


@contextmanager
def open_baseline(
    project: Project, loaded: Loaded, name: str, listener: Listener, meter: Meter
) -> Iterator[Baseline]:
    """A commit's copy lasts as long as the context."""
    if not name.startswith(GIT):
        try:
            run = project.run(name)
        except UsageError as error:
            raise UsageError(f"{error} For a branch, write --baseline {GIT}{name}.") from None
        yield Baseline(project, finished_baseline(run))
        return
    today = loaded.suite.system.workspace
    commit = git.resolve(today.repository, name.removeprefix(GIT))
    if loaded.suite.system.remote:
        yield Baseline(project, _stored_at(project, loaded, name, commit))
        return
    with tempfile.TemporaryDirectory(prefix="oloproof-") as folder:
        scratch = Path(folder).resolve()
        # At the same depth, a relative path that leaves the repository stays in the scratch folder.
        copy = scratch / "copy" / today.repository.relative_to(today.repository.anchor)
        links = copying.copy_commit(today.repository, commit, copy, scratch)
        try:
            system = _system_at(project, today, copy, (name, commit), loaded.suite.variant)
            if system is None:
                baseline = Baseline(project, _stored_at(project, loaded, name, commit))
            else:
                listener.notice(f"Baseline {name} ({commit[:12]})")
                copying.finish_copy(system.workspace, links)
                isolation = Isolation(system, loaded.suite.system, links, project.evidence.logs)
                old = _as_baseline(loaded, system, isolation)
                run = _build(project, old, isolation, listener, meter, (name, commit))
                baseline = Baseline(project, run, isolation)
                if run.complete:
                    listener.notice("Candidate")
        except ConfigError as error:
            raise ConfigError(
                *(p._replace(file=_at_ref(p.file, copy, name)) for p in error.problems)
            ) from None
        yield baseline


def finished_baseline(run: Run) -> Run:
    if not run.complete:
        raise UsageError(
            f"{run.id} did not finish, so it is no baseline. `oloproof runs` lists others."
        )
    return run


def _as_baseline(loaded: Loaded, system: System, isolation: Isolation) -> Loaded:
    """Today's suite, with the commit's system in it."""
    today = loaded.suite.system
    if system.user and today.user:
        system.user = today.user  # Like the evaluators, it is today's.
    system.fingerprint = system.fingerprint or today.fingerprint
    system.workspace = replace(
        system.workspace,
        comparison=isolation.comparison,
        starts_unconfirmed=isinstance(system, FunctionSystem) and bool(isolation.differing_inputs),
    )
    return loaded._replace(suite=replace(loaded.suite, system=system))


def _build(
    project: Project,
    old: Loaded,
    isolation: Isolation,
    listener: Listener,
    meter: Meter,
    ref: tuple[str, str],
) -> Run:
    """Builds no further than the first sign that the baseline borrows."""
    system = old.suite.system
    isolation.check_settings()
    if isinstance(system, CommandSystem):
        isolation.is_borrowed(Read("program", system.program, ""))
    elif not isinstance(system, FunctionSystem):
        isolation.check_inputs([], [])  # It runs no code, so all that it reads is known already.
    if isolation.borrowed:
        return unbuilt_run(project, old, ref)
    planned = make_plan(project, old, Request())
    traces = planned.plan.traces[SYSTEM]
    for read in traces.reads(planned.survey.traces[SYSTEM]):
        isolation.is_borrowed(read)
    traces.is_borrowed = isolation.is_borrowed
    try:
        if not isolation.borrowed:
            return build(project, planned, listener, meter, ref)
    except ConfigError:
        if not isolation.borrowed:  # Otherwise, what it borrowed may be why it does not import.
            raise
    return unbuilt_run(project, old, ref)


def _system_at(
    project: Project, today: Workspace, copy: Path, ref: tuple[str, str], variant: str | None
) -> System | None:
    """None for a service, which cannot be built from its config."""
    name, commit = ref
    place = project.config.relative_to(today.repository)
    config = copy / place
    if not config.is_file():
        raise UsageError(
            f"{name} has no {place}, so it has no suite to compare with yet. Run without "
            "--baseline."
        )
    (copy / ".git").touch()
    if today.env_file.is_file() and git.is_untracked(today.repository, today.env_file):
        copying.link(today.env_file, copy / today.env_file.relative_to(today.repository))
    problems = Problems()
    top = load_document(config, "oloproof", project.cache, problems).top
    section = top.child("system") if variant is None else top.child("variants").child(variant)
    if not (section.written and section.sound() and top.sound("python_path", "env_file")):
        problems.raise_any()  # Mistakes elsewhere in the old file do not matter.
        raise UsageError(f"{name} has no variant '{variant}'. Use --baseline RUN.")
    if "http" in section:
        return None
    workspace = load_workspace(top, project.cache, today.python).for_system(section)
    today.secrets.adopt(workspace.secrets)
    workspace = replace(
        workspace,
        original=today.repository,
        commit=commit,
        secrets=today.secrets.within(workspace.environ),
        shared_paths=today.shared_paths,
    )
    return load_system(section, workspace)


def _stored_at(project: Project, loaded: Loaded, name: str, commit: str) -> Run:
    wanted = (commit, project.config.name, loaded.suite.variant, loaded.suite.dataset)
    for run in project.runs():
        if run.complete and (run.commit, run.config, run.variant, run.dataset) == wanted:
            return run
    raise UsageError(
        f"an http system cannot be built from {name}, and no run is stored at that commit "
        f"({commit[:12]}). Run the suite against that deployment, then use --baseline RUN."
    )


def _at_ref(file: str, copy: Path, name: str) -> str:
    path = Path(os.path.abspath(file))
    return f"{name}:{path.relative_to(copy)}" if path.is_relative_to(copy) else file
