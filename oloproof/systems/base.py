"""What every kind of system offers."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from oloproof.config.document import Section
from oloproof.config.settings import ReplaySettings, SuiteSettings, SystemSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.calls import Replay, ReplayPolicy
from oloproof.core.canonical import digest, order_of
from oloproof.core.identity import KEY_ORDER, hidden, parts_of
from oloproof.core.records import Case, Outcome, Parts
from oloproof.core.values import ABSENT, lookup
from oloproof.expr.expression import Expression, literal_part
from oloproof.expr.template import AnyTemplate
from oloproof.graph.actions import Action, Fingerprint
from oloproof.systems.prepare import Prepare
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.providers.model import Model
    from oloproof.systems.simulated_user import SimulatedUser

Call = Callable[[Case], Awaitable[Outcome]]

# Left out by name, so that a new setting counts unless someone decides otherwise. What `inputs`,
# `env` and `fingerprint` name enters the key by its content.
_NO_EFFECT = (
    *("name", "timeout_s", "records", "simulated_user", "shared", "prepare"),
    *("inputs", "code_paths", "env", "fingerprint", "replay", "replay_also"),
)

CREDENTIALS = "the choice of credentials"


class System(Action, ABC):
    """The base of every system: an action that gives each case an answer."""

    options = typed(SystemSettings)
    paid = True

    remote = False
    """Its answers come from a service whose code oloproof cannot see."""

    is_live = True
    """It makes its answers now, and so can be asked for more of them."""

    recorded_replicates = 1

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self.name = self.options.name
        self.replay = ReplaySettings(section).policy
        self.version = workspace.expand(section, "version") if "version" in section else None
        self.prepare: tuple[Prepare, ...] = ()  # The compiler sets these.
        self.user: SimulatedUser | None = None
        if "fingerprint" in section:
            section.child("fingerprint").one_of("command", "callable")
            self.fingerprint = Fingerprint(section.child("fingerprint"))
        if "simulated_user" in section:
            self.user = _simulated_user(section.child("simulated_user"), workspace)
        self.templates: tuple[AnyTemplate, ...] = ()

    def identity(self) -> Parts:
        """A block's settings are parts of their own, so that an explanation can name the one."""
        flat: dict[str, Any] = {}
        for name, value in self.settings().items():
            inner = value.items() if isinstance(value, dict) else [(None, value)]
            flat |= {name if key is None else f"{name}.{key}": each for key, each in inner}
        parts = parts_of(flat)
        if order := "".join(map(order_of, self.data_sent())):
            parts[KEY_ORDER] = hidden(order)
        if credentials := self.credentials():
            parts[CREDENTIALS] = hidden(credentials)
        return parts

    def models(self) -> Sequence["Model"]:
        return [self.user.model] if self.user else []

    @property
    def time_limit_ms(self) -> float | None:
        """A conversation has none, since each of its turns is timed alone."""
        blocks = (self.section.child(name) for name in ("http", "chat") if name in self.section)
        section = next(blocks, self.section)
        is_timed = "timeout_s" in section and self.user is None
        return section["timeout_s"] * 1000 if is_timed else None

    def sample_version(self) -> Any:
        return [self.version, self.credentials()] if self.credentials() else self.version

    def data_sent(self) -> list[Any]:
        """The settings that code or a model gets as data, and whose order of keys it can see."""
        return [self.options.config or None]

    def credentials(self) -> str:
        """Which secret it calls a service with. Another account may get other answers."""
        return ""

    def settings(self) -> dict[str, Any]:
        """All that can change an answer."""
        version = {} if self.version is None else {"version": self.version}
        user = {"simulated_user": self.user.settings()} if self.user else {}
        return (
            self.section.settings(leave_out=_NO_EFFECT) | version | user | self._replay_settings()
        )

    def _replay_settings(self) -> dict[str, Any]:
        """An answer may rest on a reply that today's settings would not have replayed."""
        mode = {} if self.replay.mode == Replay.VENDORS else {"replay": self.replay.mode}
        return mode | ({"replay_also": [*self.replay.also]} if self.replay.also else {})

    def cautions(self) -> list[str]:
        top = self.section.document.top
        if "env_file" in top and not self.workspace.env_file.exists():
            return [f"`env_file` names '{SuiteSettings(top).env_file}', which is not there."]
        return []

    def extra_state(self) -> tuple[str | None, Section | None, ReplayPolicy]:
        """In a baseline, each of these may differ from what its section says."""
        return self.version, self.user.section if self.user else None, self.replay

    def restore(self, extra_state: tuple[str | None, Section | None, ReplayPolicy]) -> None:
        self.version, user, self.replay = extra_state
        self.user = _simulated_user(user, self.workspace) if user else None

    def case_parts(self, case: Case) -> Parts:
        """What it reads of a case, beyond the id and the input."""
        if self.user is not None:
            self.user.persona(case)  # A case without one is refused now, before any call.
        if not self.templates:
            return {}
        return self._metadata_part(case) | literal_part(self._literal_readers, case)

    @cached_property
    def _literal_readers(self) -> list[Expression]:
        return [e for t in self.templates if "json" in str(t.source) for e in t.expressions]

    def _metadata_part(self, case: Case) -> Parts:
        if not self._metadata_paths:
            return {}
        values = [lookup(case.metadata, path) for path in self._metadata_paths]
        read = [[] if value is ABSENT else [value] for value in values]
        return {"metadata": digest(read) + order_of(read)}

    @cached_property
    def _metadata_paths(self) -> list[tuple[str, ...]]:
        return [path[1:] for t in self.templates for path in t.paths if path[0] == "metadata"]

    @abstractmethod
    def connect(self, runtime: Runtime) -> AbstractAsyncContextManager[Call]:
        """Get ready to be called. Raises a UsageError if that cannot work."""


def _simulated_user(section: Section, workspace: Workspace) -> "SimulatedUser":
    from oloproof.systems.simulated_user import SimulatedUser

    return SimulatedUser(section, workspace)
