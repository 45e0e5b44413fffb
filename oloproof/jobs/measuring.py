"""Measures stored runs and their differences. Each measurement is memoised by what it rests on."""

from collections.abc import Iterable, Sequence

from oloproof.core.canonical import digest
from oloproof.core.labels import Labels
from oloproof.core.rules import Rule, RuleKind
from oloproof.core.runs import Run
from oloproof.expr import Expression
from oloproof.jobs.populations import population
from oloproof.jobs.project import Project
from oloproof.policy.measurement import Measurement, Query
from oloproof.policy.metrics import Measured, measure, own_metrics
from oloproof.policy.observations import selects
from oloproof.policy.pairing import Paired, pair
from oloproof.stats.methods import Methods


def query_of(rule: Rule) -> Query:
    return Query(rule.metric, rule.where)


def measured(project: Project, run: Run, rules: Sequence[Rule], methods: Methods) -> Measured:
    queries = _queries((metric.name for metric in own_metrics(run)), rules)
    return Measured.from_json(
        project.cache.remember(
            ["measured", _content(run), run.slices, queries, methods],
            lambda: measure(
                run, project.evidence, queries, methods, project.cache.remember
            ).to_json(),
        )
    )


def paired(
    project: Project,
    run: Run,
    baseline: Run,
    metrics: Iterable[str],
    rules: Sequence[Rule],
    methods: Methods,
) -> Paired:
    queries = _queries(metrics, rules)
    losses = [rule for rule in rules if rule.kind == RuleKind.OBSERVED_LOSSES]
    samples = run.samples if run.baseline == baseline.id else None
    found = Paired.from_json(
        project.cache.remember(
            ["pairs", _content(run), _content(baseline), queries, methods, losses, samples],
            lambda: pair(run, baseline, project.evidence, queries, methods, losses).to_json(),
        )
    )
    for query, each in found.differences.items():
        unpaired = each.measurement.unpaired + baseline.removed_cases
        found.differences[query] = each._replace(
            measurement=each.measurement._replace(unpaired=unpaired)
        )
    return found


def corrected_rate(
    project: Project, run: Run, rule: Rule, found: Measurement, labels: Labels, confidence: float
) -> Measurement:
    """The pass rate, corrected by people's labels.

    `found` is the judge's own pass rate for the rule's cases.
    """
    from oloproof.policy.correction import Judged, corrected
    from oloproof.stats.corrected import Share

    def survey() -> object:
        rows = sorted(population(project, run, rule.metric))
        whole, ids = digest(rows), None
        if rule.where:
            where, cases = Expression(rule.where), project.evidence.cases(run.blocks)
            ids = {case.id for case in cases if selects(where, case)}
            rows = [row for row in rows if row.case in ids]
        return [whole, [sum(bool(row.judge) for row in rows), len(rows)], sorted(ids or ())]

    key = ["judged", _content(run), rule.metric, rule.where]
    whole, verdicts, ids = project.cache.remember(key, survey)
    cases = set(ids) if rule.where else None
    judged = Judged(run.subject(rule.metric), whole, Share(*verdicts), cases)
    return corrected(found, judged, labels, confidence)


def _queries(metrics: Iterable[str], rules: Sequence[Rule]) -> list[Query]:
    return [*dict.fromkeys([*map(Query, metrics), *map(query_of, rules)])]


def _content(run: Run) -> object:
    return [run.chunks, run.metrics, run.cases, run.replicates, run.grouped, run.remote]
