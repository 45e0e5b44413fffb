"""Decides whether a git baseline is isolated: whether it uses only what its commit holds.

The branch may have changed anything else, and the candidate would then be compared with itself.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from oloproof.config.interpreters import is_virtualenv
from oloproof.config.sharing import shared_matcher
from oloproof.config.workspace import Workspace
from oloproof.core.borrowing import Borrowed, Loan
from oloproof.core.canonical import digest
from oloproof.core.records import Read
from oloproof.core.runs import Run
from oloproof.errors import StepError
from oloproof.graph.steps import Scope
from oloproof.jobs.branch import Branch
from oloproof.jobs.copying import copy_packages
from oloproof.jobs.loans import Loans
from oloproof.jobs.provisions import Provisions, differing_stores, overwritten_stores
from oloproof.plan import installed
from oloproof.plan.assumptions import OPAQUE
from oloproof.plan.declared import Declared, file_part
from oloproof.plan.namespaces import reads_namespace
from oloproof.plan.plan import Plan
from oloproof.plan.snapshot import Snapshot
from oloproof.plan.survey import Survey
from oloproof.plan.targets import PlannedStep, Target
from oloproof.store.logs import Logs
from oloproof.systems.answers import AnswersSystem
from oloproof.systems.base import System
from oloproof.systems.chat import ChatSystem
from oloproof.systems.function import FunctionSystem

_UNSEEN = Read("program", "", "")


class Isolation:
    """Watches one baseline. `old` is the commit's system, in its copy, and `new` is today's."""

    def __init__(
        self, old: System, new: System, links: list[Path], logs: Logs, ref: tuple[str, str]
    ) -> None:
        """`links` are the git-ignored paths that the copy takes from the working tree."""
        self.ref = ref  # As the user wrote it, and its commit.
        self._old, self._new = old, new
        self._copy, self._today = old.workspace, new.workspace
        self._branch = Branch(old, new, logs)
        self._provisions = Provisions(old.prepare, self._today)
        self._is_shared = shared_matcher(self._today.shared_paths)
        self._loans = Loans(old, new, self._branch, links, logs)
        self._found: dict[Borrowed, None] = {}
        self._links = links
        self._has_own_packages = False
        self._stores: list[str] = []  # The variables of the external steps that differ.
        self._check_settings()

    @property
    def borrowed(self) -> tuple[Borrowed, ...]:
        return tuple(self._found)

    @property
    def has_borrowed(self) -> bool:
        return bool(self._found)

    @property
    def shares_files(self) -> bool:
        return self._loans.shares_files

    @property
    def comparison(self) -> str:
        """Identifies the question, so that a held baseline's results can serve it again, alone."""
        return digest([self._copy.commit, self._today.shared_paths, self.differing_inputs])

    @cached_property
    def differing_inputs(self) -> dict[str, str]:
        """Today's digest of each file under either side's `inputs` that the branch has changed.

        A system with a `fingerprint` uses a remote store. Unless it says what that is made from,
        any file may be.
        """
        declared = {name for side in self._branch.declared for name in side.files}
        anything = self._new.fingerprint is not None and not declared
        prepared = set().union(*self._provisions.inputs.values())
        names = [
            n for n in self._branch.changed if (anything or n in declared) and n not in prepared
        ]
        copy, today = Snapshot(self._copy), Snapshot(self._today)
        return {
            name: part
            for name in names
            if (part := file_part(today, name)) != file_part(copy, name)
            if not self._is_shared(name)
        }

    def starts_unconfirmed(self, declared: Declared) -> bool:
        if any(each.is_own for each in declared.workspace.prepared):
            return False
        unread_inputs = isinstance(self._old, FunctionSystem) and bool(self.differing_inputs)
        return unread_inputs or bool(self._stores)

    def is_borrowed(self, read: Read, declared: Declared) -> bool:
        """Take note of one entry of a step's log."""
        return bool(self._branch.changed) and self._note(self._loans.of_read(read, declared))

    def review(self, plan: Plan, survey: Survey) -> None:
        """Find what is borrowed as far as a plan shows it, before any call is paid for."""
        for step in _tested(plan):
            for read in step.logs.reads(survey.traces[step.name]):
                self.is_borrowed(read, step.logs.declared)
        self._check_prepared(plan)
        if all(target.result for target in plan.preparation.targets.values()):
            for step in _tested(plan):
                self._check_program(step)

    def may_prepare(self, plan: Plan, target: Target) -> bool:
        self._check_prepared(plan)
        self._check_program(target.step)
        variable = target.step.spec.outputs.variable
        unknown = target.result is None and variable in self._stores
        # Running it to find out would overwrite the store that it does use.
        if variable and unknown and not reads_namespace(target.step, [_UNSEEN], variable):
            self._note([Borrowed(Loan.SHARED_STORE, target.name, variable)])
        return not self.has_borrowed

    @contextmanager
    def protecting(self, target: Target) -> Iterator[None]:
        """Keep one of the baseline's steps from changing the working tree's packages."""
        if not self._has_own_packages:
            copy_packages(self._copy, self._links)
            self._has_own_packages = True
        linked = (each.resolve() for each in self._links if is_virtualenv(each))
        folders = {*linked, Path(self._today.python).parent.parent}
        before = {each: installed.virtualenv_digest(str(each)) for each in folders}
        yield
        for folder, digest_before in before.items():
            if installed.virtualenv_digest(str(folder)) != digest_before:
                raise StepError(
                    f"the baseline's {target.name} changed the packages in {folder}, which the "
                    "candidate uses too. Install your own again. Then have the step make a "
                    "virtualenv among its `outputs`, so that each side has one."
                )

    def conclude(self, plan: Plan, run: Run, candidate: Run) -> bool:
        """Check a finished baseline. False if the answer needs a candidate that finished too."""
        reads = {step: [*step.logs.reads(run.traces[step.name])] for step in _tested(plan)}
        for step, own in reads.items():
            for read in own:  # A result that the candidate made may have been reused.
                self.is_borrowed(read, step.logs.declared)
            self._check_namespaces(plan, step, own)
        every = [read for own in reads.values() for read in own]
        if self._branch.changed:
            self._note(self._loans.of_absences(every))
        in_cases = (own for step, own in reads.items() if step.spec.scope is Scope.CASE)
        if any(read.kind in OPAQUE for own in in_cases for read in own):
            return True
        theirs = [r for s in _tested(plan.lead) for r in s.logs.reads(candidate.traces[s.name])]
        return self._check_inputs(every, theirs if candidate.is_decidable else None)

    def _check_settings(self) -> None:
        """Find what is borrowed whatever the system turns out to read."""
        self._note(self._loans.of_answers())
        if not self._branch.changed:
            return
        self._check_packages(None)
        self._note(self._loans.of_settings())
        if isinstance(self._old, ChatSystem) and not self._old.prepare:
            self._check_inputs([], [])  # It runs no code, so all that it reads is known already.

    def _check_packages(self, plan: Plan | None) -> None:
        """Both sides run on today's packages, unless a prepare step installs them."""
        if not isinstance(self._old, ChatSystem | AnswersSystem):
            self._note(
                Borrowed(Loan.PACKAGES, name)
                for name in self._branch.dependency_changes
                if not (self._is_shared(name) or self._provisions.installs_from(name, plan))
            )

    def _check_prepared(self, plan: Plan) -> None:
        self._check_packages(plan)
        self._note(overwritten_stores(plan))
        self._stores = [*differing_stores(plan)]
        if all(target.result for target in plan.preparation.targets.values()):
            for step in _tested(plan):
                if step.action.command:
                    self._check_namespaces(plan, step, [_program(step)])

    def _check_program(self, step: PlannedStep) -> None:
        if step.action.command:
            self.is_borrowed(_program(step), step.logs.declared)

    def _check_namespaces(self, plan: Plan, step: PlannedStep, reads: list[Read]) -> None:
        """Cases that never ask for their side's namespace read some store that both sides share."""
        if step.spec.scope is not Scope.CASE:
            return
        scripts = {n for t in plan.preparation.targets.values() for n in t.step.spec.inputs.named}
        for each in step.action.workspace.prepared:
            if each.variable and each.variable in self._stores:
                others = scripts - {*step.spec.inputs.named}
                if not reads_namespace(step, reads, each.variable, others):
                    self._note([Borrowed(Loan.UNREAD_NAMESPACE, each.target, each.variable)])

    def _check_inputs(self, old_reads: Iterable[Read], new_reads: Iterable[Read] | None) -> bool:
        """An input that the system never reads must reach it through something made from it.

        A file that the branch added can be read only by the candidate. Gives False if the answer
        must wait for the candidate's reads.
        """
        old = _content_read(old_reads, self._copy)
        new = _content_read(new_reads or (), self._today)
        added = {n for n in self.differing_inputs if not os.path.lexists(self._copy.path_of(n))}
        unread = [name for name in self.differing_inputs if name not in old | added]
        if new_reads is not None:
            unread += sorted(added - new)
        self._note(Borrowed(Loan.UNREAD_INPUT, name) for name in unread)
        return self.has_borrowed or not added or new_reads is not None

    def _note(self, borrowed: Iterable[Borrowed]) -> bool:
        found = dict.fromkeys(borrowed)
        self._found |= found
        return bool(found)


def _tested(plan: Plan) -> list[PlannedStep]:
    return [step for step in plan.every_step.values() if step.spec.under_test]


def _program(step: PlannedStep) -> Read:
    return Read("program", step.action.command[0], "")


def _content_read(reads: Iterable[Read], workspace: Workspace) -> set[str]:
    names = {read.name for read in reads if read.kind in ("module", "file", "dotenv", "database")}
    return names.union(map(workspace.name_of, workspace.texts))
