"""Whether a worker saw what the coordinator sees. Only then are its results this project's."""

import os

from oloproof.cluster.link import ClusterError
from oloproof.cluster.orders import Report, Service
from oloproof.core.records import Parts, Read
from oloproof.plan.declared import FILE
from oloproof.plan.snapshot import PATHS
from oloproof.plan.traces import Traces
from oloproof.worker.child.fingerprints import ABSENT, UNLISTED

_SEND_IT = "Git-ignored files travel only when the system's `inputs` names them, and .env never"
_SET_IT = 'Give it the same value in both places, or leave it out with `env: ["!{}"]`'


class Checker:
    def __init__(self, service: Service, parts: Parts, traces: Traces) -> None:
        unsent = dict(service.unsent)
        self._parts = {
            n: part for n, part in parts.items() if n in unsent or not n.startswith(FILE)
        }
        self._tree = service.tree
        self._traces = traces
        self.known: dict[str, int] = {}

    def take(self, report: Report) -> None:
        """Store its traces, or raise."""
        where = f"the worker {report.worker}"
        if report.parts is None:
            raise ClusterError(f"on {where}, {report.problems[0].message}. {_SEND_IT}")
        for name in self._parts | report.parts:
            if self._parts.get(name) != report.parts.get(name):
                advice = _SET_IT.format(name[1:]) if name[0] == "$" else "Make it the same there"
                raise ClusterError(f"{name.removeprefix(FILE)} differs on {where}. {advice}")
        for trace, start, reads in report.traces:
            if new := reads[self.known.get(trace, 0) - start :]:
                own = {read.name for read in new if read.kind in ("written", "writable")}
                for read in new:
                    self._check(
                        read, where, read.name in own or read.name in self._traces.rewritten
                    )
                self.known[trace] = self._traces.append(trace, new).length

    def _check(self, read: Read, where: str, rewritten: bool) -> None:
        kind, name, there = read
        if self._traces.snapshot.holds(read):
            return
        if kind in PATHS and (unsent := self._unsent(read)):
            raise ClusterError(f"{where} needed {unsent}, which was not sent. {_SEND_IT}")
        if kind in PATHS and rewritten:
            return  # As in a local build, there is a warning, and the result is never reused.
        if kind in PATHS:
            raise ClusterError(f"{name} differs on {where}. Edit nothing while it builds")
        if kind == "escaped":
            raise ClusterError(f"{where} read {name} by an absolute path. Use a relative one")
        if kind in ("env", "setting"):
            raise ClusterError(f"${name} differs on {where}. {_SET_IT.format(name)}")
        here = self._traces.snapshot.digest(kind, name)
        if kind == "import" and there == ABSENT and (unsent := self._unsent_module(name, here)):
            raise ClusterError(f"{where} needed {unsent}, which was not sent. {_SEND_IT}")
        what = "Python" if kind == "python" else f"the package {name}"
        raise ClusterError(f"{what} is {here} here, and {there} on {where}. Install the same one")

    def _unsent(self, read: Read) -> str | None:
        """The path itself, or one in the folder that was listed, if it is here and not there."""
        names, path = [read.name], self._traces.workspace.path_of(read.name)
        if read.kind == "folder" and os.path.isdir(path):
            names = [os.path.join(read.name, n) for n in sorted(set(os.listdir(path)) - UNLISTED)]
        return next((os.path.normpath(name) for name in names if self._stayed(name)), None)

    def _unsent_module(self, name: str, found: str) -> str | None:
        path = os.path.join(os.path.dirname(name), found)
        return os.path.normpath(path) if self._stayed(path) else None

    def _stayed(self, name: str) -> bool:
        path = self._traces.workspace.path_of(name)
        inner, sent = os.path.relpath(path, self._tree.base), self._tree.files | self._tree.links
        travelled = inner in sent or any(each.startswith(f"{inner}/") for each in sent)
        return os.path.exists(path) and not travelled
