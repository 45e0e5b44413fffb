"""Compiles the evaluators, and the metrics that come from them and from `metrics`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from oloproof.compiler.criteria import Dependencies, dependencies, resting_on
from oloproof.config.dataset.source import Source
from oloproof.config.document import Section, require_unique
from oloproof.config.settings import EvaluatorSettings, QuantileSettings, TriesSettings
from oloproof.config.workspace import Workspace
from oloproof.core.canonical import digest
from oloproof.core.metrics import Metric, MetricKind
from oloproof.errors import Problems, suggest
from oloproof.evaluators.base import Evaluator
from oloproof.evaluators.types import class_of

_OF_QUANTILES, _OF_TRIES = ("quantile", "source"), ("of", "k")


class Criteria(NamedTuple):
    """A suite's evaluators, with their dependencies and their metrics."""

    evaluators: list[Evaluator]
    dependencies: Dependencies
    metrics: dict[str, Metric | None] | None  # None if a mistake hides the name of one.


def compile_criteria(
    top: Section,
    workspace: Workspace,
    source: Source | None,
    replicates: int | None,
    problems: Problems,
) -> Criteria:
    """Compile the evaluators and the metrics. `replicates` is None if a mistake hides it."""
    evaluators, named = [], []
    unnamed = not top.is_valid("evaluators") and not top.children("evaluators")
    for section in top.children("evaluators"):
        name = (options := EvaluatorSettings(section)).criterion
        if section.is_valid():
            with problems.collect():
                evaluators.append(class_of(options.type)(section, workspace).checked())
                name = evaluators[-1].criterion
        if isinstance(name, str):
            named.append((name, section, "criterion"))
        else:
            unnamed = True
    for parent in [each for each in evaluators if each.options.type == "assertions"]:
        is_known, unnamed = not unnamed, True  # The dataset may name further criteria.
        with problems.collect():
            if any(each is not parent and each.parts for each in evaluators):
                message = "a suite has one `assertions` evaluator"
                raise parent.section.error("type", message, "Give items a `criterion` instead.")
            if source is not None:
                evaluators += (further := _fitted(parent, source))
                named += [
                    (each.criterion, replace(parent.section), "criterion") for each in further
                ]
                unnamed = not is_known
    metrics: dict[str, Metric | None] = {name: None for name, _, _ in named}
    needs = {} if unnamed else dependencies(evaluators, [*metrics], problems)
    own = {each.criterion: metric_of(each) for each in evaluators}
    metrics |= {name: _with_needs(metric, own, needs) for name, metric in own.items()}
    for section in top.children("metrics"):
        if section.is_valid("id"):
            named.append((name := section["id"], section, "id"))
            metrics.setdefault(name, None)
            if section.is_valid() and not unnamed:
                with problems.collect():
                    metrics[name] = _declared(section, metrics, replicates)
    require_unique(named, problems)
    return Criteria(evaluators, needs, None if unnamed else metrics)


def _fitted(parent: Evaluator, source: Source) -> Sequence[Evaluator]:
    """Fit an `assertions` evaluator to the dataset, and give the further criteria that it names."""
    from oloproof.evaluators.assertions.layout import layout_of
    from oloproof.evaluators.assertions.verdict import Assertions

    assert isinstance(parent, Assertions)
    return parent.fit(layout_of(parent.items, source))


def metric_of(evaluator: Evaluator) -> Metric:
    kind = MetricKind.MEAN if evaluator.is_scored else MetricKind.RATE
    low, high = evaluator.range if evaluator.range and evaluator.is_scored else (0, 1)
    identity = digest([evaluator.identity(), evaluator.errors_fail, *(evaluator.threshold or ())])
    metric = Metric(
        evaluator.criterion,
        kind,
        low,
        high,
        identity,
        evaluator.model_judged,
        lower_is_better=evaluator.lower_is_better and evaluator.is_scored,
        errors_fail=evaluator.errors_fail,
        rubric=evaluator.rubric,
        tolerance=evaluator.tolerance,
        has_requirements=bool(evaluator.options.requires),
        family=evaluator.family,
    )
    return evaluator.refined(metric)


def _with_needs(metric: Metric, metrics: dict[str, Metric], found: Dependencies) -> Metric:
    """Two runs' metrics compare only if all that they rest on is alike too."""
    if not (needs := resting_on(metric.name, found)):
        return metric
    links = [
        [metrics[name].identity, [[need.step, need.use.name] for need in found.get(name, ())]]
        for name in (metric.name, *needs)
        if name in metrics
    ]
    return metric._replace(identity=digest(links), needs=(*metric.needs, *needs))


def _declared(
    section: Section, metrics: dict[str, Metric | None], replicates: int | None
) -> Metric | None:
    """One item of `metrics`. None if the criterion that it is of has a mistake."""
    is_quantile = section["type"] == MetricKind.QUANTILE
    wanted, others = (_OF_QUANTILES, _OF_TRIES) if is_quantile else (_OF_TRIES, _OF_QUANTILES)
    for key in (key for key in others if key in section):
        raise section.error(key, f"'{key}' means nothing in a {section['type']}", "Remove it.")
    for key in (key for key in wanted if key not in section):
        raise section.error(None, f"a {section['type']} needs '{key}'", "Add it.")
    if not is_quantile:
        return _tries(section, metrics, replicates)
    written = QuantileSettings(section)
    return Metric(
        written.id, MetricKind.QUANTILE, high=None, quantile=written.quantile, source=written.source
    )


def _tries(
    section: Section, metrics: dict[str, Metric | None], replicates: int | None
) -> Metric | None:
    written = TriesSettings(section)
    if written.of not in metrics or written.of == written.id:
        hint = suggest(written.of, set(metrics) - {written.id}) or "Add an evaluator for it."
        raise section.error("of", f"there is no criterion '{written.of}'", hint)
    if (criterion := metrics[written.of]) is None:
        return None
    if criterion.kind != MetricKind.RATE:
        hint = "Name a pass/fail criterion, or give a score a `threshold`."
        raise section.error("of", f"'{written.of}' does not pass or fail", hint)
    if replicates is not None and written.k > replicates:
        message = f"{written.k} tries need as many replicates, and the suite has {replicates}"
        raise section.error("k", message, f"Set `replicates: {written.k}` or more.")
    return Metric(
        written.id,
        written.type,
        identity=digest([criterion.identity, written.type, written.of, written.k]),
        errors_fail=criterion.errors_fail,
        has_requirements=criterion.has_requirements,
        needs=(written.of, *criterion.needs),
        of=written.of,
        k=written.k,
    )
