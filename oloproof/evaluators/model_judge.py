"""What every judge that is a model shares: asking, and asking once more."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Any

from oloproof.apis.shapes import Stop
from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.records import Failure, Outcome
from oloproof.evaluators.base import AsyncEvaluator, Judge, Unjudgeable
from oloproof.expr import ExpressionError
from oloproof.graph.actions import Answer
from oloproof.providers.model import Ask, Model, incomplete
from oloproof.providers.wire import Message, Prompt
from oloproof.worker.calls.tape import CURRENT_TAPE
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.providers.asking import Through
    from oloproof.providers.retry import Retrier

_AGAIN = "\n\nYour last reply held no verdict that could be read. Give only the JSON object."


class ModelJudge(AsyncEvaluator, ABC):
    """The base of the evaluators that ask a model."""

    model_judged = paid = True
    sees_secrets = False
    role: str  # The system message.
    schema: dict[str, Any]

    replays = False
    """Its calls are stored too, since a stale target may well repeat a request."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._model = Model(section, workspace)

    @property
    def is_observed(self) -> bool:
        return self.replays

    def models(self) -> Sequence[Model]:
        return [self._model]

    def settings(self) -> dict[str, Any]:
        return super().settings() | self._model.expanded_settings() | {"prompt": self.role}

    @abstractmethod
    def question(self, answer: Answer) -> str: ...

    @abstractmethod
    def read(self, text: str, question: str) -> Outcome | None:
        """The verdict or the score in a reply, if it has one."""

    def connect(self, runtime: Runtime) -> AbstractAsyncContextManager[Judge]:
        if not self.replays:
            return self.asking(runtime.retrier)
        from oloproof.worker.calls.own import OwnCalls

        return self.asking(runtime.retrier, OwnCalls(self.replay, self.workspace.secrets).send)

    @asynccontextmanager
    async def asking(
        self, retrier: "Retrier", through: "Through | None" = None
    ) -> AsyncIterator[Judge]:
        async def judge(answer: Answer) -> Outcome:
            try:
                return await self.chosen_for(answer).judge(ask, answer)
            except Unjudgeable as error:
                return error.outcome()
            except ExpressionError as error:
                return Outcome(failure=Failure(str(error)))

        async with self._model.connect(retrier, through) as ask:
            yield judge

    async def judge(self, ask: Ask, answer: Answer) -> Outcome:
        return await self.verdict_on(ask, self.question(answer))

    async def verdict_on(self, ask: Ask, question: str) -> Outcome:
        first, again = await self._attempt(ask, question)
        if not again:
            return first
        second, _ = await self._attempt(ask, question + _AGAIN)
        return second._replace(usage=first.usage + second.usage)

    async def _attempt(self, ask: Ask, question: str) -> tuple[Outcome, bool]:
        """The outcome, and whether asking again might bring a verdict."""
        start = CURRENT_TAPE.get().position if self.replays else 0
        asked = await ask(Prompt(self.role, [Message("user", question)], self.schema))
        if asked.failure is not None:
            return asked, False
        completion = asked.value
        failure = incomplete(completion, "the verdict")
        if failure is None and (found := self.read(completion.text, question)):
            if (found := self.graded(found)).failure is None:
                return found._replace(latency_ms=asked.latency_ms, usage=asked.usage), False
            failure = found.failure._replace(detail=completion.text)
        if self.replays:
            CURRENT_TAPE.get().reject(start, by_user=False)
        hint = "Read the reply with `oloproof inspect`; a stronger model may be needed."
        failure = failure or Failure("the judge's reply holds no verdict", completion.text, hint)
        return asked._replace(value=None, failure=failure), completion.stop == Stop.FINISHED
