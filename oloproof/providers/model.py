"""A chat model, as a block of the config declares it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.records import Failure, Outcome, Usage
from oloproof.providers.addresses import check_address, host_of
from oloproof.providers.anthropic import Anthropic
from oloproof.providers.openai import OpenAI, OpenAICompatible
from oloproof.providers.replies import without_thinking
from oloproof.providers.wire import Adapter, Completion, Prompt, Sampling, Stop

if TYPE_CHECKING:
    from oloproof.providers.retry import Retrier

PROVIDERS: dict[str, Adapter] = {
    "anthropic": Anthropic(),
    "openai": OpenAI(),
    "openai_compatible": OpenAICompatible(),
}

Ask = Callable[[Prompt], Awaitable[Outcome]]
"""The outcome's value is a Completion, with no thinking in its text."""


class Model:
    def __init__(self, section: Section, workspace: Workspace) -> None:
        self._section = section
        self._workspace = workspace
        self._adapter = PROVIDERS[section["provider"]]
        self._sampling = Sampling(section["model"], section["temperature"], section["max_tokens"])
        self._base_url = self._adapter.base_url or ""
        if "base_url" in section:
            self._base_url = workspace.expand(section, "base_url").rstrip("/")
            check_address(self._base_url, section, "base_url")
        elif not self._base_url:
            hint = "Add it, as in base_url: http://localhost:11434/v1."
            raise section.error("provider", "openai_compatible needs a base_url", hint)

    def settings(self) -> dict[str, Any]:
        """The block's settings that can change a reply."""
        settings = self._section.settings(leave_out=("api_key_env", "timeout_s"))
        return settings | {"base_url": self._base_url}

    @asynccontextmanager
    async def connect(self, retrier: Retrier) -> AsyncIterator[Ask]:
        from oloproof.providers.transport import Request, open_transport

        section, adapter = self._section, self._adapter
        base = self._base_url
        if "base_url" in section:
            base = self._workspace.expand(section, "base_url", secrets=True)
        base, mark, query = base.partition("?")
        url = adapter.url(base.rstrip("/")) + mark + query
        headers = adapter.headers(self._key(), self._sampling)

        async def attempt(request: Request) -> Outcome:
            outcome = await transport.send(request)
            return outcome if outcome.failure else self._read(outcome)

        async def ask(prompt: Prompt) -> Outcome:
            body = adapter.body(self._sampling, prompt)
            request = Request("POST", url, headers, body, section["timeout_s"])
            return await retrier.call(lambda: attempt(request))

        async with open_transport("provider") as transport:
            yield ask

    def _key(self) -> str | None:
        section, workspace = self._section, self._workspace
        variable = section["api_key_env"] or self._adapter.key_variable
        if variable is None:
            return None
        key = workspace.environ.get(variable, "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            trouble = "holds characters that no key has" if key else "is not set"
            hint = f"Set it, or put it in {workspace.env_file.name}. `api_key_env` names another."
            at = "api_key_env" if "api_key_env" in section else "provider"
            raise section.error(at, f"{variable} {trouble}, and the model needs it", hint)
        return key

    def _read(self, outcome: Outcome) -> Outcome:
        from oloproof.providers.refusals import error_in_success

        reply = outcome.value
        if failure := error_in_success("provider", reply.data):
            return outcome._replace(value=None, failure=failure)
        completion = self._adapter.read(reply.data)
        if completion is None:
            cause = f"provider sent something other than a chat reply ({host_of(self._base_url)})"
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
