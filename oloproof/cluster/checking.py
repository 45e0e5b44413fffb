"""Whether a worker saw what the coordinator sees. Only then are its results this project's."""

import os
from pathlib import Path

from oloproof.cluster.link import ClusterError
from oloproof.cluster.orders import Report, Service
from oloproof.config.environment import read_dotenv
from oloproof.config.interpreters import is_virtualenv
from oloproof.core.file_state import ABSENT, UNLISTED, is_ignored, of_folder
from oloproof.core.records import Read
from oloproof.plan.assumptions import OPAQUE
from oloproof.plan.declared import FILE, variable_parts
from oloproof.plan.snapshot import PATHS
from oloproof.plan.targets import PlannedStep
from oloproof.worker.child.files import INTO_THE_ENVIRONMENT

_LISTINGS = ("folder", "entries")
_SET_IT = 'Give it the same value in both places, or leave it out with `env: ["!{}"]`'


class Checker:
    """Compares what each worker read with the coordinator's files, variables and packages."""

    def __init__(self, service: Service, step: PlannedStep, matched: set[tuple[str, str]]) -> None:
        """`matched` has each worker with the paths that it has seen as they are here."""
        unsent, tree, logs = dict(service.unsent), service.tree, step.logs
        own = step.action.identity()
        self._parts = {n: part for n, part in step.parts.items() if n in own or n in unsent}
        self._parts |= variable_parts(logs.workspace, service.variables)
        self._base = tree.base
        self._sent = {*tree.files, *tree.links, *tree.folders}
        self._sent |= {str(parent) for name in tree.files for parent in Path(name).parents}
        self._logs = logs
        self._workspace = logs.workspace
        self._matched = matched
        self.known: dict[str, int] = {}

    def take(self, report: Report) -> None:
        """Store a report's read logs. Raises if the worker saw something different."""
        where = f"the worker {report.worker}"
        if report.unprepared:
            raise ClusterError(f"on {where}, {report.unprepared}")
        if report.parts is None:
            advice = "A file that git ignores travels only if the system's `inputs` names it"
            raise ClusterError(f"on {where}, {report.problems[0].message}. {advice}")
        for name in self._parts | report.parts:
            if self._parts.get(name) != report.parts.get(name):
                raise self._unlike(name, where)
        for trace, start, reads in report.traces:
            if new := reads[self.known.get(trace, 0) - start :]:
                own = {read.name for read in new if read.kind in ("written", "writable")}
                own |= self._logs.rewritten
                checked = [self._checked(read, where, read.name in own) for read in new]
                self.known[trace] = self._logs.append(trace, checked).length

    def _checked(self, read: Read, where: str, rewritten: bool) -> Read:
        kind, name, there = read
        if kind == "withheld" and self._is_missed(name, there):
            raise self._needed(name, where)
        if kind == "secret" and there == ABSENT and self._matters_here(name):
            raise ClusterError(
                f"${name} is set here, and not on {where}. Set it there, or leave it out with "
                f'`env: ["!{name}"]`'
            )
        in_git = (self._workspace.repository / ".git").exists()
        if kind in OPAQUE and in_git and not self._logs.declared.narrows:
            self._require_whole_repository(where)
        if self._logs.snapshot.is_current(read):
            self._matched.add((where, name))
            return read
        if kind not in PATHS:
            raise self._other_surroundings(read, where)
        if kind in _LISTINGS and there == self._listing_as_sent(kind, name):
            return read._replace(digest=self._logs.snapshot.digest(kind, name))
        if rewritten and (where, name) in self._matched:
            return read  # As in a local build, there is a warning, and the result is never reused.
        inside = self._entries(name) if kind in _LISTINGS else [f"{name}-wal"]
        if unsent := next(filter(self._stayed, (name, *inside)), None):
            raise self._needed(unsent, where)
        raise ClusterError(f"{name} differs on {where}. Edit nothing while it builds")

    def _require_whole_repository(self, where: str) -> None:
        """An opaque step may read any file, so its results are right only if every one was sent."""
        listing, is_dotenv = (
            self._logs.assumptions.repository.listing,
            self._logs.snapshot.is_dotenv,
        )
        path_of, base = self._workspace.path_of, Path(self._base)
        for name in listing:
            real = os.path.realpath(path_of(name))
            linked = Path(real).is_relative_to(base) and os.path.relpath(real, base) in self._sent
            if self._stayed(name) and not linked and not is_dotenv(name):
                raise ClusterError(
                    f"{name} was not sent to {where}, and code whose reads cannot be seen may "
                    "need it. List what that code reads under `inputs`; or, if the file cannot "
                    f'change an answer, leave it out with `inputs: ["!{name}"]`'
                )

    def _is_missed(self, name: str, purpose: str) -> bool:
        """Whether code that looked for this path, and did not find it, would find it here."""
        workspace, path = self._workspace, self._workspace.path_of(name)
        if not self._stayed(name) or is_virtualenv(path):
            return False
        if not (os.path.isfile(path) and self._logs.snapshot.is_dotenv(name)):
            return True
        if purpose == INTO_THE_ENVIRONMENT and workspace.is_env_file(name):
            return False
        variables = read_dotenv(Path(path), False)
        return not all(workspace.secrets.covers(v) and v in workspace.environ for v in variables)

    def _matters_here(self, secret: str) -> bool:
        return bool(self._workspace.environ.get(secret)) and not self._workspace.ignores_variable(
            secret
        )

    def _listing_as_sent(self, kind: str, name: str) -> str:
        """Without what never travels, or no project could list its own folder."""
        path_of, is_dotenv = self._workspace.path_of, self._logs.snapshot.is_dotenv
        private = [e for e in self._entries(name) if is_dotenv(e) or is_virtualenv(path_of(e))]
        unlisted = [*self._workspace.ignored_paths, *filter(self._stayed, private)]
        return of_folder(path_of(name), name, unlisted, kind == "entries")

    def _entries(self, name: str) -> list[str]:
        path = self._workspace.path_of(name)
        names = set(os.listdir(path)) - UNLISTED if os.path.isdir(path) else ()
        # What never travels comes last, since it is seldom what was wanted.
        ordered = sorted(names, key=lambda entry: (entry.startswith("."), entry))
        return [os.path.normpath(os.path.join(name, entry)) for entry in ordered]

    def _stayed(self, name: str) -> bool:
        path = self._workspace.path_of(name)
        travelled = os.path.relpath(path, self._base) in self._sent
        left_out = is_ignored(name, self._workspace.ignored_paths)
        return os.path.exists(path) and not travelled and not left_out

    def _needed(self, name: str, where: str) -> ClusterError:
        advice = "Name it under the system's `inputs`"
        if os.path.basename(name) == ".env" or self._workspace.is_env_file(name):
            advice = (
                "Dotenv files are never sent. Make it the `env_file`, and look its variables up "
                "by name"
            )
        return ClusterError(
            f"{where} needed {name}, which was not sent. {advice}; or, if it cannot change an "
            f'answer, leave it out with `inputs: ["!{name}"]`'
        )

    def _unlike(self, part: str, where: str) -> ClusterError:
        name = part.removeprefix(FILE)
        if part.startswith(FILE) and self._logs.snapshot.is_dotenv(name):
            return self._needed(name, where)
        advice = _SET_IT.format(name[1:]) if name[0] == "$" else "Make it the same there"
        return ClusterError(f"{name} differs on {where}. {advice}")

    def _other_surroundings(self, read: Read, where: str) -> ClusterError:
        kind, name, there = read
        if kind == "escaped":
            return ClusterError(f"{where} read {name} by an absolute path. Use a relative one")
        if kind in ("env", "setting", "secret"):
            return self._unlike(f"${name}", where)
        here, advice = self._logs.snapshot.digest(kind, name), "Install the same one"
        module = os.path.normpath(os.path.join(os.path.dirname(name), here))
        if self._stayed(module):
            return self._needed(module, where)
        if os.path.exists(self._workspace.path_of(module)):
            advice = "Add its folder to `python_path`"
        what = "Python" if kind == "python" else f"the package {name}"
        return ClusterError(f"{what} is {here} here, and {there} on {where}. {advice}")
