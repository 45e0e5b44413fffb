"""The run that a candidate is compared with: a stored one, or a commit's system built today."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from oloproof.build.events import Listener
from oloproof.build.meter import Meter
from oloproof.config.document import load_document
from oloproof.config.workspace import Workspace, load_workspace
from oloproof.core.git import git as run_git
from oloproof.core.runs import Run
from oloproof.errors import ConfigError, Problems, UsageError
from oloproof.jobs import git
from oloproof.jobs.building import Request, build, make_plan
from oloproof.jobs.loading import Loaded
from oloproof.jobs.project import Project
from oloproof.plan.declared import Declared
from oloproof.systems import load_system
from oloproof.systems.base import System
from oloproof.systems.command import CommandSystem

GIT = "git:"


def baseline_run(
    project: Project, loaded: Loaded, name: str, listener: Listener, meter: Meter
) -> Run:
    if not name.startswith(GIT):
        try:
            run = project.run(name)
        except UsageError as error:
            raise UsageError(f"{error} For a branch, write --baseline {GIT}{name}.") from None
        return finished_baseline(run)
    today = loaded.suite.workspace
    commit = git.resolve(today.repository, name.removeprefix(GIT))
    if loaded.suite.system.remote:
        return _stored_at(project, loaded, name, commit)
    with tempfile.TemporaryDirectory(prefix="oloproof-") as folder:
        scratch = Path(folder).resolve()
        copy = scratch / "copy" / today.repository.name
        git.copy_commit(today.repository, commit, copy, scratch)
        try:
            system = _system_at(project, today, copy, name, loaded.suite.variant)
            if system is None:
                return _stored_at(project, loaded, name, commit)
            if system.user and loaded.suite.system.user:
                system.user = loaded.suite.system.user  # Like the evaluators, it is today's.
            if _may_differ_unseen(system, loaded.suite.system, commit):
                system.version = f"{system.version or ''} at {commit[:12]}".strip()
            listener.notice(f"Baseline {name} ({commit[:12]})")
            old = loaded._replace(suite=replace(loaded.suite, system=system))
            return build(
                project, make_plan(project, old, Request()), listener, meter, (name, commit)
            )
        except ConfigError as error:
            raise ConfigError(
                *(p._replace(file=_at_ref(p.file, copy, name)) for p in error.problems)
            ) from None


def finished_baseline(run: Run) -> Run:
    if not run.complete:
        raise UsageError(
            f"{run.id} did not finish, so it is no baseline. `oloproof runs` lists others."
        )
    return run


def _system_at(
    project: Project, today: Workspace, copy: Path, name: str, variant: str | None
) -> System | None:
    """None for a service, which cannot be built from its config."""
    place = project.config.relative_to(today.repository)
    config = copy / place
    if not config.is_file():
        raise UsageError(
            f"{name} has no {place}, so it has no suite to compare with yet. Run without "
            "--baseline."
        )
    (copy / ".git").touch()
    if today.env_file.is_file() and today.env_file.is_relative_to(today.repository):
        untracked = run_git(today.repository, "ls-files", "--", str(today.env_file)) == ""
        if untracked:
            git.link(today.env_file, copy / today.env_file.relative_to(today.repository))
    problems = Problems()
    top = load_document(config, "oloproof", project.cache, problems).top
    section = top.child("system") if variant is None else top.child("variants").child(variant)
    if not (section.written and section.sound() and top.sound("python_path", "env_file")):
        problems.raise_any()  # Mistakes elsewhere in the old file do not matter.
        raise UsageError(f"{name} has no variant '{variant}'. Use --baseline RUN.")
    if "http" in section:
        return None
    workspace = replace(load_workspace(top, project.cache, today.python), original=today.repository)
    today.secrets.adopt(workspace.secrets)
    return load_system(section, replace(workspace, secrets=today.secrets).for_system(section))


def _may_differ_unseen(old: System, new: System, commit: str) -> bool:
    """Two programs with one key would share their answers, and the candidate would never run."""
    if not isinstance(new, CommandSystem) or new.declared_inputs():
        return False
    if (old.identity(), Declared(old).parts) != (new.identity(), Declared(new).parts):
        return False
    changed = git.changed_since(new.workspace.repository, commit)
    return not all(Path(name).name.upper().startswith("README") for name in changed)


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
