"""oloproof.yaml, compiled: all that a build needs to know, with every mistake found first."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from oloproof.config.dataset.source import Source, load_source
from oloproof.config.document import Document, Section, require_unique
from oloproof.config.scoring import load_weighting
from oloproof.config.workspace import Workspace, load_workspace
from oloproof.core.canonical import digest
from oloproof.core.experiments import COST, JUDGED, OVERALL, SCORING_JUDGE
from oloproof.core.money import Budget, Pricing
from oloproof.core.runs import Metric, MetricKind
from oloproof.errors import Problems, UsageError, suggest
from oloproof.evaluators import TYPES
from oloproof.evaluators.base import Evaluator
from oloproof.evaluators.dimensions import Dimensions
from oloproof.store.cache import ActionCache
from oloproof.systems import KINDS, load_system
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
    variants: dict[str, System]
    scorer: Dimensions | None  # An experiment's judge, which nothing else pays for.
    variant: str | None = None
    dataset: str | None = None
    cluster: tuple[str, float] | None = None  # Its address, and the seconds to wait for a worker.
    retry_errors: bool = False  # Stored crashes are stale.

    def as_variant(self, name: str) -> "Suite":
        if name not in self.variants:
            hint = suggest(name, self.variants) or "The config has no `variants` or `matrix`."
            raise UsageError(f"there is no variant '{name}'. {hint}")
        return replace(self, system=self.variants[name], variant=name)

    def scored(self) -> "Suite":
        if self.scorer is None:
            return self
        return replace(
            self,
            evaluators=(*self.evaluators, self.scorer),
            metrics=(*self.metrics, _metric(self.scorer)),
        )


class Compiled(NamedTuple):
    """As much as could be compiled, so that the dataset and the policy are checked regardless."""

    suite: Suite | None
    source: Source | None
    metrics: dict[str, Metric | None] | None


def compile_suite(
    document: Document,
    cache: ActionCache,
    problems: Problems,
    dataset: str | None = None,
    needs_system: bool = True,
) -> Compiled:
    """Unless it `needs_system`, `system` may be no more than what its variants share."""
    top = document.top
    workspace = source = system = None
    if top.written and top.sound("python", "python_path", "env_file"):
        with problems.collect():
            workspace = load_workspace(top, cache)
    if workspace is None:
        return Compiled(None, None, None)
    datasets = top.child("datasets")
    if dataset is not None and dataset not in datasets and top.sound("datasets"):
        hint = suggest(dataset, datasets.written) or "Declare it under `datasets`."
        raise UsageError(f"there is no dataset '{dataset}'. {hint}")
    parent, key = (top, "dataset") if dataset is None else (datasets, dataset)
    if parent.sound(key):
        with problems.collect():
            source = load_source(parent, key, workspace)
    variants = _variants(top, workspace, problems)
    if top.sound("system"):
        with problems.collect():
            if not variants or any(kind in top.child("system") for kind in KINDS):
                system = load_system(top.child("system"), workspace)
            elif needs_system:
                raise top.error(
                    "system",
                    "the system is only what its variants share",
                    "Name one with --variant.",
                )
            else:
                system = next(iter(variants.values()))
    evaluators, metrics = _metrics(top, workspace, problems)
    scorer = _scorer(top, metrics, workspace, problems)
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
        variants,
        scorer,
        dataset=dataset,
    )
    return Compiled(suite, source, metrics)


def _variants(top: Section, workspace: Workspace, problems: Problems) -> dict[str, System]:
    variants, systems = top.child("variants"), {}
    for name in variants.written:
        if (section := variants.child(name)).sound():
            with problems.collect():
                if section["simulated_user"] != top.child("system")["simulated_user"]:
                    hint = "Every variant must meet the same users. Set it on `system`."
                    raise section.error(
                        "simulated_user", "a variant cannot change the simulated user", hint
                    )
                systems[name] = load_system(section, workspace.for_system(section))
    return systems


def _scorer(
    top: Section, metrics: dict[str, Metric | None] | None, workspace: Workspace, problems: Problems
) -> Dimensions | None:
    scoring = top.child("scoring")
    if metrics is None or not top.sound("scoring") or not ("scoring" in top or "variants" in top):
        return None
    with problems.collect():
        criteria = [
            name for name, metric in metrics.items() if not metric or metric.quantile is None
        ]
        taken = {OVERALL, COST, *((SCORING_JUDGE, *JUDGED) if "judge" in scoring else ())}
        for name in taken.intersection(metrics):
            raise top.error(
                "evaluators",
                f"'{name}' is the name of an experiment's own score",
                "Rename the criterion.",
            )
        load_weighting(top, criteria)
        return Dimensions(scoring.child("judge"), workspace) if "judge" in scoring else None
    return None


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
        lower_is_better=evaluator.lower_is_better,
        errors_fail=evaluator.errors_fail,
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
