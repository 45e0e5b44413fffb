"""Builds that need both sides of a comparison finished. Each adds to the candidate's run.

One has pairwise judges compare the answers. The other samples the lost cases again, for `confirm`.
"""

from collections.abc import Sequence
from dataclasses import replace

from oloproof.build.builder import Work
from oloproof.build.events import Listener
from oloproof.config.dataset.blocks import Block
from oloproof.core.canonical import compact
from oloproof.core.rules import Policy
from oloproof.core.runs import CONFIRMATION, CallCounts, Run, RunStatus, Samples, Spend
from oloproof.core.values import count
from oloproof.jobs.building import new_run, run_builder
from oloproof.jobs.changes import incomparable
from oloproof.jobs.lanes import Lanes, LaneSpec, Planned
from oloproof.jobs.measuring import paired
from oloproof.jobs.project import Project
from oloproof.plan.plan import Plan
from oloproof.plan.read_logs import UNCONFIRMED
from oloproof.plan.sides import Sides
from oloproof.plan.targets import Target
from oloproof.policy.alignment import aligned, is_pair
from oloproof.policy.decision import methods_of

_CASES_IN_A_BLOCK = 500


class _Aside(Listener):
    """Passes on what the user should read, and no events: those belong to the run's own cases."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def notice(self, text: str) -> None:
        self._listener.notice(text)

    def preparing(self, plan: Plan, target: Target, cause: str) -> None:
        self._listener.preparing(plan, target, cause)

    def printed(self, text: str) -> None:
        self._listener.printed(text)


def judge_pairs(project: Project, lanes: Lanes, run: Run, baseline: Run) -> Run:
    """Gives the run with the verdicts of its pairwise judges."""
    spec, evidence = lanes.specs[0], project.evidence
    names = [each.criterion for each in spec.loaded.suite.evaluators if each.compares]
    if not names:
        return run
    partners = {
        new.case.id: old.executions()
        for new, old in aligned((run, baseline), evidence)
        if new and old and is_pair(new, old)
    }
    spec = spec._replace(
        request=spec.request._replace(patterns=[f"judge:{name}" for name in names]),
        listener=_Aside(spec.listener),
        sides=Sides(dict(zip(run.blocks, run.chunks, strict=True)), partners),
    )
    planned = (judging := Lanes(project, [spec], after=lanes)).plan()
    if stale := planned[0].survey.stale.total():
        spec.listener.notice(f"Judging {count(stale, 'pair')} of answers")
    [judged] = _build(project, judging, planned)
    run = replace(
        run,
        spent=run.spent | {name: judged.spent[name] for name in names},
        saved=run.saved | {name: judged.saved[name] for name in names},
        errors=run.errors + judged.errors,
    )
    if judged.status == RunStatus.BUILT:
        chunks = []
        for own, new in zip(run.chunks, judged.chunks, strict=True):
            chunk, columns = evidence.chunk(own), evidence.chunk(new).judgments
            chunk.judgments.update((name, columns[name]) for name in names)
            chunks.append(evidence.add_chunk(chunk))
        run = replace(run, chunks=tuple(chunks))
    return _followed_by(run, [judged])


def confirm_losses(
    project: Project, lanes: Lanes, run: Run, baseline: Run, policies: Sequence[Policy]
) -> Run:
    """Gives the run with extra samples of the cases whose loss would keep a rule from passing."""
    ids, criteria, size = _losses_to_confirm(project, run, baseline, policies)
    if not (ids and lanes.specs[0].loaded.suite.system.is_live):
        return run
    blocks = _blocks_of(project, run, ids)
    request = lanes.specs[0].request
    specs = [
        _sampling(spec, blocks, criteria, size)._replace(request=request)
        # --fresh asks whether today's model is as good as the one that gave the stored answers.
        for spec in (lanes.specs[:1] if request.fresh else lanes.specs)
        if spec.loaded.suite.system.is_live
    ]
    planned = (sampling := Lanes(project, specs, after=lanes)).plan()
    if not all(each.survey.idle for each in planned):
        sides = " on both sides" if specs[1:] else ""
        specs[0].listener.notice(
            f"Sampling {count(len(ids), 'lost case')} {count(size, 'more time')}{sides}"
        )
    now, *others = built = _build(project, sampling, sampling.prepare(planned))
    isolation = specs[-1].isolation
    # The baseline was found isolated. If these samples borrowed after all, they are left out.
    before = others if isolation and not isolation.has_borrowed else []
    for each in (each for each in before if each.status == RunStatus.BUILT):
        traces = [trace for step in each.tested for trace in each.traces[step]]
        project.evidence.logs.withdraw(traces, UNCONFIRMED)
    notes = (
        f"In the extra samples of {side}, {group.cases:,} met an error: {group.cause}. "
        "The next run tries an outage again, and --force a crash."
        for side, each in zip(("the candidate", "the baseline"), built, strict=False)
        for group in each.errors[:1]
    )
    run = replace(
        run,
        samples=Samples(size, criteria, now.blocks, now.chunks, before[0].chunks if before else ()),
        spent=run.spent
        | {CONFIRMATION: sum((s for r in built for s in r.spent.values()), Spend())},
        saved=run.saved
        | {CONFIRMATION: sum((s for r in built for s in r.saved.values()), Spend())},
        warnings=(*run.warnings, *notes),
    )
    return _followed_by(run, [now, *before])


def _losses_to_confirm(
    project: Project, run: Run, baseline: Run, policies: Sequence[Policy]
) -> tuple[set[str], list[str], int]:
    """The cases, the criteria on which they were lost, and how many samples to take."""
    ids, criteria, size = set[str](), set[str](), 0
    for policy in policies:
        rules = [rule for rule in policy.rules if rule.confirm]
        refused = incomparable(project.evidence, run, baseline) if rules else {}
        if not (rules := [rule for rule in rules if rule.metric not in refused]):
            continue
        losses = paired(project, run, baseline, (), rules, methods_of(policy)).losses
        for rule in rules:
            lost, could_be_lost, *_ = losses[rule.id]
            if lost and len(lost) + could_be_lost > rule.max_lost:
                ids.update(lost)
                criteria.add(rule.metric)
                size = max(size, rule.confirm)
    return ids, sorted(criteria), size


def _blocks_of(project: Project, run: Run, ids: set[str]) -> tuple[Block, ...]:
    evidence = project.evidence
    rows = [compact(case) for case in evidence.cases(run.blocks) if case.id in ids]
    starts = range(0, len(rows), _CASES_IN_A_BLOCK)
    groups = (rows[start : start + _CASES_IN_A_BLOCK] for start in starts)
    return tuple(Block(evidence.add_block(each), len(each), sum(map(len, each))) for each in groups)


def _sampling(
    spec: LaneSpec, blocks: tuple[Block, ...], criteria: list[str], size: int
) -> LaneSpec:
    loaded = spec.loaded._replace(
        suite=spec.loaded.suite.sampling(criteria, size),
        dataset=spec.loaded.dataset._replace(blocks=blocks),
        policies=[],
    )
    return spec._replace(loaded=loaded, listener=_Aside(spec.listener))


def _build(project: Project, lanes: Lanes, planned: Sequence[Planned]) -> list[Run]:
    work = [
        Work(
            each.plan, each.survey, new_run(project, each.suite, each.plan), spec.listener, account
        )
        for each, spec, account in zip(planned, lanes.specs, lanes.accounts, strict=True)
    ]
    return run_builder(project, lanes, planned[0].suite, work, saves_runs=False)


def _followed_by(run: Run, others: Sequence[Run]) -> Run:
    """The run with their calls and their time. If one was stopped, the run did not finish."""
    counts = zip(*(each.calls for each in (run, *others)), strict=True)
    seconds = round(run.seconds + others[0].seconds, 3)
    run = replace(run, calls=CallCounts(*map(sum, counts)), seconds=seconds)
    for stopped in (each for each in others if each.status != RunStatus.BUILT):
        return replace(run, status=stopped.status, complete=False, stopped_by=stopped.stopped_by)
    return run
