"""`try`: builds and judges a few cases. It keeps their results, and records no run."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from oloproof.build.builder import Work
from oloproof.build.events import Listener
from oloproof.build.spares import Spares
from oloproof.core.details import CaseDetail
from oloproof.core.records import Cell, Chunk, Status
from oloproof.core.runs import Run
from oloproof.core.trials import Trial
from oloproof.jobs.building import new_run, paths_of, run_builder
from oloproof.jobs.choosing import Choice, choose, latest_run
from oloproof.jobs.inspection import details_of
from oloproof.jobs.lanes import Lanes, LaneSpec, Request
from oloproof.jobs.loading import Loaded, Overrides, load
from oloproof.jobs.project import Project
from oloproof.policy.observations import Observation, observations
from oloproof.store.evidence import Evidence


def try_cases(
    project: Project,
    choice: Choice,
    request: Request,
    overrides: Overrides,
    listener: Listener,
    spares: Spares | None = None,
) -> tuple[Trial, set[str]]:
    """What was found, and the paths that it rests on. No policy is read, since none is decided."""
    with project.locked(listener.notice), spares.probing_ahead() if spares else nullcontext():
        loaded, chosen = choose(project, load(project, [], overrides), choice)
        lanes = Lanes(project, [LaneSpec(loaded, request._replace(cases=chosen), listener)])
        planned = lanes.plan()
        if spares is not None and planned[0].survey.due:
            spares.discard()
        plan, survey, _, _, suite = lanes.prepare(planned)[0]
        listener.planned(plan, survey)
        work = Work(plan, survey, new_run(project, suite, plan), listener, lanes.accounts[0])
        [run] = run_builder(project, lanes, suite, [work], saves_runs=False, backend=spares)
        if spares is not None:
            spares.follow(plan, run.traces)
        in_pairs = {step.name for step in plan.columns if step.needs_baseline}
        found = [_alone(each, in_pairs) for each in _observed(project.evidence, run, chosen)]
        trial = _beside_earlier(project, loaded, run, chosen, found)
    return trial, paths_of(project, loaded, plan, run)


def _observed(evidence: Evidence, run: Run, ids: Mapping[str, str]) -> list[Observation]:
    return [each for each in observations(run, evidence) if each.case.id in ids]


def _alone(found: Observation, left_out: Iterable[str] = ()) -> Observation:
    """The same case, with a chunk that holds only its own cells."""
    judged = {name: found.judgments(name) for name in found.chunk.judgments if name not in left_out}
    return Observation(found.case, Chunk("", found.executions(), judged), slice(None))


def _beside_earlier(
    project: Project, loaded: Loaded, run: Run, chosen: Mapping[str, str], found: list[Observation]
) -> Trial:
    """Set each case beside its last try or the latest run, whichever is newer."""
    evidence, latest = project.evidence, latest_run(project, loaded)

    def key(each: Observation) -> list[Any]:
        where = [evidence.epoch(), project.config.name, run.variant, latest and latest.id]
        return ["last try", where, each.case.id, each.case.input_digest]

    before: dict[str, Observation] = {}
    for each in found:
        if stored := project.cache.get(key(each)):
            judged = {name: [*map(Cell._make, cells)] for name, cells in stored[1].items()}
            before[each.case.id] = each._replace(
                chunk=Chunk("", [*map(Cell._make, stored[0])], judged)
            )
    untried = {each.case.id: each.case for each in found if each.case.id not in before}
    in_run = {
        old.case.id: old
        for old in (_observed(evidence, latest, chosen) if latest and untried else ())
        if old.case.id in untried and old.case.input_digest == untried[old.case.id].input_digest
    }
    project.cache.put(
        [
            (key(each), [each.chunk.executions, each.chunk.judgments])
            for each in found
            if all(c.status != Status.NOT_BUILT for cells in each.chunk.columns for c in cells)
        ]
    )
    earlier = _details(evidence, (before | in_run).values())
    return Trial(
        replace(run, cases=len(chosen)),
        _details(evidence, found),
        {(detail.case.id, detail.replicate): detail for detail in earlier},
        frozenset(in_run),
    )


def _details(evidence: Evidence, found: Iterable[Observation]) -> list[CaseDetail]:
    return [detail for each in found for detail in details_of(evidence, each)]
