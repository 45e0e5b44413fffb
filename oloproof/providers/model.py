"""A chat model, as a block of the config declares it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from oloproof.apis.shapes import Stop
from oloproof.config.document import Section
from oloproof.config.settings import ModelSettings
from oloproof.config.workspace import Workspace
from oloproof.core.records import Failure, Outcome, Usage
from oloproof.providers.addresses import host_of
from oloproof.providers.endpoint import Endpoint
from oloproof.providers.replies import without_thinking
from oloproof.providers.wire import Completion, Prompt, Sampling

if TYPE_CHECKING:
    from oloproof.providers.retry import Retrier
    from oloproof.providers.transport import Request

    Through = Callable[[Request, Callable[[Request], Awaitable[Outcome]]], Awaitable[Outcome]]
    """Gets each request, with the function that would send it, and may answer in its place."""

Ask = Callable[[Prompt], Awaitable[Outcome]]
"""The outcome's value is a Completion, with no thinking in its text."""


class Model:
    def __init__(self, section: Section, workspace: Workspace) -> None:
        self._section = section
        self._endpoint = Endpoint(section, workspace)
        self._options = options = ModelSettings(section)
        self._sampling = Sampling(options.model, options.temperature, options.max_tokens)

    @property
    def chosen_key_variable(self) -> str:
        """The variable that `api_key_env` names, unless that is the provider's usual one."""
        chosen = self._options.api_key_env or ""
        return "" if chosen == self._endpoint.adapter.key_variable else chosen

    def settings(self) -> dict[str, Any]:
        """The block's settings that can change a reply."""
        settings = self._section.settings(leave_out=("api_key_env", "timeout_s"))
        return settings | {"base_url": self._endpoint.base_url}

    @asynccontextmanager
    async def connect(self, retrier: Retrier, through: Through | None = None) -> AsyncIterator[Ask]:
        from oloproof.providers.transport import Request, open_transport

        options, adapter, url = self._options, self._endpoint.adapter, self._endpoint.url()
        headers = adapter.headers(self._endpoint.key(), self._sampling)

        async def attempt(request: Request) -> Outcome:
            outcome = await (
                through(request, transport.send) if through else transport.send(request)
            )
            return outcome if outcome.failure else self._read(outcome)

        async def ask(prompt: Prompt) -> Outcome:
            body = adapter.body(self._sampling, prompt)
            request = Request("POST", url, headers, body, options.timeout_s)
            return await retrier.call(lambda: attempt(request))

        async with open_transport("provider") as transport:
            yield ask

    def _read(self, outcome: Outcome) -> Outcome:
        from oloproof.providers.refusals import error_in_success

        reply = outcome.value
        if failure := error_in_success("provider", reply.data):
            return outcome._replace(value=None, failure=failure)
        completion = self._endpoint.adapter.read(reply.data)
        if completion is None:
            cause = (
                "provider sent something other than a chat reply "
                f"({host_of(self._endpoint.base_url)})"
            )
            failure = Failure(cause, reply.text, "Check `provider` and `base_url`.", down=True)
            return outcome._replace(value=None, failure=failure)
        usage = Usage(self._sampling.model, completion.input_tokens, completion.output_tokens)
        answer = completion._replace(text=without_thinking(completion.text))
        return outcome._replace(value=answer, usage=(usage,))


def incomplete(completion: Completion, what: str) -> Failure | None:
    """Why a reply that must be whole is not."""
    if completion.stop == Stop.CUT_SHORT:
        hint = "Raise `max_tokens`; reasoning uses it up too."
        return Failure(f"{what} was cut short by max_tokens", completion.text, hint)
    if completion.stop == Stop.REFUSED:
        hint = "Read the refusal with `oloproof inspect`."
        return Failure(f"the model refused to give {what}", completion.text, hint)
    if not completion.text.strip():
        return Failure(f"{what} was empty", hint="Run again, or try another model.")
    return None
