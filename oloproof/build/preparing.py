"""Runs one prepare step, checks what it made, and stores its identity."""

import logging
import os
from dataclasses import replace
from typing import Any

from oloproof.build import identities, packages, virtualenvs
from oloproof.build.alone import failed, run_alone
from oloproof.build.call_account import CallAccount
from oloproof.build.calls.outcomes import completed
from oloproof.build.calls.prepare import PrepareCalls
from oloproof.build.clearing import cleared, hidden
from oloproof.build.events import Listener
from oloproof.build.interrupts import Interrupts
from oloproof.build.meter import Meter
from oloproof.config.interpreters import is_virtualenv
from oloproof.config.node_projects import PACKAGES
from oloproof.core.file_state import ABSENT
from oloproof.core.prepared import Prepared
from oloproof.core.records import Failure, Outcome, Payload, Prefix, Result, Status
from oloproof.errors import ConfigError, StepError, UsageError
from oloproof.plan.causes import summarise
from oloproof.plan.declared import Declared
from oloproof.plan.digests import status_text
from oloproof.plan.drift import Drift, check_reads
from oloproof.plan.namespaces import reads_namespace
from oloproof.plan.preparation import Preparation
from oloproof.plan.repository import Repository
from oloproof.plan.targets import Target
from oloproof.store.database import token
from oloproof.worker.interpreter import probe
from oloproof.worker.runtime import Runtime

log = logging.getLogger(__name__)


class PrepareRun:
    """One execution of a prepare step."""

    def __init__(
        self,
        preparation: Preparation,
        target: Target,
        listener: Listener,
        interrupts: Interrupts,
        spending: tuple[Meter, CallAccount],
    ) -> None:
        self._preparation = preparation
        self._target = target
        self._step = target.step
        self._workspace = target.step.action.workspace
        self._listener = listener
        self._interrupts = interrupts
        self._results = preparation.shared.evidence.results
        self._calls = PrepareCalls(preparation, target, *spending)
        self._said = ""
        later = [*preparation.targets.values()][[*preparation.targets].index(self._step.name) + 1 :]
        self._later_outputs = [name for each in later for name in each.step.spec.outputs.paths]

    def run(self) -> None:
        """Run the step and store its result.

        A step that fails raises. One whose result was fresh keeps its identity.
        """
        target, outputs = self._target, self._step.spec.outputs
        records = self._preparation.shared.evidence.outputs
        namespace = identities.ahead_of_running(target) if outputs.variable else None
        self._step.logs.assumptions.repository.listing_if_used()  # Before it can change a file.
        with cleared(outputs, self._workspace, records, self._listener.notice):
            before = self._other_files()
            with hidden(self._later_outputs, self._workspace):
                outcome = self._call(namespace)
            self._note_other_writes(before)
            self._require_outputs()
            prefix = outcome.prefix or Prefix(token(), 0)
            if (outputs.incremental or outputs.variable) and not self._step.action.command:
                prefix = self._step.logs.record(prefix, [identities.MAY_SKIP])
            self._require_stable_inputs(prefix)
            facts = self._facts(prefix)
            copies = packages.installed_copies(self._step, facts["virtualenv"])
            prefix = self._step.logs.record(prefix, copies)
            if facts["virtualenv"]:
                virtualenvs.after_installing(self._step, facts["virtualenv"])
        known = self._preparation.prepared(self._step.name)
        if target.result is None or known is None or known.python != facts["python"]:
            facts["identity"] = namespace or identities.after_running(
                target, prefix, facts["python"]
            )
            self._store(facts, prefix, outcome)
        self._results.commit()
        target.built = True
        self._preparation.outputs.note_made(target)
        if not outputs.variable:
            self._preparation.outputs.remember(target)
        log.info("%s took %.1f s", target.name, (outcome.latency_ms or 0) / 1000)

    def _call(self, namespace: str | None) -> Outcome:
        action, variable = self._step.action, self._step.spec.outputs.variable
        if variable and namespace:
            environ = self._workspace.environ | {variable: namespace}
            action = action.within(replace(self._workspace, environ=environ))

        async def work(runtime: Runtime) -> Outcome:
            runtime.nursery.start_soon(self._calls.commit_often)
            try:
                async with action.connect(runtime) as call:
                    return await call(None)
            except ConfigError as error:  # It does not import, or its program is not there.
                [problem] = error.problems
                return Outcome(failure=Failure(problem.message, problem.hint), note=problem.hint)

        record, tape = self._step.logs.record, self._calls.tape
        try:
            outcome = run_alone(work, self._interrupts, tape, record, self._printed)
        finally:
            self._calls.close()
        outcome = completed(outcome, tape)
        for line in self._workspace.secrets.mask(outcome.note).splitlines():
            self._printed(line)
        if (failure := outcome.failure) is not None:
            said = self._said if outcome.note else self._said + failure.detail
            advice = (
                failure.hint if tape.refusal and tape.refusal.is_result else "Fix it and run again."
            )
            if tape.refusal:
                said = self._said  # The stack would show only where the refusal was raised.
            if self._later_outputs:
                advice += (
                    f" It cannot see the outputs of later steps ({summarise(self._later_outputs)})."
                    " If it uses one, name that step under its `needs`."
                )
            raise self._failed(failure.cause, said, advice)
        return outcome

    def _printed(self, text: str) -> None:
        log.info("%s: %s", self._target.name, text)
        self._said = f"{self._said}{text}\n"[-20_000:]

    def _other_files(self) -> dict[str, str]:
        statuses = Repository(self._workspace, self._preparation.shared.evidence.logs).statuses
        return {name: status_text(status) for name, status in statuses.items()}

    def _note_other_writes(self, before: dict[str, str]) -> None:
        changed = {name for name, _ in self._other_files().items() - before.items()}
        if names := sorted(changed - {*self._step.logs.declared.files}):
            self._listener.notice(
                f"Note: {self._target.name} wrote {summarise(names)}, outside its outputs. If the "
                "system uses that, or the step keeps its state there, list it under `outputs`."
            )

    def _require_outputs(self) -> None:
        paths = self._step.spec.outputs.paths
        # An install makes a workspace's node_modules only if something cannot be hoisted.
        optional = [name for name in paths if os.path.basename(name) == PACKAGES][1:]
        for name in (name for name in paths if name not in optional):
            path = self._workspace.path_of(name)
            if not os.path.exists(path) or (os.path.isdir(path) and not os.listdir(path)):
                advice = (
                    "Outputs are paths from the config's folder. A tool that skips work it has "
                    "done before needs `incremental: true`, or its own cache among the outputs."
                )
                raise self._failed(f"it did not make {name}", self._said, advice)

    def _require_stable_inputs(self, prefix: Prefix) -> None:
        """A declared input goes by its content, since installers touch their lock files."""
        logs, lengths = self._step.logs, dict([prefix])
        for kind, name, value in logs.reads(lengths):
            if kind == "prepared" and value == ABSENT:
                raise UsageError(
                    f"{self._target.name} read an output of {name}, which runs after it. "
                    "Name that step under its `needs`."
                )
        now = Declared(self._workspace, self._step.spec.inputs).parts
        changed = sorted({part for part, _ in now.items() ^ logs.declared.parts.items()})
        found = Drift([f"{part.removeprefix('file:')} changed" for part in changed], [], [])
        check_reads(logs, lengths, logs.rewritten, True, found)
        if found.changes:
            raise StepError(
                f"{summarise(found.changes)} while {self._target.name} was running, so nothing "
                "says what it was made from. Run again. If the step writes there itself, list "
                "that under its `outputs`, or have it leave its inputs alone, as `npm ci` does."
            )
        for warning in found.warnings:
            self._listener.notice(f"Note: {warning}")

    def _facts(self, prefix: Prefix) -> dict[str, Any]:
        """The fields of its `Prepared` that only a run can tell."""
        outputs, workspace = self._step.spec.outputs, self._workspace
        made = next((n for n in outputs.paths if is_virtualenv(workspace.path_of(n))), None)
        python, namespaced = None, False
        if made is not None:
            python = probe(workspace.with_prepared([Prepared("", (), virtualenv=made)])).version
        if outputs.variable:
            reads = self._step.logs.reads(dict([prefix]))
            namespaced = reads_namespace(self._step, reads, outputs.variable)
        return {"virtualenv": made, "python": python, "namespaced": namespaced}

    def _store(self, facts: dict[str, Any], prefix: Prefix, outcome: Outcome) -> None:
        target, identity = self._target, facts["identity"]
        assert target.key is not None
        self._results.retire([*target.replaces, *([target.result.id] if target.result else [])])
        number = self._results.next_id()
        target.result = Result(
            number,
            Status.OK,
            prefix,
            None,
            identity,
            "",
            outcome.latency_ms,
            (),
            observed=outcome.observed,
        )
        reusable = not self._workspace.placeholders
        self._results.add(target.key, target.result, Payload(facts), False, reusable)

    def _failed(self, cause: str, said: str, advice: str) -> StepError:
        commit = self._workspace.commit
        what = self._target.name + (f", in the baseline ({commit[:12]})," if commit else "")
        return failed(what, cause, said, advice, self._workspace)
