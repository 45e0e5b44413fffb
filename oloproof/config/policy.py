"""release.yaml and compare.yaml, checked against the metrics that they speak of."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oloproof.config.document import Section, load_document, require_unique
from oloproof.config.rule_fit import check_fit
from oloproof.config.text import shown
from oloproof.core.metrics import TOTALS, Metric
from oloproof.core.rules import Policy, Rule, RuleKind
from oloproof.errors import Problems, suggest
from oloproof.store.cache import ActionCache

Metrics = Mapping[str, Metric | None]
"""None stands for a metric that is declared, but whose declaration has a mistake in it."""

_LIMITS = {
    RuleKind.INTERVAL_THRESHOLD: ("min", "max"),
    RuleKind.OBSERVED_COUNT: ("max_failures",),
    RuleKind.OBSERVED_THRESHOLD: ("observed_min", "observed_max"),
    RuleKind.OBSERVED_LOSSES: ("max_lost",),
    RuleKind.OBSERVED_CHANGE: ("max_increase",),
    RuleKind.SUPERIORITY: (),
    RuleKind.NON_INFERIORITY: ("margin",),
    RuleKind.EQUIVALENCE: ("margin",),
}
_OPTIONS = {
    RuleKind.INTERVAL_THRESHOLD: ("corrected",),
    RuleKind.OBSERVED_LOSSES: ("tolerance", "confirm"),
}
_KIND_KEYS = dict.fromkeys(key for keys in (*_LIMITS.values(), *_OPTIONS.values()) for key in keys)


def load_policy(
    path: Path, metrics: Metrics | None, cache: ActionCache, problems: Problems
) -> Policy | None:
    """Read a policy file. Gives None if it has mistakes, which are added to `problems`."""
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
        top["mean_method"],
    )


def _metric(section: Section, metrics: Metrics | None) -> Metric | None:
    if metrics is None or not section.is_valid("metric"):
        return None
    name = section["metric"]
    if name in TOTALS and name not in metrics:
        if "max_increase" in section:
            return TOTALS[name]
        hint = "To limit it in one run, declare a quantile of it under `metrics`."
        raise section.error("metric", f"'{name}' is a metric only for `max_increase`", hint)
    if name not in metrics:
        hint = suggest(name, metrics) or "Add an evaluator with that criterion to oloproof.yaml."
        raise section.error("metric", f"there is no metric '{name}'", hint)
    return metrics[name]


def _rule(section: Section, metric: Metric | None) -> Rule:
    kind = _kind(section)
    for key in _KIND_KEYS:
        if key in section and key not in (*_LIMITS[kind], *_OPTIONS.get(kind, ())):
            hint = "Remove it, or move it to a rule of its own."
            raise section.error(key, f"'{key}' means nothing in a rule of kind {kind}", hint)
    if _LIMITS[kind] and not any(key in section for key in _LIMITS[kind]):
        raise section.error(None, f"{kind} needs {' or '.join(_LIMITS[kind])}", "Add it.")
    given: dict[str, Any] = {key: section[key] for key in Rule._fields if section[key] is not None}
    given["kind"] = kind
    if kind == RuleKind.OBSERVED_THRESHOLD:
        given |= {"min": section["observed_min"], "max": section["observed_max"]}
    counts_errors = kind == RuleKind.OBSERVED_LOSSES and metric and metric.lower_is_better
    if "direction" not in section and (counts_errors or kind == RuleKind.OBSERVED_CHANGE):
        given["direction"] = "max"
    rule = Rule(**given)
    if rule.min is not None and rule.max is not None and rule.min > rule.max:
        low, high = _LIMITS[kind]
        raise section.error(high, f"{high} is below {low}, so the rule cannot pass", "Swap them.")
    if "direction" in section and (not kind.compares or kind == RuleKind.OBSERVED_CHANGE):
        implied = "min" if rule.max is None and not kind.compares else "max"
        if rule.direction != implied:
            message = f"direction: {rule.direction} contradicts the rule's limit"
            raise section.error("direction", message, "Remove it: the limit says which way.")
    if metric is not None:
        check_fit(section, rule, metric)
    return rule


def _kind(section: Section) -> RuleKind:
    if "kind" in section:
        return RuleKind(section["kind"])
    for kind, keys in _LIMITS.items():
        if any(key in section and key != "margin" for key in keys):
            return kind
    if "margin" in section:
        hint = "Add `kind: non_inferiority` or `kind: equivalence`."
        raise section.error("margin", "a rule with a margin needs its kind", hint)
    hint = "Add a limit, such as min, max_failures or max_lost; or, to compare runs, a kind."
    raise section.error(None, f"the rule '{section['id']}' asks for nothing", hint)
