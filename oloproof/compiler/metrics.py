"""Compiles the evaluators, and the metrics that come from them and from `metrics`."""

from typing import NamedTuple

from oloproof.compiler.criteria import Dependencies, dependencies, resting_on
from oloproof.config.document import Section, require_unique
from oloproof.config.settings import EvaluatorSettings, QuantileSettings
from oloproof.config.workspace import Workspace
from oloproof.core.canonical import digest
from oloproof.core.runs import Metric, MetricKind
from oloproof.errors import Problems
from oloproof.evaluators import TYPES
from oloproof.evaluators.base import Evaluator


class Criteria(NamedTuple):
    evaluators: list[Evaluator]
    dependencies: Dependencies
    metrics: dict[str, Metric | None] | None  # None if a mistake hides the name of one.


def compile_criteria(top: Section, workspace: Workspace, problems: Problems) -> Criteria:
    evaluators, named = [], []
    unnamed = not top.is_valid("evaluators") and not top.children("evaluators")
    for section in top.children("evaluators"):
        name = (options := EvaluatorSettings(section)).criterion
        if section.is_valid():
            with problems.collect():
                evaluators.append(TYPES[options.type](section, workspace))
                name = evaluators[-1].criterion
        if isinstance(name, str):
            named.append((name, section, "criterion"))
        else:
            unnamed = True
    metrics: dict[str, Metric | None] = {name: None for name, _, _ in named}
    needs = {} if unnamed else dependencies(evaluators, [*metrics], problems)
    own = {each.criterion: metric_of(each) for each in evaluators}
    metrics |= {name: _with_needs(metric, own, needs) for name, metric in own.items()}
    for section in top.children("metrics"):
        if section.is_valid("id"):
            written = QuantileSettings(section)
            named.append((written.id, section, "id"))
            metrics[written.id] = _quantile(written) if section.is_valid() else None
    require_unique(named, problems)
    return Criteria(evaluators, needs, None if unnamed else metrics)


def metric_of(evaluator: Evaluator) -> Metric:
    kind = MetricKind.RATE if evaluator.range is None else MetricKind.MEAN
    low, high = evaluator.range or (0, 1)
    identity = digest([evaluator.identity(), evaluator.errors_fail])
    return Metric(
        evaluator.criterion,
        kind,
        low,
        high,
        identity,
        evaluator.model_judged,
        lower_is_better=evaluator.lower_is_better,
        errors_fail=evaluator.errors_fail,
        rubric=evaluator.rubric,
        tolerance=evaluator.tolerance,
        has_requirements=bool(evaluator.options.requires),
    )


def _with_needs(metric: Metric, metrics: dict[str, Metric], found: Dependencies) -> Metric:
    """Two runs' metrics compare only if all that they rest on is alike too."""
    if not (needs := resting_on(metric.name, found)):
        return metric
    links = [
        [metrics[name].identity, [[need.step, need.use.name] for need in found.get(name, ())]]
        for name in (metric.name, *needs)
        if name in metrics
    ]
    return metric._replace(identity=digest(links), needs=needs)


def _quantile(written: QuantileSettings) -> Metric:
    return Metric(
        written.id, MetricKind.QUANTILE, high=None, quantile=written.quantile, source=written.source
    )
