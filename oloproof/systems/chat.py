"""A model and a prompt, with no code."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from oloproof.apis.shapes import Stop
from oloproof.config.document import Section
from oloproof.config.json_schema import load_json_schema
from oloproof.config.settings import ChatSettings
from oloproof.config.templates import load_prompt
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Failure, Outcome
from oloproof.core.values import ABSENT
from oloproof.expr import ExpressionError, Template
from oloproof.providers.model import Model, incomplete
from oloproof.providers.replies import whole_json
from oloproof.providers.wire import Message, Prompt
from oloproof.systems.driven import Ask, DrivenSystem, unrendered
from oloproof.worker.runtime import Runtime


class ChatSystem(DrivenSystem):
    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        chat = section.child("chat")
        written = ChatSettings(chat)
        self._model = Model(chat, workspace)
        workspace.refuse_file_name(chat, "prompt", "Write `prompt_file`.")
        workspace.refuse_file_name(chat, "system_prompt", "Put the file's text here.")
        self._prompt = Template(written.prompt or ("{{ message }}" if self.user else "{{ input }}"))
        if "prompt_file" in chat:
            chat.one_of("prompt", "prompt_file")
            self._prompt = load_prompt(chat, "prompt_file", workspace)
            self.labels = {"chat.prompt": written.prompt_file}
        self._system_prompt = Template(written.system_prompt or "")
        self._schema = None
        if "response_schema" in chat:
            self._schema = load_json_schema(chat, "response_schema", workspace)
        self.templates = (self._prompt, self._system_prompt)
        self.check_turn_names()

    @property
    def is_observed(self) -> bool:
        return True

    def settings(self) -> dict[str, Any]:
        chat = self._model.settings() | {"prompt": [self._prompt.source]}
        chat.pop("prompt_file", None)
        if self._schema is not None:
            chat["response_schema"] = self._schema
        return super().settings() | {"chat": chat}

    def data_sent(self) -> list[Any]:
        return [self._schema]

    def credentials(self) -> str:
        return self._model.chosen_key_variable

    def cautions(self) -> list[str]:
        blind = not any("{{" in template.source for template in self.templates)
        own = ["The prompt has no {{ … }}, so every case sends the same message."] if blind else []
        return [*super().cautions(), *own]

    @asynccontextmanager
    async def open(self, runtime: Runtime) -> AsyncIterator[Ask]:
        from oloproof.worker.calls.own import OwnCalls

        async def call(case: Case, turn: dict[str, Any]) -> Outcome:
            scope = case.scope() | turn
            try:
                messages = [Message(**earlier) for earlier in turn.get("messages", ())][:-1]
                messages.append(Message("user", self._prompt.render_text(scope)))
                prompt = Prompt(self._system_prompt.render_text(scope), messages, self._schema)
            except ExpressionError as error:
                return unrendered(error)
            outcome = await ask(prompt)
            return outcome if outcome.failure else self._output(outcome)

        own = OwnCalls(self.replay, self.workspace.secrets)
        async with self._model.connect(runtime.retrier, own.send) as ask:
            yield call

    def _output(self, outcome: Outcome) -> Outcome:
        completion = outcome.value
        if self._schema is None and completion.text.strip():
            # A refusal or a cut-off answer is what a user would have got, and it has been paid for.
            stopped = None if completion.stop == Stop.FINISHED else {"stopped": completion.stop}
            return outcome._replace(value=completion.text, artifacts=stopped)
        failure = incomplete(completion, "the reply")
        if failure is None and (data := whole_json(completion.text)) is not ABSENT:
            return outcome._replace(value=data)
        hint = "Use a model and a server that follow `response_schema`."
        return outcome._replace(
            value=None, failure=failure or Failure("the reply is not JSON", completion.text, hint)
        )
