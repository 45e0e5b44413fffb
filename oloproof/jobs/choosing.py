"""Chooses the few cases that `try` builds."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from heapq import nsmallest
from itertools import islice
from typing import NamedTuple

from oloproof.config.dataset.blocks import Block
from oloproof.core.canonical import compact, digest
from oloproof.core.details import went_wrong
from oloproof.core.records import Case
from oloproof.core.runs import Run
from oloproof.errors import UsageError, closest
from oloproof.jobs.loading import Loaded
from oloproof.jobs.project import Project
from oloproof.plan.selection import parse_where, where_selects
from oloproof.policy.observations import observations
from oloproof.store.evidence import Evidence

DEFAULT_SAMPLE = 5


class Choice(NamedTuple):
    """The options with which `try` chooses cases.

    Each filter narrows the ones before it. With none, a small sample is taken.
    """

    ids: Sequence[str] = ()
    where: str | None = None
    failed: bool = False
    sample: int | None = None
    typed: Case | None = None  # An input from the command line, in place of the dataset's cases.


def choose(project: Project, loaded: Loaded, choice: Choice) -> tuple[Loaded, dict[str, str]]:
    """The chosen ids, each with its block. A typed input is added to the end of the dataset."""
    evidence = project.evidence
    cases = [(case, block) for block in loaded.dataset.digests for case in evidence.block(block)]
    if choice.typed is not None:
        return _with_typed(evidence, loaded, cases, choice.typed)
    if choice.ids:
        named = _named(choice.ids, [case.id for case, _ in cases])
        cases = [each for each in cases if each[0].id in named]
    if choice.where:
        where = parse_where(choice.where)
        if not (cases := [each for each in cases if where_selects(where, each[0])]):
            raise UsageError(
                "--where chooses no case. An id, like a CSV cell, is text and needs quotes."
            )
    if choice.failed:
        failed = set(_failed_ids(project, loaded))
        cases = [each for each in cases if each[0].id in failed]
    chosen = {case.id: block for case, block in cases}
    if choice.sample or not (choice.ids or choice.where or choice.failed):
        # By a hash of the id, so that each try shows the same cases, even as the dataset grows.
        kept = set(nsmallest(choice.sample or DEFAULT_SAMPLE, chosen, key=digest))
        chosen = {name: block for name, block in chosen.items() if name in kept}
    return loaded, chosen


def latest_run(project: Project, loaded: Loaded) -> Run | None:
    """The newest complete run of the same variant and dataset."""
    wanted = (loaded.suite.variant, loaded.suite.dataset, None)
    complete = (run for run in islice(project.runs(), 200) if run.complete)
    return next((r for r in complete if (r.variant, r.dataset, r.baseline_ref) == wanted), None)


def _with_typed(
    evidence: Evidence, loaded: Loaded, cases: list[tuple[Case, str]], typed: Case
) -> tuple[Loaded, dict[str, str]]:
    """If the dataset already has the input, its case is used, which may have an expected answer."""
    for case, block in cases:
        if case.input_digest == typed.input_digest:
            return loaded, {case.id: block}
    while any(case.id == typed.id for case, _ in cases):
        typed = typed._replace(id=f"{typed.id}_new")
    encoded = compact(typed.stored)
    added = Block(evidence.add_block([encoded]), 1, len(encoded))
    dataset = loaded.dataset._replace(blocks=(*loaded.dataset.blocks, added))
    return loaded._replace(dataset=dataset), {typed.id: added.digest}


def _named(patterns: Sequence[str], ids: list[str]) -> set[str]:
    """A case's own id is no glob, whatever characters it has."""
    found = set()
    for pattern in patterns:
        glob = pattern.removeprefix("case:")
        matches = [pattern] if pattern in ids else [i for i in ids if fnmatchcase(i, glob)]
        if not matches:
            near = closest(pattern, ids[:5000])
            hint = f"Did you mean '{near}'?" if near else f"Its first is '{ids[0]}'."
            raise UsageError(f"no case of the dataset has an id like '{pattern}'. {hint}")
        found.update(matches)
    return found


def _failed_ids(project: Project, loaded: Loaded) -> Iterator[str]:
    if (run := latest_run(project, loaded)) is None:
        raise UsageError("--failed needs a finished run to look at. Make one with `oloproof run`.")
    for found in observations(run, project.evidence):
        columns = [found.executions(), *map(found.judgments, found.chunk.judgments)]
        if any(went_wrong(cell) for cells in columns for cell in cells):
            yield found.case.id
