"""Systems that answer one request at a time: a program, a service or a model."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Any

from oloproof.core.records import Case, Failure, Outcome
from oloproof.core.runs import new_id
from oloproof.expr import ExpressionError, Template
from oloproof.systems.base import Call, System
from oloproof.systems.simulated_user import Dialogue
from oloproof.worker.runtime import Runtime

Ask = Callable[[Case, dict[str, Any]], Awaitable[Outcome]]
"""One call. In a conversation, the dict has `message`, `messages` and `conversation_id`."""

TURN_NAMES = ("message", "messages", "conversation_id")


class DrivenSystem(System, ABC):
    """Answers one call at a time, so oloproof itself carries a conversation from turn to turn."""

    @abstractmethod
    def open(self, runtime: Runtime) -> AbstractAsyncContextManager[Ask]: ...

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Call]:
        async with self.open(runtime) as ask:
            if self.user is None:
                yield lambda case: ask(case, {})
            else:
                async with self.user.connect(runtime, partial(_drive, ask), self.replay) as call:
                    yield call

    def check_turn_names(self) -> None:
        """Templates can read a turn only in a conversation, and there they must."""
        sources = [[type(each).__name__, each.source] for each in self.templates]
        roots = self.workspace.cache.remember(
            ["roots", sources], lambda: [path[0] for t in self.templates for path in t.paths]
        )
        # In Jinja, such a name may be a field of the input.
        is_plain = all(isinstance(each, Template) for each in self.templates)
        used = [name for name in TURN_NAMES if name in roots]
        if self.user is None and used and is_plain:
            raise self.section.error(
                None,
                f"`{used[0]}` is read, but there is no simulated_user",
                "Add one, or read `input`.",
            )
        if self.user is not None and not {"message", "messages"} & set(roots):
            hint = "Put {{ message }} in the body or the prompt, or leave that out."
            raise self.section.error(
                "simulated_user", "the system is never sent the user's message", hint
            )


async def _drive(ask: Ask, case: Case, dialogue: Dialogue) -> Outcome:
    """The output is the last answer. Latency and usage are those of all the system's turns."""
    total, conversation_id = Outcome(latency_ms=0), new_id("conversation")
    message = await dialogue.opening()
    while message is not None:
        said = (
            pair
            for turn in dialogue.turns
            for pair in zip(("user", "assistant"), turn, strict=True)
        )
        messages = [{"role": role, "content": text} for role, text in said if text is not None]
        outcome = await ask(
            case, dict(zip(TURN_NAMES, (message, messages, conversation_id), strict=True))
        )
        latency_ms = (total.latency_ms or 0) + (outcome.latency_ms or 0)
        total = outcome._replace(latency_ms=latency_ms, usage=total.usage + outcome.usage)
        message = None if outcome.failure else await dialogue.reply(outcome.value)
    return dialogue.concluded(total)


def unrendered(error: ExpressionError) -> Outcome:
    cause = f"the template cannot be filled: {error}"
    hint = "Check the template against this case's input."
    return Outcome(failure=Failure(cause, hint=hint, group=cause.partition(", but")[0]))
