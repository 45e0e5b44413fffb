"""`plan`: how many cases each rule needs."""

from collections import Counter
from pathlib import Path

from oloproof.core.experiments import Experiment
from oloproof.core.rules import Rule
from oloproof.core.runs import MetricKind, Run, Spend
from oloproof.errors import UsageError
from oloproof.expr import Expression
from oloproof.jobs.deciding import gate_run, reopen
from oloproof.jobs.loading import Loaded, load
from oloproof.jobs.project import Project
from oloproof.plan.estimate import Estimate, estimate
from oloproof.policy.assessment import Assessment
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
        raise UsageError(f"{run.id} did not finish. Finish it with `oloproof run`, then plan.")
    if assessment.decision is None:
        raise UsageError("there are no rules to size. Write compare.yaml, or use --policy.")
    rulings = assessment.decision.rulings
    queries = [Query(ruling.rule.metric, ruling.rule.where) for ruling in rulings]
    runs = [run, comparison.baseline] if comparison else [run]
    tallies = (
        count_pairs(run, comparison.baseline, project.evidence, queries)
        if comparison
        else count_cases(run, project.evidence, queries)
    )[0]
    sizings = [
        size_for(ruling, tallies[query]) for ruling, query in zip(rulings, queries, strict=True)
    ]
    history = project.history()
    return assessment, [(sizing, _price(sizing, runs, history)) for sizing in sizings]


def needs(project: Project, policy: Path | None) -> list[Need]:
    paths = [policy] if policy else [project.beside("release.yaml"), project.beside("compare.yaml")]
    loaded = load(project, paths)
    if not loaded.policies:
        raise UsageError("there are no rules to size. Write release.yaml, or use --policy.")
    found = []
    metrics = {metric.name: metric for metric in loaded.suite.metrics}
    for each in loaded.policies:
        for rule in each.rules:
            metric, units = metrics[rule.metric], _units(project, loaded, rule)
            single = loaded.suite.replicates == 1 and units.total() == len(units)
            binomial = single and metric.kind == MetricKind.RATE
            found.append(
                need_of(
                    rule,
                    metric,
                    len(units),
                    binomial,
                    each.confidence_level,
                    each.difference_method,
                )
            )
    return found


def _units(project: Project, loaded: Loaded, rule: Rule) -> Counter[object]:
    """How many of the rule's cases each independent unit has."""
    where = Expression(rule.where) if rule.where else None
    evaluators = [e for e in loaded.suite.evaluators if e.criterion == rule.metric]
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
