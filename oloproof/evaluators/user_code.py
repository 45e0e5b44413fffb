"""What the evaluators that run a user's function or program share."""

from abc import ABC
from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import CodeEvaluatorSettings, ReplaySettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Failure, Outcome
from oloproof.core.values import as_text, brief, is_number
from oloproof.evaluators.base import AsyncEvaluator
from oloproof.graph.actions import Answer

ALWAYS_READ = ("input", "expected", "metadata", "output", "artifacts")

_LONGEST_REASON = 10_000


class CodeEvaluator(AsyncEvaluator, ABC):
    """The base of the `python` and `command` evaluators."""

    options = typed(CodeEvaluatorSettings)

    runs_code = True

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace.for_evaluator(section))
        self.replay = ReplaySettings(section).policy
        self.model_judged = self.paid = self.options.model_judge
        self.sees_secrets = not self.model_judged

    def settings(self) -> dict[str, Any]:
        """What `inputs` and `env` name enters the key by its content."""
        return {k: v for k, v in super().settings().items() if k not in ("inputs", "env")}

    def argument(self, answer: Answer) -> dict[str, Any]:
        """What the user's code is given. It has no id, because the id is not in the key."""
        scope = answer.scope()
        given = {key: scope.get(key) for key in ALWAYS_READ} | dict(answer.observed)
        verdicts = {"verdicts": answer.verdicts} if answer.verdicts else {}
        return given | verdicts | {"config": self.options.config or {}}

    def verdict_in(self, outcome: Outcome) -> Outcome:
        """The code gives a verdict or a score: alone, in a pair or in an object with its reason."""
        value, field = outcome.value, "pass" if self.range is None else "score"
        if isinstance(value, list) and len(value) == 2 and isinstance(value[1], str | None):
            value = {field: value[0], "reason": value[1]}
        if outcome.failure is not None:
            return outcome
        if not isinstance(value, dict):
            value = {field: value}
        if field not in value:
            hint = "Give {pass, reason}; or set `range`, and give {score, reason}."
            failure = Failure(f"it gave an object with no '{field}'", brief(value, 2000), hint)
            return outcome._replace(value=None, failure=failure)
        reason = as_text(value.get("reason") or "")[:_LONGEST_REASON]
        result = False if value.get("pass") is False else value[field]
        if self.range is not None and isinstance(result, bool):  # A fail must not read as 0.
            result = self.range[result]
        if self.range is None and is_number(
            value.get("score")
        ):  # An assertion may be weighed by it.
            outcome = outcome._replace(artifacts={"score": value["score"]})
        return self.graded(outcome._replace(value=result, note=reason))
