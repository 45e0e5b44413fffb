"""oloproof.yaml, compiled: all that a build needs to know, with every mistake found first."""

from dataclasses import dataclass
from typing import NamedTuple

from oloproof.config.dataset.source import Source, load_source
from oloproof.config.document import Document, Section, require_unique
from oloproof.config.workspace import Workspace, load_workspace
from oloproof.core.canonical import digest
from oloproof.core.money import Budget, Pricing
from oloproof.core.runs import Metric, MetricKind
from oloproof.errors import Problems
from oloproof.evaluators import TYPES
from oloproof.evaluators.base import Evaluator
from oloproof.store.cache import ActionCache
from oloproof.systems import load_system
from oloproof.systems.base import System


@dataclass(frozen=True)
class Suite:
    top: Section
    workspace: Workspace
    source: Source
    system: System
    evaluators: tuple[Evaluator, ...]
    metrics: tuple[Metric, ...]
    system_concurrency: int
    judge_concurrency: int
    replicates: int
    pricing: Pricing
    budget: Budget


class Compiled(NamedTuple):
    """As much as could be compiled, so that the dataset and the policy are checked regardless."""

    suite: Suite | None
    source: Source | None
    metrics: dict[str, Metric | None] | None


def compile_suite(document: Document, cache: ActionCache, problems: Problems) -> Compiled:
    top = document.top
    workspace = source = system = None
    if top.written and top.sound("python", "python_path", "env_file"):
        with problems.collect():
            workspace = load_workspace(top, cache)
    if workspace is None:
        return Compiled(None, None, None)
    if top.sound("dataset"):
        with problems.collect():
            source = load_source(top, "dataset", workspace)
    if top.sound("system"):
        with problems.collect():
            system = load_system(top.child("system"), workspace)
    evaluators, metrics = _metrics(top, workspace, problems)
    if top.sound("pricing"):
        require_unique(((p["model"], p, "model") for p in top.children("pricing")), problems)
    if problems.found or source is None or system is None:
        return Compiled(None, source, metrics)
    concurrency, budget = top.child("concurrency"), top.child("budget")
    prices = {
        p["model"]: (p["input_per_mtok"], p["output_per_mtok"]) for p in top.children("pricing")
    }
    suite = Suite(
        top,
        workspace,
        source,
        system,
        tuple(evaluators),
        tuple(metric for metric in (metrics or {}).values() if metric),
        concurrency["system"],
        concurrency["judge"],
        top["replicates"],
        Pricing(prices),
        Budget(*(budget[name] for name in Budget._fields)),
    )
    return Compiled(suite, source, metrics)


def _metrics(
    top: Section, workspace: Workspace, problems: Problems
) -> tuple[list[Evaluator], dict[str, Metric | None] | None]:
    """The metrics are None if a mistake hides the name of one."""
    evaluators, named = [], []
    metrics: dict[str, Metric | None] = {}
    unnamed = not top.sound("evaluators") and not top.children("evaluators")
    for section in top.children("evaluators"):
        name, evaluator = section["criterion"], None
        if section.sound():
            with problems.collect():
                evaluator = TYPES[section["type"]](section, workspace)
                evaluators.append(evaluator)
                name = evaluator.criterion
        if isinstance(name, str):
            named.append((name, section, "criterion"))
            metrics[name] = _metric(evaluator) if evaluator else None
        else:
            unnamed = True
    for section in top.children("metrics"):
        if section.sound("id"):
            named.append((section["id"], section, "id"))
            metrics[section["id"]] = _quantile(section) if section.sound() else None
    require_unique(named, problems)
    return evaluators, None if unnamed else metrics


def _metric(evaluator: Evaluator) -> Metric:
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
        rubric=evaluator.rubric,
        tolerance=evaluator.tolerance,
    )


def _quantile(section: Section) -> Metric:
    return Metric(
        section["id"],
        MetricKind.QUANTILE,
        high=None,
        quantile=section["quantile"],
        source=section["source"],
    )
