"""Compiling a project's files together, so that all their mistakes are reported at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oloproof.compiler.suite import Compiled, Suite, compile_suite
from oloproof.config.dataset.blocks import Dataset
from oloproof.config.dataset.index import index_dataset
from oloproof.config.policy import load_policy
from oloproof.config.rule_fit import require_plain_cases
from oloproof.config.schemas import refresh_copies
from oloproof.core.rules import Policy, Rule
from oloproof.core.runs import Run
from oloproof.errors import Problems
from oloproof.expr import Expression
from oloproof.jobs.expectations import check_expectations
from oloproof.jobs.placeholders import key_names
from oloproof.jobs.project import Project
from oloproof.labels.file import read_labels
from oloproof.policy.observations import selects


class Overrides(NamedTuple):
    """What the command line changes about a suite."""

    jobs: int | None = None
    dataset: str | None = None
    variant: str | None = None
    needs_system: bool = True
    cluster: str | None = None
    cluster_wait: float = 0
    retry_errors: bool = False
    replay_only: bool = False


ANY_SYSTEM = Overrides(needs_system=False)


class Loaded(NamedTuple):
    """A compiled suite, with its dataset and its policies."""

    suite: Suite
    dataset: Dataset
    policies: list[Policy]

    @property
    def rules(self) -> list[Rule]:
        return [rule for policy in self.policies for rule in policy.rules]


def load(
    project: Project, policy_paths: Sequence[Path | None], overrides: Overrides = ANY_SYSTEM
) -> Loaded:
    problems, compiled, dataset = Problems(), Compiled(None, None, None), None
    refresh_copies(project.folder)
    with problems.collect():
        document = project.document(problems)
        compiled = compile_suite(
            document,
            project.cache,
            problems,
            overrides.dataset,
            overrides.needs_system and not overrides.variant,
            key_names(project) if overrides.replay_only else None,
        )
    if compiled.source is not None:
        with problems.collect():
            dataset = index_dataset(compiled.source, project.evidence, project.cache)
    paths = dict.fromkeys(path.absolute() for path in policy_paths if path)
    policies = [load_policy(path, compiled.metrics, project.cache, problems) for path in paths]
    with problems.collect():
        read_labels(project.root)
    problems.raise_any()
    suite = compiled.suite
    assert suite is not None and dataset is not None
    if overrides.jobs is not None:
        suite = replace(suite, system_concurrency=overrides.jobs, judge_concurrency=overrides.jobs)
    if overrides.cluster is not None:
        suite = replace(suite, cluster=(overrides.cluster, overrides.cluster_wait))
    suite = replace(suite, retry_errors=overrides.retry_errors, replay_only=overrides.replay_only)
    if overrides.variant is not None:
        suite = suite.as_variant(overrides.variant)
    loaded = Loaded(suite, dataset, [policy for policy in policies if policy])
    check_expectations(project, suite, dataset, loaded.rules)
    require_plain_cases(loaded.policies, suite.replicates, dataset.grouped)
    for rule in loaded.rules:
        if rule.where:
            count_selected(project, dataset, rule.where)
    return loaded


def compiled(project: Project) -> Suite:
    """The config without its cases, which may be many."""
    problems = Problems()
    document = project.document(problems)
    suite = compile_suite(document, project.cache, problems, needs_system=False).suite
    problems.raise_any()
    assert suite is not None
    return suite


def policies_for(project: Project, run: Run, paths: Sequence[Path | None]) -> list[Policy]:
    """Load policies for a stored run.

    The rules are checked against its metrics, and not today's.
    """
    problems, metrics = Problems(), {metric.name: metric for metric in run.metrics}
    policies = [load_policy(path, metrics, project.cache, problems) for path in paths if path]
    problems.raise_any()
    return [policy for policy in policies if policy]


def count_selected(project: Project, dataset: Dataset, where: str) -> int:
    """How many cases `where` selects.

    It raises if some case does not fit, before any call is made.
    """

    def count() -> int:
        expression = Expression(where)
        return sum(selects(expression, case) for case in project.evidence.cases(dataset.digests))

    return int(project.cache.remember(["selected", where, dataset.blocks], count))


def idle_evaluators(project: Project, loaded: Loaded) -> Iterator[str]:
    """A warning for each that excludes every case."""
    for evaluator in loaded.suite.evaluators:
        if not any(map(evaluator.covers, project.evidence.cases(loaded.dataset.digests))):
            yield evaluator.idle_warning(next(project.evidence.cases(loaded.dataset.digests)))
