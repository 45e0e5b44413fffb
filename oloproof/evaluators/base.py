"""What every evaluator offers. A `Check` runs inline, and an `AsyncEvaluator` in a pool."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, ClassVar, Self

from oloproof.config.document import Section
from oloproof.config.settings import EvaluatorSettings, FieldSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.calls import OBSERVED_NAMES
from oloproof.core.identity import parts_of
from oloproof.core.metrics import Metric
from oloproof.core.posix import OutOfTime, within_cpu_time
from oloproof.core.records import Case, Failure, Outcome, Parts
from oloproof.core.values import ABSENT, brief, is_number, kind_of, lookup, split_path
from oloproof.core.verdicts import Threshold
from oloproof.expr import Expression, ExpressionError
from oloproof.expr.expression import CPU_SECONDS
from oloproof.graph.actions import Action, Answer
from oloproof.worker.runtime import Runtime

# These choose which cases are judged and how errors count, and change no single verdict.
_NO_EFFECT = (
    *("criterion", "where", "on_execution_error", "requires"),
    *("timeout_s", "api_key_env", "tolerance", "threshold", "model_judge"),
)
_MOST_TIMEOUTS = 3
_WITHOUT_EXPECTED = Case("", None, None, {}, None, "", "", "")


Judge = Callable[[Answer], Awaitable[Outcome]]


class Evaluator(Action):
    """The base of every evaluator: an action that gives each answer a verdict or a score."""

    options = typed(EvaluatorSettings)

    revision: ClassVar[int] = 1
    """Raise it when a change to the type could alter a verdict: stored ones then go stale."""

    compares: ClassVar[bool] = False
    """It reads the baseline's answer beside the candidate's."""

    family: ClassVar[str] = ""
    model_judged = False
    lower_is_better: ClassVar[bool] = False
    rubric = ""

    parts: Sequence["Evaluator"] = ()
    """The evaluators, with no metric of their own, whose findings it makes a verdict of."""

    part_of = ""  # Set on such a part, to that criterion.

    chooser: "Callable[[Answer], Any] | None" = None
    """If set, it lends its connection to evaluators of its own type, chosen for each answer."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self.criterion: str = self.options.criterion or self.options.type
        self.where = Expression(self.options.where) if self.options.where else None
        self.errors_fail = self.options.on_execution_error == "fail"
        self.reads: tuple[str, ...] = ("id", "input", "expected", "metadata", "output", "artifacts")
        self.range: tuple[float, float] | None = None
        if self.options.range:
            self.range = self.span("range", self.options.range)
        if self.options.tolerance is not None and not (
            self.range and self.options.tolerance < self.range[1] - self.range[0]
        ):
            hint = "It is for a judge with a `range`, and must be smaller than that."
            raise section.error("tolerance", "this tolerance could not tell scores apart", hint)

    def checked(self) -> Self:
        """Refuse a threshold that does not fit. Only now has a subclass set its `range`."""
        if (limit := self.options.threshold) is None:
            return self
        if self.range is None:
            hint = "It is for a score. Give the evaluator a `range`, or remove it."
            raise self.section.error("threshold", "this evaluator passes or fails already", hint)
        low, high = self.range
        if not low <= limit <= high or limit == self.range[self.lower_is_better]:
            message = (
                f"the scores run from {low:g} to {high:g}, so {limit:g} would pass or fail them all"
            )
            raise self.section.error("threshold", message, "Use the score's own unit.")
        return self

    def chosen_for(self, answer: Answer) -> Self:
        """The evaluator whose settings apply to this answer."""
        return self.chooser(answer) if self.chooser else self

    def refined(self, metric: Metric) -> Metric:
        """Its metric, if that is more than the plain average of its verdicts or scores."""
        return metric

    def identity(self) -> Parts:
        return parts_of(self.settings() | {"revision": self.revision})

    def settings(self) -> dict[str, Any]:
        """All that can change a verdict, with a file's content in place of its name."""
        return self.section.settings(leave_out=_NO_EFFECT)

    def verdicts_read(self) -> tuple[str, ...]:
        """The other criteria whose verdicts it reads. "*" stands for all of them."""
        return ()

    def selection_settings(self) -> list[Any]:
        requires = self.options.requires
        return [self.options.where, self.errors_fail, *(requires or ()), *(self.threshold or ())]

    def notes(self) -> list[str]:
        """What a user should know about how this evaluator is set up."""
        return []

    def case_paths(self) -> list[tuple[str, ...]]:
        """The paths that it is known to read, such as ("expected", "label")."""
        return []

    def covers(self, case: Case) -> bool:
        """False if the case is excluded from its metric."""
        return self.selects(case) and self.applies(case)

    def selects(self, case: Case) -> bool:
        """Whether its `where`, if it has one, is true of the case."""
        try:
            return self.where is None or self.where.selects(case.scope())
        except ExpressionError as error:
            raise self.section.error("where", f"on the case {brief(case.id)}: {error}") from None

    def applies(self, case: Case) -> bool:
        """False if the case lacks the `expected` that this needs. It never sees the output."""
        return True

    def idle_warning(self, example: Case) -> str:
        return f"`{self.criterion}` excludes every case. {self.why_excluded(example)}"

    def why_excluded(self, case: Case) -> str:
        if self.applies(case):
            return "Its `where` selects no case. A CSV cell is text, so compare it with text."
        expected = (
            f"`expected` is {brief(case.expected)}"
            if case.expected_digest
            else "there is no `expected`"
        )
        return f"In the case {brief(case.id)}, {expected}, which is not what it needs."

    @property
    def threshold(self) -> Threshold | None:
        limit = self.options.threshold
        return None if limit is None else Threshold(float(limit), self.lower_is_better)

    @property
    def is_scored(self) -> bool:
        """Whether its metric counts scores, and not passes."""
        return self.range is not None and self.threshold is None

    @property
    def tolerance(self) -> float:
        if not self.is_scored:
            return 0
        if self.options.tolerance is not None:
            return float(self.options.tolerance)
        return (self.range[1] - self.range[0]) / 10 if self.range else 0

    @property
    def worst(self) -> bool | float:
        """What a case gets when the system fails on it, under `on_execution_error: fail`."""
        return self.range[self.lower_is_better] if self.range and self.is_scored else False

    def span(self, key: str, ends: list[float]) -> tuple[float, float]:
        low, high = ends
        if low >= high:
            raise self.section.error(key, f"{key} must go from low to high", "Write [low, high].")
        return low, high

    def expression(self, text: str) -> Expression:
        """One of its settings. What that reads about the model calls enters the key."""
        expression = Expression(text)
        if any(name in text for name in OBSERVED_NAMES):
            roots = self.workspace.cache.remember(
                ["roots", text], lambda: [path[0] for path in expression.paths]
            )
            self.reads += tuple(n for n in OBSERVED_NAMES if n in roots and n not in self.reads)
        return expression

    def require_observed(self, scope: Mapping[str, Any]) -> None:
        """A check on calls that were not seen is missing, since they may have been made unseen."""
        for name in self.reads:
            if name in OBSERVED_NAMES and name not in scope:
                what = "no model calls were seen, or not all of them"
                if name == "usage":
                    what = "no usage was reported"
                hint = "`oloproof inspect RUN --case ID --calls` shows what was observed."
                raise Unjudgeable(f"`{name}` is absent, because {what}", hint)

    def graded(self, outcome: Outcome) -> Outcome:
        """`outcome`, unless its value is not the verdict or the score that was promised."""
        value = outcome.value
        if outcome.failure is not None:
            return outcome
        if self.range is None:
            if isinstance(value, bool):
                return outcome
            cause = f"it gave {kind_of(value)} instead of true or false"
            hint = "Give a bool; or, for a score, set `range`."
        else:
            low, high = self.range
            if isinstance(value, int | float) and low <= value <= high:
                return outcome._replace(value=float(value))
            gave = "a score outside" if is_number(value) else f"{kind_of(value)}, not a score in"
            cause, hint = f"it gave {gave} [{low:g}, {high:g}]", "Keep every score within `range`."
            if value is None:
                hint = "Look for a null in the data, or text that json() or number() cannot read."
        return outcome._replace(value=None, failure=Failure(cause, brief(value, 2000), hint))


class Unjudgeable(Exception):
    """Raised with a cause and a hint when a check cannot be made. The case is then missing."""

    def outcome(self) -> Outcome:
        return Outcome(failure=Failure(self.args[0], hint=self.args[1]))


class Check(Evaluator, ABC):
    """An evaluator that runs inline, because it costs nothing and waits for nothing."""

    may_hang: ClassVar[bool] = True
    _timeouts = 0

    @abstractmethod
    def check(self, answer: Answer) -> Outcome:
        """A verdict or a score, with a note on what differed."""

    def run_inline(self, answer: Answer) -> Outcome:
        hint = "Look for a pattern that backtracks, such as (a+)+."
        if self._timeouts >= _MOST_TIMEOUTS:
            return Outcome(failure=Failure("not tried, since it keeps timing out", hint=hint))
        try:
            if not self.may_hang:
                return self.graded(self.check(answer))
            return self.graded(within_cpu_time(CPU_SECONDS, self.check, answer))
        except OutOfTime:
            self._timeouts += 1
            cause = f"timed out after {CPU_SECONDS} s"
            return Outcome(failure=Failure(cause, hint=hint, timed_out=True))
        except Unjudgeable as error:
            return error.outcome()
        except ExpressionError as error:
            return Outcome(failure=Failure(str(error), group=str(error).partition(":")[0]))


class ReadsFields(Evaluator, ABC):
    """Reads one field of the output, and perhaps one of `expected`."""

    options = typed(FieldSettings)
    sees_key_order = False

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._field = split_path(self.options.field)
        written = "expected_field" in section or self.options.expected_field
        self._expected_field = split_path(self.options.expected_field) if written else self._field

    def actual(self, answer: Answer) -> Any:
        value = lookup(answer.output, self._field)
        if value is ABSENT:
            cause = f"the output has no '{self.options.field}'"
            raise Unjudgeable(cause, "Check `field`, and what the system returns.")
        return value

    def case_paths(self) -> list[tuple[str, ...]]:
        compares = not self.applies(_WITHOUT_EXPECTED)
        return [("expected", *self._expected_field)] if compares else []

    def expected(self, case: Case) -> Any:
        return lookup(case.expected, self._expected_field) if case.expected_digest else ABSENT

    def why_excluded(self, case: Case) -> str:
        why = super().why_excluded(case)
        if case.expected_digest and not self.applies(case) and self._expected_field:
            field = ".".join(self._expected_field)
            why += f" It looks for '{field}' in that; `expected_field: null` takes all of it."
        return why

    @property
    def subject(self) -> str:
        return self.options.field or "the output"


class FieldCheck(ReadsFields, Check, ABC):
    """An inline check on such fields."""


class AsyncEvaluator(Evaluator, ABC):
    """An evaluator that waits on a process or a service, and so runs in the judge pool."""

    @abstractmethod
    def connect(self, runtime: Runtime) -> AbstractAsyncContextManager[Judge]:
        """Get ready to be called. Raises a UsageError if that cannot work."""
