"""release.yaml and compare.yaml, checked against the metrics that they speak of."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oloproof.config.document import Section, load_document, require_unique
from oloproof.config.text import shown
from oloproof.core.rules import Policy, Rule, RuleKind
from oloproof.core.runs import Metric, MetricKind
from oloproof.errors import Problems, suggest
from oloproof.store.cache import ActionCache

Metrics = Mapping[str, Metric | None]
"""None stands for a metric that is declared, but whose declaration has a mistake in it."""

_LIMITS = {
    RuleKind.INTERVAL_THRESHOLD: ("min", "max"),
    RuleKind.OBSERVED_COUNT: ("max_failures",),
    RuleKind.OBSERVED_LOSSES: ("max_lost",),
    RuleKind.SUPERIORITY: (),
    RuleKind.NON_INFERIORITY: ("margin",),
    RuleKind.EQUIVALENCE: ("margin",),
}
_LIMIT_KEYS = ("min", "max", "max_failures", "max_lost", "margin")


def load_policy(
    path: Path, metrics: Metrics | None, cache: ActionCache, problems: Problems
) -> Policy | None:
    """None if the file has mistakes, which go to `problems`."""
    before = len(problems.found)
    rules = []
    with problems.collect():
        name = "compare" if "compare" in path.name else "release"
        top = load_document(path, name, cache, problems).top
        sections = top.children("rules")
        require_unique(((s["id"], s, "id") for s in sections if s.is_valid("id")), problems)
        for section in sections:
            metric = None
            with problems.collect():
                metric = _metric(section, metrics)
            if section.is_valid():
                with problems.collect():
                    rules.append(_rule(section, metric))
    if len(problems.found) > before:
        return None
    return Policy(
        shown(path),
        tuple(rules),
        top["confidence_level"],
        frozenset(top["block_on"]),
        frozenset(top["warn_on"]),
        top["require_validated_evaluators"],
        top["difference_method"],
        top["minimum_evaluator_agreement"],
        top["minimum_simulated_user_realism"],
    )


def _metric(section: Section, metrics: Metrics | None) -> Metric | None:
    if metrics is None or not section.is_valid("metric"):
        return None
    name = section["metric"]
    if name not in metrics:
        hint = suggest(name, metrics) or "Add an evaluator with that criterion to oloproof.yaml."
        raise section.error("metric", f"there is no metric '{name}'", hint)
    return metrics[name]


def _rule(section: Section, metric: Metric | None) -> Rule:
    kind = _kind(section)
    for key in _LIMIT_KEYS:
        if key in section and key not in _LIMITS[kind]:
            hint = "Remove it, or move it to a rule of its own."
            raise section.error(key, f"'{key}' means nothing in a rule of kind {kind}", hint)
    if _LIMITS[kind] and not any(key in section for key in _LIMITS[kind]):
        raise section.error(None, f"{kind} needs {' or '.join(_LIMITS[kind])}", "Add it.")
    given: dict[str, Any] = {key: section[key] for key in Rule._fields if section[key] is not None}
    given["kind"] = kind
    rule = Rule(**given)
    if rule.min is not None and rule.max is not None and rule.min > rule.max:
        raise section.error("max", "max is below min, so the rule cannot pass", "Swap them.")
    if "direction" in section and not kind.compares:
        implied = "min" if rule.max is None else "max"
        if rule.direction != implied:
            message = f"direction: {rule.direction} contradicts the rule's limit"
            raise section.error("direction", message, "Remove it: `min` or `max` is enough.")
    if metric is not None:
        _check_fit(section, rule, metric)
    return rule


def _kind(section: Section) -> RuleKind:
    if "kind" in section:
        return RuleKind(section["kind"])
    for kind in (RuleKind.INTERVAL_THRESHOLD, RuleKind.OBSERVED_COUNT, RuleKind.OBSERVED_LOSSES):
        if any(key in section for key in _LIMITS[kind]):
            return kind
    if "margin" in section:
        hint = "Add `kind: non_inferiority` or `kind: equivalence`."
        raise section.error("margin", "a rule with a margin needs its kind", hint)
    hint = "Add min, max or max_failures; or, to compare runs, a kind."
    raise section.error(None, f"the rule '{section['id']}' asks for nothing", hint)


def _check_fit(section: Section, rule: Rule, metric: Metric) -> None:
    if rule.kind.counts and metric.kind != MetricKind.RATE:
        message = f"{rule.kind} counts failures, and '{metric.name}' is a {metric.kind}"
        raise section.error("metric", message, "Use a pass/fail metric, or another kind of rule.")
    if rule.kind.compares and metric.kind == MetricKind.QUANTILE:
        message = f"'{metric.name}' is a quantile, and quantiles cannot be paired"
        raise section.error("metric", message, "Give it a `max` in release.yaml.")
    wants_low = rule.direction == "max" or (rule.max is not None and rule.min is None)
    two_sided = rule.kind == RuleKind.EQUIVALENCE or None not in (rule.min, rule.max)
    wants_the_worst = not two_sided and wants_low != metric.lower_is_better
    if metric.has_requirements and wants_the_worst:
        message = f"a case that fails what '{metric.name}' requires would help it pass this"
        hint = "Remove `requires` from its evaluator, or turn it round so that higher is better."
        raise section.error("metric", message, hint)
    if metric.errors_fail and wants_the_worst:
        message = f"under `on_execution_error: fail`, a crash would help '{metric.name}' pass this"
        raise section.error(
            "metric", message, "Remove that from its evaluator, so that crashes are missing."
        )
    for key in ("min", "max", "margin"):
        if key not in section:
            continue
        value, low, high = section[key], metric.low, metric.high
        if key == "margin" and high is not None:
            low, high = 0, high - low
        if value < low or (high is not None and value > high) or (key, value) == ("margin", high):
            span = f"from {low:g} up" if high is None else f"from {low:g} to {high:g}"
            percent = metric.kind == MetricKind.RATE and 1 <= value <= 100
            hint = f"Did you mean {value / 100:g}?" if percent else "Use the metric's own unit."
            message = f"{key}: {value:g} does not fit '{metric.name}', which runs {span}"
            raise section.error(key, message, hint)
