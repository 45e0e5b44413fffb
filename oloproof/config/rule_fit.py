"""Refuses a rule that makes no sense for its metric, or that a broken system would help to pass."""

from collections.abc import Sequence

from oloproof.config.document import Section
from oloproof.core.metrics import TOTALS, Metric, MetricKind
from oloproof.core.rules import Policy, Rule, RuleKind
from oloproof.errors import UsageError

_IN_THE_METRICS_UNIT = ("min", "max", "observed_min", "observed_max", "margin", "tolerance")


def check_fit(section: Section, rule: Rule, metric: Metric) -> None:
    if found := misfit(rule, metric):
        raise section.error(*found)
    _check_direction(section, rule, metric)
    for key in _IN_THE_METRICS_UNIT:
        if key in section:
            _check_limit(section, key, metric)


def require_plain_cases(policies: Sequence[Policy], replicates: int, grouped: bool) -> None:
    """Refuse `corrected` in a suite with replicates or groups.

    A corrected rate needs each labelled answer to stand for one independent case.
    """
    for rule in (rule for policy in policies for rule in policy.rules):
        if rule.corrected and (replicates > 1 or grouped):
            raise UsageError(
                f"the rule '{rule.id}' cannot be corrected, because the cases have "
                f"{'groups' if grouped else 'replicates'}. Remove `corrected`, and validate the "
                "judge instead."
            )


def misfit(rule: Rule, metric: Metric) -> tuple[str, str, str] | None:
    """The key at fault, a message and a hint."""
    is_a, is_rate = f"'{metric.name}' is a {metric.kind} metric", metric.kind == MetricKind.RATE
    if rule.kind == RuleKind.OBSERVED_CHANGE:
        hint = f"Use a quantile, or one of {', '.join(TOTALS)}."
        return None if metric.source else ("metric", f"max_increase limits usage, and {is_a}", hint)
    if rule.kind == RuleKind.OBSERVED_COUNT and not is_rate:
        message = f"{rule.kind} counts failures, and '{metric.name}' is a {metric.kind}"
        return "metric", message, "Use a pass/fail metric, or give a score a `threshold`."
    if rule.kind.compares and metric.kind == MetricKind.QUANTILE:
        message = f"'{metric.name}' is a quantile, and quantiles cannot be paired"
        return "metric", message, "Give it `max_increase`, or a `max` in release.yaml."
    if rule.kind.counts and metric.counts_classes:
        return "metric", f"no single case is lost, since {is_a}", "Use `predictive_correct`."
    if rule.kind.compares and not metric.has_paired_method:
        hint = "Compare F1, recall or `predictive_correct`, and give this a `min` in release.yaml."
        return "metric", f"{is_a}, for whose change there is no valid interval", hint
    if metric.kind == MetricKind.PREFERENCE and not rule.kind.compares:
        hint = "Put it in compare.yaml, with `kind: superiority` or `kind: non_inferiority`."
        return "metric", f"'{metric.name}' is a preference between two runs", hint
    if metric.kind == MetricKind.PREFERENCE and rule.direction == "max":
        return "direction", "a higher preference is always the better one", "Remove it."
    if rule.corrected and not is_rate:
        return "corrected", f"only a pass rate can be corrected, and {is_a}", "Remove it."
    if rule.tolerance and is_rate:
        return "tolerance", f"'{metric.name}' passes or fails, and has no score", "Remove it."
    if rule.confirm and not metric.is_average:
        return "confirm", f"a loss cannot be confirmed, since {is_a}", "Remove it."
    return None


def _check_direction(section: Section, rule: Rule, metric: Metric) -> None:
    wants_low = rule.direction == "max" or (rule.max is not None and rule.min is None)
    two_sided = rule.kind == RuleKind.EQUIVALENCE or None not in (rule.min, rule.max)
    if two_sided or wants_low == metric.lower_is_better:
        return
    if metric.has_requirements:
        message = f"a case that fails what '{metric.name}' requires would help it pass this"
        hint = "Remove `requires` from its evaluator, or turn it round so that higher is better."
        raise section.error("metric", message, hint)
    if metric.errors_fail:
        message = f"under `on_execution_error: fail`, a crash would help '{metric.name}' pass this"
        hint = "Remove that from its evaluator, so that crashes are missing."
        raise section.error("metric", message, hint)


def _check_limit(section: Section, key: str, metric: Metric) -> None:
    value, low, high = section[key], metric.low, metric.high
    is_difference = key in ("margin", "tolerance")
    if is_difference and high is not None:
        low, high = 0, metric.largest_change
    if value < low or (high is not None and value > high) or (is_difference and value == high):
        span = f"from {low:g} up" if high is None else f"from {low:g} to {high:g}"
        percent = (low, high) == (0, 1) and metric.kind != MetricKind.MEAN and 1 <= value <= 100
        hint = f"Did you mean {value / 100:g}?" if percent else "Use the metric's own unit."
        message = f"{key}: {value:g} does not fit '{metric.name}', which runs {span}"
        raise section.error(key, message, hint)
