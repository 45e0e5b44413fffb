"""`plan`: how many cases each rule needs."""

from collections import Counter
from pathlib import Path

from oloproof.core.experiments import Experiment
from oloproof.core.metrics import TOTALS, Metric, MetricKind
from oloproof.core.rules import Rule
from oloproof.core.runs import Run, Spend
from oloproof.errors import UsageError
from oloproof.expr import Expression
from oloproof.jobs.loading import Loaded, load
from oloproof.jobs.project import Project
from oloproof.jobs.redeciding import gate_run, reopen
from oloproof.plan.estimate import Estimate, estimate
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import methods_of
from oloproof.policy.measurement import Query
from oloproof.policy.metrics import count_cases
from oloproof.policy.needs import Need, need_of
from oloproof.policy.observations import selects
from oloproof.policy.pairing import count_pairs
from oloproof.policy.sizes import Sizing, size_for


def size_record(
    project: Project, name: str, policy: Path | None
) -> tuple[Assessment, list[tuple[Sizing, Estimate | None]]]:
    record = project.record(name)
    if isinstance(record, Experiment):
        raise UsageError(
            "an experiment has no rules to size. Compare two of its runs, and plan that."
        )
    assessment = (
        gate_run(project, record.id, policy)
        if isinstance(record, Run)
        else reopen(project, record, policy)
    )
    run, comparison = assessment.run, assessment.comparison
    if not run.complete:
        why = "stopped early" if run.stopped_early else "did not finish"
        raise UsageError(f"{run.id} {why}. Finish it with `oloproof run`, then plan.")
    if assessment.borrowed:
        raise UsageError(
            f"the baseline of {run.id} was not isolated, so more cases would not decide it. "
            f"`oloproof gate {run.id}` says what it borrowed."
        )
    if assessment.undecidable:
        raise UsageError(assessment.notes[0])
    if assessment.decision is None:
        raise UsageError("there are no rules to size. Write compare.yaml, or use --policy.")
    history, sized = project.history(), []
    rulings = assessment.decision.rulings
    own = [Query(r.rule.metric, r.rule.where) for r in rulings if not r.rule.kind.compares]
    compared = [Query(r.rule.metric, r.rule.where) for r in rulings if r.rule.kind.compares]
    tallies = count_cases(run, project.evidence, own)[0] if own else {}
    pairs = (
        count_pairs(run, comparison.baseline, project.evidence, compared)[0] if comparison else {}
    )
    for ruling in rulings:
        query = Query(ruling.rule.metric, ruling.rule.where)
        if comparison and ruling.rule.kind.compares:
            sizing, runs = size_for(ruling, pairs[query]), [run, comparison.baseline]
        else:
            sizing, runs = size_for(ruling, tallies[query]), [run]
        sized.append((sizing, _price(sizing, runs, history)))
    return assessment, sized


def needs(project: Project, policy: Path | None) -> list[Need]:
    paths = [policy] if policy else [project.beside("release.yaml"), project.beside("compare.yaml")]
    loaded = load(project, paths)
    if not loaded.policies:
        raise UsageError("there are no rules to size. Write release.yaml, or use --policy.")
    found = []
    metrics = TOTALS | {metric.name: metric for metric in loaded.suite.metrics}
    for each in loaded.policies:
        for rule in each.rules:
            metric, units = (
                metrics[rule.metric],
                _units(project, loaded, rule, metrics[rule.metric]),
            )
            single = loaded.suite.replicates == 1 and units.total() == len(units)
            binomial = single and metric.kind == MetricKind.RATE
            found.append(need_of(rule, metric, len(units), binomial, methods_of(each)))
    return found


def _units(project: Project, loaded: Loaded, rule: Rule, metric: Metric) -> Counter[object]:
    """How many of the rule's cases each independent unit has."""
    where = Expression(rule.where) if rule.where else None
    evaluators = [e for e in loaded.suite.evaluators if e.criterion == metric.criterion]
    return Counter(
        case.group_id or (case.id,)
        for case in project.evidence.cases(loaded.dataset.digests)
        if selects(where, case) and all(e.covers(case) for e in evaluators)
    )


def _price(sizing: Sizing, runs: list[Run], history: list[Run]) -> Estimate | None:
    """A comparison's new cases must be built for both sides."""
    if sizing.size is None or sizing.size.headline is None:
        return None
    found = sizing.ruling.measurement
    cases = (sizing.size.headline / found.units - 1) * (found.observed + found.missing)
    parts = []
    for run in runs:
        used = {step: run.spent[step] + run.saved.get(step, Spend()) for step in run.identities}
        calls = {step: spend.targets * cases / run.cases for step, spend in used.items()}
        parts.append(estimate(calls, [run, *history], *run.concurrency))
    costs = [part.cost_usd for part in parts if part.cost_usd is not None]
    return Estimate(
        sum(part.seconds or 0 for part in parts),
        sum(part.tokens or 0 for part in parts) or None,
        sum(costs) if costs else None,
        any(part.partly_priced for part in parts),
    )
