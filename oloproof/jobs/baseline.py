"""The run that a candidate is compared with: a stored one, or a commit's system built today."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from oloproof.build.events import Listener
from oloproof.build.stops import Stop
from oloproof.compiler.suite import compile_system, replay_as
from oloproof.config.document import load_document
from oloproof.config.workspace import load_workspace, outputs_of
from oloproof.core.runs import Run, RunStatus
from oloproof.errors import ConfigError, Problems, UsageError
from oloproof.jobs import copying, git
from oloproof.jobs.assessing import no_baseline
from oloproof.jobs.isolation import Isolation
from oloproof.jobs.lanes import LaneSpec, Planned
from oloproof.jobs.loading import Loaded
from oloproof.jobs.old_cases import cases_at, count_dropped
from oloproof.jobs.project import Project
from oloproof.jobs.sharing import pull_once
from oloproof.plan.read_logs import UNCONFIRMED
from oloproof.systems.answers import AnswersSystem
from oloproof.systems.base import System

GIT = "git:"

log = logging.getLogger(__name__)


@contextmanager
def open_baseline(
    project: Project, loaded: Loaded, name: str, listener: Listener
) -> Iterator[Run | LaneSpec]:
    """A stored run, or the lane that builds a commit. Its copy lasts as long as the context."""
    if not name.startswith(GIT):
        try:
            run = project.run(name)
        except UsageError as error:
            raise UsageError(f"{error} For a branch, write --baseline {GIT}{name}.") from None
        yield finished_baseline(run)
        return
    if project.inline:
        raise UsageError(
            "a git baseline needs a config file in the commit. Pass an earlier result as "
            "`baseline`, or write an oloproof.yaml and use `oloproof.run`."
        )
    today = loaded.suite.system
    repository = today.workspace.repository
    commit = git.resolve(repository, name.removeprefix(GIT))
    if today.remote:
        yield _stored_at(project, loaded, name, commit, listener)
        return
    with tempfile.TemporaryDirectory(prefix="oloproof-") as folder:
        scratch = Path(folder).resolve()
        # At the same depth, a relative path that leaves the repository stays in the scratch folder.
        copy = scratch / "copy" / repository.relative_to(repository.anchor)
        log.info("checking %s out in %s", commit, copy)
        links = copying.copy_commit(repository, commit, copy, scratch)
        try:
            system = _system_at(project, today, copy, (name, commit), loaded.suite.variant)
            if system is None:
                yield _stored_at(project, loaded, name, commit, listener)
                return
            if isinstance(system, AnswersSystem):
                system.answered(cases_at(system, loaded.suite.dataset))
            links = copying.finish_copy(system.workspace, links)
            isolation = Isolation(system, today, links, project.evidence.logs, (name, commit))
            old = loaded._replace(suite=replace(loaded.suite, system=system))
            dropped = count_dropped(system, loaded, project.evidence)
            yield LaneSpec(old, listener=listener, isolation=isolation, dropped_cases=dropped)
        except ConfigError as error:
            raise ConfigError(
                *(p._replace(file=_at_ref(p.file, copy, name)) for p in error.problems)
            ) from None


def confirm(
    project: Project, isolation: Isolation, planned: Planned, run: Run, candidate: Run
) -> Run:
    """Finish the check of a built baseline's isolation, which may need what the candidate read.

    Until now, results that might rest on something borrowed were stored as unconfirmed, and no
    other run could reuse them.
    """
    if run.is_decidable and not isolation.conclude(planned.plan, run, candidate):
        return run
    if isolation.has_borrowed and run.status != RunStatus.CANCELLED:
        # Its answers are not the commit's, so the run lists none.
        run = replace(Stop.borrowed().mark(run), borrowed=isolation.borrowed, chunks=())
        project.evidence.runs.save(run)
    elif run.is_decidable:
        traces = [trace for step in run.tested for trace in run.traces[step]]
        project.evidence.logs.withdraw(traces, UNCONFIRMED)
    return run


def finished_baseline(run: Run) -> Run:
    if not run.complete:
        raise UsageError(no_baseline(run))
    return run


def _system_at(
    project: Project, new: System, copy: Path, ref: tuple[str, str], variant: str | None
) -> System | None:
    """The commit's system.

    It is None for a deployed service, which cannot be built from its config.
    """
    (name, commit), today = ref, new.workspace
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
    if not (section.written and section.is_valid() and top.is_valid("python_path", "env_file")):
        problems.raise_any()  # Mistakes elsewhere in the old file do not matter.
        raise UsageError(f"{name} has no variant '{variant}'. Use --baseline RUN.")
    if "http" in section and "start" not in section.child("http"):
        return None
    prepared_by = section if section.children("prepare") else new.section
    placeholders = today.placeholders or None
    workspace = load_workspace(top, project.cache, today.python, placeholders).for_system(section)
    today.secrets.adopt(workspace.secrets)
    workspace = replace(
        workspace,
        original=today.repository,
        commit=commit,
        secrets=today.secrets.within(workspace.environ),
        shared_paths=today.shared_paths,
    )
    if prepared_by is not section:
        own = (
            o for step in prepared_by.children("prepare") for o in outputs_of(step, workspace.root)
        )
        workspace = replace(workspace, outputs=tuple(dict.fromkeys([*today.outputs, *own])))
    system = compile_system(section, workspace, prepared_by)
    replay_as(system, new.replay)  # It says what may be replayed today, whatever the commit said.
    if system.user and new.user:
        system.user = new.user  # Like the evaluators, it is today's.
    if system.fingerprint is None and new.fingerprint is not None:
        # It runs where its script is, unless it may need this side's virtualenv or namespace.
        system.fingerprint = new.fingerprint._replace(workspace=None if system.prepare else today)
    return system


def _stored_at(project: Project, loaded: Loaded, name: str, commit: str, listener: Listener) -> Run:
    wanted = (commit, project.config.name, loaded.suite.variant, loaded.suite.dataset)

    def find() -> Run | None:
        runs = (run for run in project.runs() if run.complete)
        return next((r for r in runs if (r.commit, r.config, r.variant, r.dataset) == wanted), None)

    if run := find() or (pull_once(project, loaded.suite, listener.notice) and find()):
        return run
    raise UsageError(
        f"an http system cannot be built from {name}, and no run is stored at that commit "
        f"({commit[:12]}). Run the suite against that deployment, then use --baseline RUN. Or have "
        "oloproof start the server, with `http.start`."
    )


def _at_ref(file: str, copy: Path, name: str) -> str:
    path = Path(os.path.abspath(file))
    return f"{name}:{path.relative_to(copy)}" if path.is_relative_to(copy) else file
