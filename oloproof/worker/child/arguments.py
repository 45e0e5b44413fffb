"""The object that a Python evaluator is given."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NoReturn

_ADVICE = (
    'oloproof finds what an evaluator depends on in its source. Write case.verdicts["NAME"] in the '
    "evaluator's own module, and have that module on `python_path`. Any other use of "
    "case.verdicts gives only the criteria that are listed before this one."
)
_OBSERVED = ("model_calls", "tool_calls", "usage", "latency_ms")


class Verdicts(dict):  # type: ignore[type-arg]
    """Refuses a criterion that is not a dependency, where a plain dict would give a default."""

    def __missing__(self, criterion: str) -> NoReturn:
        raise LookupError(f"the verdict '{criterion}' was not worked out first. {_ADVICE}")

    def get(self, criterion: str, default: Any = None) -> Any:
        return default if self[criterion] is None else self[criterion]


class JudgedCase(SimpleNamespace):
    """A case and its answer, as a Python evaluator sees them."""

    def __getattr__(self, name: str) -> NoReturn:
        if name in _OBSERVED:  # Not an AttributeError, which `getattr` would turn into a default.
            raise LookupError(
                f"the case has no '{name}': either no model calls were seen, or the evaluator's "
                f"own module, on `python_path`, never writes case.{name}"
            )
        advice = f". {_ADVICE}" if name == "verdicts" else ""
        raise AttributeError(f"the case has no '{name}'{advice}")


def as_object(fields: dict[str, Any]) -> JudgedCase:
    if "verdicts" in fields:
        fields["verdicts"] = Verdicts(fields["verdicts"])
    return JudgedCase(**fields)
