"""A system or an evaluator on a worker. It runs just as it does locally, and keeps its traces."""

import os
import shutil
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import trio

from oloproof.build.backend import Call
from oloproof.cluster.orders import Errand, Place, Report, Service, Ticket, Tree
from oloproof.cluster.remote_tapes import RemoteTape, Uplink
from oloproof.config.environment import placeholders_for
from oloproof.config.workspace import Workspace
from oloproof.core.canonical import compact
from oloproof.core.posix import ProcessGroups
from oloproof.core.records import Outcome, Parts, Prefix, Read
from oloproof.core.secrets import MARKER, Secrets
from oloproof.errors import ConfigError, Problem, UsageError
from oloproof.graph.actions import CONCEALED
from oloproof.plan.declared import file_part, variable_parts
from oloproof.plan.snapshot import Snapshot
from oloproof.providers.retry import Pacer, Retrier
from oloproof.store.cache import ActionCache
from oloproof.worker.calls.tape import CURRENT_TAPE, Unrecorded
from oloproof.worker.runtime import Runtime

_DASKS_SEED = ("PYTHONHASHSEED", "6640")  # It would hide answers that depend on a set's order.


def workspace_at(place: Place, tree: Tree, copy: Path, cache: ActionCache) -> Workspace:
    def moved(path: str) -> Path:
        return copy / os.path.relpath(path, tree.base)

    moved(place.root).mkdir(parents=True, exist_ok=True)
    original = Path(place.original)
    environ = {name: value for name, value in os.environ.items() if (name, value) != _DASKS_SEED}
    environ |= placeholders_for(place.placeholders, environ)
    return Workspace(
        root=moved(place.root),
        repository=moved(place.repository),
        python=os.path.abspath((place.python and shutil.which(place.python)) or sys.executable),
        python_path=place.python_path,
        env_file=Path(os.path.normpath(moved(place.env_file))),
        environ=environ,
        secrets=Secrets(environ, place.secrets),
        cache=cache,
        ignored_paths=place.ignored_paths,
        ignored_variables=place.ignored_variables,
        # On the coordinator's own machine, an editable install points at its working tree.
        original=original if original.is_dir() else None,
        expansions=dict(place.expansions),
        withheld=tuple(str(copy / name) for name in tree.withheld),
        outputs=place.outputs,
    ).with_prepared(place.prepared)


async def prepare_here(
    service: Service, workspace: Workspace, pipes: trio.Nursery, groups: ProcessGroups
) -> str:
    """Run a prepare step in the worker's copy. Gives the reason if it fails."""
    runtime = Runtime(
        pipes, groups, lambda prefix, _: prefix, lambda _: None, Retrier(Pacer(1)), Unrecorded()
    )
    try:
        action = service.kind(service.section, workspace)
        async with action.connect(runtime) as call:
            if (failure := (await call(None)).failure) is None:
                return ""
        last = failure.detail.strip().splitlines()[-3:]
        reason = f"prepare:{action.name} failed: {' '.join([f'{failure.cause}.', *last])}"
    except UsageError as error:
        reason = f"a prepare step failed: {error}"
    return str(workspace.secrets.mask(reason))


class Hosted:
    """One action that has been started on a worker."""

    def __init__(
        self, service: Service, workspace: Workspace, pacer: Pacer, uplink: Uplink, outside: Ticket
    ) -> None:
        self._uplink = uplink
        self._outside = RemoteTape(uplink, *outside)
        self._service = service
        self._workspace = workspace
        self._snapshot = Snapshot(workspace)
        self._retrier = Retrier(pacer)
        self._starting = trio.Lock()
        self._call: Call | None = None
        self._parts: Parts | None = None
        self._problems: tuple[Problem, ...] = ()
        self._traces: dict[str, list[Read]] = {}
        self._printed: list[str] = []

    async def start(
        self, stack: AsyncExitStack, pipes: trio.Nursery, groups: ProcessGroups
    ) -> bool:
        """Start the action. Gives False if that fails, and the report then says why."""
        async with self._starting:
            if self._call is None and not self._problems:
                runtime = Runtime(
                    pipes, groups, self._record, self._printed.append, self._retrier, self._outside
                )
                try:
                    self._call = await stack.enter_async_context(self._make().connect(runtime))
                except ConfigError as error:
                    self._problems = error.problems
                except UsageError as error:
                    self._problems = self._service.section.error(None, str(error)).problems
        return self._call is not None

    async def call(self, errand: Errand) -> Outcome:
        """Call the action.

        The worker's keys never leave it, and a check here sees a leaked one as it was.
        """
        assert self._call is not None
        secrets = self._workspace.secrets
        argument, concealed, ticket = errand
        if concealed:
            shown = secrets.reveal([argument.output, argument.artifacts, argument.observed])
            argument = argument._replace(output=shown[0], artifacts=shown[1], observed=shown[2])
            if MARKER in compact(shown):
                return CONCEALED
        tape, before = RemoteTape(self._uplink, *ticket), self._outside.position
        CURRENT_TAPE.set(tape)
        outcome = await self._call(argument)
        if tape.position or self._outside.position > before:
            await tape.flush()
        assert outcome is not None
        given = [outcome.value, outcome.note, outcome.artifacts]
        value, note, artifacts = masked = secrets.mask(given)
        return outcome._replace(
            value=value,
            note=note,
            artifacts=artifacts,
            failure=secrets.mask(outcome.failure),
            masked=masked != given,
        )

    def report(self, worker: str, known: dict[str, int]) -> Report:
        mask = self._workspace.secrets.mask
        starts = {trace: known.get(trace, 0) for trace in self._traces}
        report = Report(
            worker,
            parts=self._parts,
            problems=tuple(map(mask, self._problems)),
            traces=tuple((t, start, self._traces[t][start:]) for t, start in starts.items()),
            printed=tuple(self._printed),
            halted=mask(self._retrier.halted),
        )
        self._printed.clear()
        return report

    def _make(self) -> Any:
        service, workspace = self._service, self._workspace
        made = service.kind(service.section, workspace)
        declared = {part: file_part(self._snapshot, path) for part, path in service.unsent}
        made.restore(service.extra_state)
        declared |= variable_parts(workspace, service.variables)
        self._parts = workspace.secrets.mask(made.identity() | declared)
        return made

    def _record(self, prefix: Prefix, entries: list[Read]) -> Prefix:
        reads = self._traces.setdefault(prefix.trace, [])
        reads += filter(None, map(self._snapshot.normalize, entries))
        return Prefix(prefix.trace, len(reads))
