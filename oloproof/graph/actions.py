"""What a step does. A system, an evaluator and a prepare step are all actions."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.calls import ReplayPolicy
from oloproof.core.records import Case, Failure, Finding, Outcome, Parts
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.providers.model import Model
    from oloproof.worker.launch import Launch

CONCEALED = Outcome(
    failure=Failure(
        "the output held a secret that is not set here, so it cannot be checked",
        hint="Set that variable, or stop the leak and rebuild the case with --force.",
    )
)


class Answer(NamedTuple):
    """What an action is given if its step needs an answer. Any other is given the case."""

    case: Case
    output: Any
    artifacts: dict[str, Any]
    verdicts: Mapping[str, bool | float | None] = {}
    observed: Mapping[str, Any] = {}  # Such as `tool_calls`, if the action reads that.
    baseline: "Answer | None" = None  # The baseline's, if the step needs that too.
    findings: Mapping[str, Finding] = {}  # By step.

    def scope(self) -> dict[str, Any]:
        """The names that expressions can read."""
        given = {"output": self.output, "artifacts": self.artifacts, **self.observed}
        if self.verdicts:
            given["verdicts"] = self.verdicts
        return self.case.scope() | given


class Fingerprint(NamedTuple):
    """The block that reports a remote store's state."""

    section: Section
    workspace: Workspace | None = None  # Where it runs, if not beside its action.


class Action(ABC):
    """The work of one step, and all that enters its targets' keys."""

    paid = False
    """Its calls count against the budget."""

    sees_secrets = True
    """It is shown a secret that leaked into an answer. A model never is."""

    sees_key_order: ClassVar[bool] = True
    """Its result can depend on the order of an object's keys."""

    runs_code = False
    """It runs the user's code, which --recheck runs again."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        self.section = section
        self.workspace = workspace
        self.labels: dict[str, str] = {}  # What explanations call a key part, such as its file.
        self.fingerprint: Fingerprint | None = None
        self.replay = ReplayPolicy()

    @property
    def is_observed(self) -> bool:
        """Whether its model calls can be seen."""
        return False

    def models(self) -> Sequence["Model"]:
        """The models that oloproof itself calls for it."""
        return ()

    @property
    def time_limit_ms(self) -> float | None:
        """The `timeout_s` that the config sets on one of its results, if it sets one."""
        return None

    def sample_version(self) -> Any:
        """What enters the key of each of its model calls, so that a change samples them afresh."""
        return None

    @abstractmethod
    def identity(self) -> Parts:
        """The key parts that all its targets share."""

    def case_parts(self, case: Case) -> Parts:
        """Key parts for what it reads of one case, beyond its step's `reads`."""
        return {}

    def covers(self, case: Case) -> bool:
        """Whether it has a target for this case."""
        return True

    def selection_settings(self) -> list[Any]:
        """The settings that are in no key, and yet change a run: which cases count, and how."""
        return []

    @property
    def command(self) -> list[str]:
        """The program that it runs and its arguments, if it is a program."""
        return []

    @property
    def named_files(self) -> list[str]:
        """The files that oloproof reads for it while it is being built."""
        return []

    def cautions(self) -> list[str]:
        """What a user should know about when its results go stale."""
        return []

    def within(self, workspace: Workspace) -> Self:
        """The same action, to be run in another workspace."""
        moved = copy(self)
        moved.workspace = workspace
        return moved

    def extra_state(self) -> Any:
        """What a cluster's worker needs, besides the section, to make this action again."""
        return None

    def restore(self, extra_state: Any) -> None:  # noqa: B027
        """Take what `extra_state` gave on the coordinator."""

    def given(self, case: Case, replicate: int) -> Any:
        """Its argument, if its step needs no answer."""
        return case

    def launch(self) -> "Launch | None":
        """How its worker process starts, if it is a Python function."""
        return None

    def run_inline(self, argument: Any) -> Outcome:
        """Give the result at once. Only the action of a step with no pool is asked."""
        raise TypeError(f"{type(self).__name__} needs a pool")

    def connect(
        self, runtime: Runtime
    ) -> AbstractAsyncContextManager[Callable[[Any], Awaitable[Outcome]]]:
        """Get ready to be called from a pool. Raises a UsageError if that cannot work."""
        raise TypeError(f"{type(self).__name__} runs inline")
