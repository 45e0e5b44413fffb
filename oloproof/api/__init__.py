"""The Python API. Users reach it as `oloproof.run`, `oloproof.evaluate` and so on."""

from oloproof.api.calls import assert_gate, evaluate, load, run
from oloproof.api.records import CaseResult, MetricResult, RuleResult, Verdict
from oloproof.api.result import Result
from oloproof.errors import ConfigError

__all__ = [
    "CaseResult",
    "ConfigError",
    "MetricResult",
    "Result",
    "RuleResult",
    "Verdict",
    "assert_gate",
    "evaluate",
    "load",
    "run",
]
