"""oloproof.yaml, compiled: all that a build needs to know, with every mistake found first."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from oloproof.compiler import prepare, steps
from oloproof.compiler.criteria import Dependencies
from oloproof.compiler.format_1 import old_identity
from oloproof.compiler.metrics import compile_criteria, metric_of
from oloproof.config.dataset.source import Source, load_source
from oloproof.config.document import Document, Section, require_unique
from oloproof.config.scoring import load_weighting
from oloproof.config.settings import (
    BudgetSettings,
    ConcurrencySettings,
    PriceSettings,
    SuiteSettings,
    SystemSettings,
)
from oloproof.config.workspace import Workspace, load_workspace
from oloproof.core.calls import OBSERVED_NAMES, ReplayPolicy
from oloproof.core.experiments import COST, JUDGED, OVERALL, SCORING_JUDGE
from oloproof.core.metrics import Metric
from oloproof.core.money import Budget, Pricing
from oloproof.core.runs import SYSTEM
from oloproof.errors import Problems, UsageError, suggest
from oloproof.evaluators.base import Evaluator
from oloproof.graph.actions import Action
from oloproof.graph.steps import Graph, Need, Pool
from oloproof.store.cache import ActionCache
from oloproof.systems import KINDS, load_system
from oloproof.systems.base import System

if TYPE_CHECKING:
    from oloproof.evaluators.dimensions import Dimensions


@dataclass(frozen=True)
class Suite:
    """A compiled config: its system, evaluators, metrics and graph."""

    top: Section
    options: SuiteSettings
    workspace: Workspace
    source: Source
    system: System
    evaluators: tuple[Evaluator, ...]
    dependencies: Dependencies
    metrics: tuple[Metric, ...]
    system_concurrency: int
    judge_concurrency: int
    replicates: int
    pricing: Pricing
    budget: Budget
    variants: dict[str, System]
    scorer: "Dimensions | None"  # An experiment's judge, which nothing else pays for.
    variant: str | None = None
    dataset: str | None = None
    cluster: tuple[str, float] | None = None  # Its address, and the seconds to wait for a worker.
    retry_errors: bool = False  # Stored crashes are stale.
    replay_only: bool = False
    first_replicate: int = 1

    @cached_property
    def graph(self) -> Graph:
        system, judges = self.system, Pool("judge", self.judge_concurrency)
        format_1 = partial(old_identity, system, self.variants.values())
        made = (
            *steps.prepare_steps(system),
            steps.system_step(
                system, Pool("system", self.system_concurrency), self._watched(), format_1
            ),
            *(steps.judge_step(each, self._needs_of(each), system, judges) for each in self.judges),
        )
        counted = {m.name: SYSTEM if m.source else m.criterion for m in self.metrics}
        return Graph(
            made, counted, self.replicates, self.pricing, self.variant, self.first_replicate
        )

    @property
    def judges(self) -> list[Evaluator]:
        """The evaluators, and after them their parts."""
        parts = (part for each in self.evaluators for part in each.parts)
        return [*self.evaluators, *dict.fromkeys(parts)]

    def _needs_of(self, judge: Evaluator) -> tuple[Need, ...]:
        return self.dependencies.get(judge.part_of or judge.criterion, ())

    def _watched(self) -> frozenset[str]:
        """What the evaluators and the metrics read about how an answer was made."""
        read = {name for each in self.judges for name in each.reads if name in OBSERVED_NAMES}
        sources = (metric.source for metric in self.metrics if metric.source)
        read.update(source if source == "latency_ms" else "usage" for source in sources)
        return frozenset(read)

    @property
    def averages(self) -> list[str]:
        """The metrics that an experiment can weigh."""
        return [metric.name for metric in self.metrics if metric.is_average]

    def as_variant(self, name: str) -> "Suite":
        if name not in self.variants:
            hint = suggest(name, self.variants) or "The config has no `variants` or `matrix`."
            raise UsageError(f"there is no variant '{name}'. {hint}")
        return replace(self, system=self.variants[name], variant=name)

    def sampling(self, criteria: Collection[str], size: int) -> "Suite":
        """The same suite with that many more replicates, which only these criteria judge."""
        kept = {n for m in self.metrics if m.name in criteria for n in (m.name, *m.needs)}
        return replace(
            self,
            evaluators=tuple(each for each in self.evaluators if each.criterion in kept),
            metrics=tuple(metric for metric in self.metrics if metric.name in kept),
            replicates=size,
            first_replicate=self.replicates + 1,
        )

    def scored(self) -> "Suite":
        if self.scorer is None:
            return self
        return replace(
            self,
            evaluators=(*self.evaluators, self.scorer),
            metrics=(*self.metrics, metric_of(self.scorer)),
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
    placeholders: Collection[str] | None = None,
) -> Compiled:
    """Compile a config.

    Unless it `needs_system`, `system` may be no more than what its variants share.
    """
    top = document.top
    workspace = system = None
    if top.written and top.is_valid("python", "python_path", "env_file"):
        with problems.collect():
            workspace = load_workspace(top, cache, placeholders=placeholders)
    if workspace is None:
        return Compiled(None, None, None)
    source = _source(top, dataset, workspace, problems)
    variants = _variants(top, workspace, problems)
    if top.is_valid("system"):
        with problems.collect():
            system = _system(top, workspace, variants, needs_system)
    replicates = _replicates(top, [system, *variants.values()]) if system else None
    evaluators, dependencies, metrics = compile_criteria(
        top, workspace, source, replicates, problems
    )
    scorer = _scorer(top, metrics, workspace, problems)
    pricing = _pricing(top, problems)
    if source is not None and system is not None:
        with problems.collect():
            every = (step for each in (system, *variants.values()) for step in each.prepare)
            prepare.refuse_early_reads(every, [*source.paths, workspace.env_file, *workspace.texts])
    if problems.found or source is None or system is None:
        return Compiled(None, source, metrics)
    concurrency = ConcurrencySettings(top.child("concurrency"))
    budget = BudgetSettings(top.child("budget"))
    suite = Suite(
        top,
        SuiteSettings(top),
        workspace,
        source,
        system,
        tuple(evaluators),
        dependencies,
        tuple(metric for metric in (metrics or {}).values() if metric),
        _limited(top, "system", concurrency.system, (system, *variants.values())),
        _limited(top, "judge", concurrency.judge, [*evaluators, *([scorer] if scorer else ())]),
        replicates or 1,
        pricing,
        Budget(model_calls=budget.model_calls, tokens=budget.tokens, usd=budget.usd),
        variants,
        scorer,
        dataset=dataset,
    )
    return Compiled(suite, source, metrics)


def _replicates(top: Section, systems: Iterable[System]) -> int | None:
    """Unless the config says, there are as many as any system has recorded."""
    if "replicates" in top:
        return SuiteSettings(top).replicates if top.is_valid("replicates") else None
    return max(system.recorded_replicates for system in systems)


def _limited(top: Section, pool: str, size: int, actions: Iterable[Action]) -> int:
    """Unless the config gives a pool's size, it is no more than its providers can serve."""
    limits = (model.most_at_once for action in actions for model in action.models())
    return size if pool in top.child("concurrency") else min([size, *filter(None, limits)])


def compile_system(
    section: Section, workspace: Workspace, prepared_by: Section | None = None
) -> System:
    """Compile one system.

    With the prepare steps of its own block, unless they are to be another's.
    """
    system = load_system(section, workspace)
    system.prepare = prepare.load_prepare(prepared_by or section, workspace)
    replay_as(system, system.replay)
    return system


def replay_as(system: System, policy: ReplayPolicy) -> None:
    """A system's policy covers its prepare steps too."""
    for action in (system, *system.prepare):
        action.replay = policy


def _source(
    top: Section, dataset: str | None, workspace: Workspace, problems: Problems
) -> Source | None:
    datasets = top.child("datasets")
    if dataset is not None and dataset not in datasets and top.is_valid("datasets"):
        hint = suggest(dataset, datasets.written) or "Declare it under `datasets`."
        raise UsageError(f"there is no dataset '{dataset}'. {hint}")
    parent, key = (top, "dataset") if dataset is None else (datasets, dataset)
    if parent.is_valid(key):
        with problems.collect():
            return load_source(parent, key, workspace)
    return None


def _system(
    top: Section, workspace: Workspace, variants: dict[str, System], needs_system: bool
) -> System:
    if not variants or any(kind in top.child("system") for kind in KINDS):
        return compile_system(top.child("system"), workspace)
    if needs_system:
        message = "the system is only what its variants share"
        raise top.error("system", message, "Name one with --variant.")
    return next(iter(variants.values()))


def _variants(top: Section, workspace: Workspace, problems: Problems) -> dict[str, System]:
    variants, systems = top.child("variants"), {}
    user = SystemSettings(top.child("system")).simulated_user
    for name in variants.written:
        if (section := variants.child(name)).is_valid():
            with problems.collect():
                if SystemSettings(section).simulated_user != user:
                    hint = "Every variant must meet the same users. Set it on `system`."
                    raise section.error(
                        "simulated_user", "a variant cannot change the simulated user", hint
                    )
                systems[name] = compile_system(section, workspace.for_system(section))
    with problems.collect():
        prepare.check_variants(systems)
    return systems


def _pricing(top: Section, problems: Problems) -> Pricing:
    sections = top.children("pricing") if top.is_valid("pricing") else []
    prices = [*map(PriceSettings, sections)]
    named = zip(prices, sections, strict=True)
    require_unique(((price.model, section, "model") for price, section in named), problems)
    usual = {price.model: (price.input_per_mtok, price.output_per_mtok) for price in prices}
    cached = {price.model: price.cached_input_per_mtok for price in prices}
    return Pricing(usual, {model: price for model, price in cached.items() if price is not None})


def _scorer(
    top: Section, metrics: dict[str, Metric | None] | None, workspace: Workspace, problems: Problems
) -> "Dimensions | None":
    scoring = top.child("scoring")
    wanted = "scoring" in top or "variants" in top
    if metrics is None or not top.is_valid("scoring") or not wanted:
        return None
    with problems.collect():
        criteria = [name for name, metric in metrics.items() if not metric or metric.is_average]
        taken = {OVERALL, COST, *((SCORING_JUDGE, *JUDGED) if "judge" in scoring else ())}
        for name in taken.intersection(metrics):
            raise top.error(
                "evaluators",
                f"'{name}' is the name of an experiment's own score",
                "Rename the criterion.",
            )
        load_weighting(top, criteria)
        if "judge" in scoring:
            from oloproof.evaluators.dimensions import Dimensions

            return Dimensions(scoring.child("judge"), workspace)
    return None
