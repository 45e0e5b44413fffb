"""A model and a prompt, with no code."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any

from oloproof.apis.shapes import Stop
from oloproof.config.document import Section
from oloproof.config.json_schema import load_json_schema, validator_for
from oloproof.config.tools import load_tools
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Failure, Outcome, Parts
from oloproof.core.values import ABSENT
from oloproof.expr import ExpressionError
from oloproof.providers.model import Model, incomplete
from oloproof.providers.replies import whole_json
from oloproof.systems.chat_prompt import ChatPrompt
from oloproof.systems.driven import Ask, DrivenSystem, unrendered
from oloproof.worker.runtime import Runtime

_BY_CONTENT = ("prompt_file", "system_prompt_file", "template")
_SCHEMA_HINT = "Use a model and a server that follow `response_schema`."


class ChatSystem(DrivenSystem):
    """A system that sends a prompt to a model."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._chat = chat = section.child("chat")
        self._model = Model(chat, workspace)
        self._prompt = ChatPrompt(chat, workspace, self.user is not None)
        self._tools = load_tools(chat, workspace) if "tools" in chat else []
        self._schema = None
        if "response_schema" in chat:
            self._schema = load_json_schema(chat, "response_schema", workspace)
        self.labels, self.templates = self._prompt.labels, self._prompt.templates
        self.check_turn_names()

    @property
    def is_observed(self) -> bool:
        return True

    def models(self) -> Sequence[Model]:
        return [self._model, *super().models()]

    def settings(self) -> dict[str, Any]:
        chat = {k: v for k, v in self._model.settings().items() if k not in _BY_CONTENT}
        chat |= self._prompt.settings()
        if self._schema is not None:
            chat["response_schema"] = self._schema
        if self._tools:
            chat["tools"] = self._tools
        return super().settings() | {"chat": chat}

    def case_parts(self, case: Case) -> Parts:
        is_conversation = self._prompt.sends_input_as_messages(case)
        return super().case_parts(case) | (
            {"how it is sent": "as messages"} if is_conversation else {}
        )

    def data_sent(self) -> list[Any]:
        return [self._schema, self._tools or None, self._chat["params"], self._chat["messages"]]

    def credentials(self) -> str:
        return self._model.credentials

    def cautions(self) -> list[str]:
        return [*super().cautions(), *self._prompt.cautions()]

    @asynccontextmanager
    async def open(self, runtime: Runtime) -> AsyncIterator[Ask]:
        from oloproof.worker.calls.own import OwnCalls

        async def call(case: Case, turn: dict[str, Any]) -> Outcome:
            try:
                prompt = self._prompt.render(case, turn)
            except ExpressionError as error:
                return unrendered(error)
            outcome = await ask(prompt._replace(schema=self._schema, tools=self._tools))
            return outcome if outcome.failure else self._output(outcome)

        own = OwnCalls(self.replay, self.workspace.secrets)
        async with self._model.connect(runtime.retrier, own.send) as ask:
            yield call

    def _output(self, outcome: Outcome) -> Outcome:
        """A refusal or a cut-off text is what a user would have got, and so it is the output."""
        completion = outcome.value
        has_text = bool(completion.text.strip())
        stopped = None if completion.stop == Stop.FINISHED else {"stopped": completion.stop}
        if completion.stop == Stop.REFUSED and not has_text:
            why = ": ".join(filter(None, (completion.stop, completion.explanation)))
            return outcome._replace(value="", artifacts={"stopped": why})
        if (has_text and self._schema is None) or (
            completion.calls_tools and not (stopped or has_text)
        ):
            return outcome._replace(value=completion.text, artifacts=stopped)
        data = whole_json(completion.text)
        failure = incomplete(completion, "the reply") or self._misfit(data, completion.text)
        return outcome._replace(value=None if failure else data, failure=failure)

    def _misfit(self, data: Any, text: str) -> Failure | None:
        from jsonschema.exceptions import best_match

        if data is ABSENT:
            return Failure("the reply is not JSON", text, _SCHEMA_HINT)
        if (error := best_match(self._validator.iter_errors(data))) is None:
            return None
        group = "the reply does not fit `response_schema`"
        return Failure(
            f"{group}: at {error.json_path}, {error.message}", text, _SCHEMA_HINT, group=group
        )

    @cached_property
    def _validator(self) -> Any:
        return validator_for(self._schema)
