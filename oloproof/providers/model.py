"""A chat model, as a block of the config declares it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from oloproof.apis.shapes import Stop
from oloproof.config.document import Section
from oloproof.config.settings import ModelSettings
from oloproof.config.workspace import Workspace
from oloproof.core.records import Failure, Outcome
from oloproof.providers.wire import Completion, Prompt, Sampling

if TYPE_CHECKING:
    from oloproof.providers.asking import Through
    from oloproof.providers.retry import Retrier

Ask = Callable[[Prompt], Awaitable[Outcome]]
"""The outcome's value is a Completion, with no thinking in its text."""

_RESERVED = {
    "model": "Write `model` beside `params`.",
    "messages": "Write `prompt` or `messages` beside `params`.",
    "n": "Only one reply is graded. For several samples, set `replicates`.",
    "stream": "oloproof reads each reply whole. Remove it.",
}


class Model:
    """A chat model with its settings."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        from oloproof.providers.endpoint import Endpoint  # A suite with no model need not load it.

        self._section = section
        self._workspace = workspace
        self._endpoint = Endpoint(section, workspace)
        self._options = options = ModelSettings(section)
        self._sampling = Sampling(
            options.model, options.temperature, options.max_tokens, options.params or {}
        )
        self.most_at_once = self._endpoint.adapter.most_at_once
        for name in _RESERVED.keys() & self._sampling.params.keys():
            raise section.child("params").error(
                name, f"`params` cannot set {name}", _RESERVED[name]
            )

    @property
    def credentials(self) -> str:
        """Which secret it is called with, unless that is the provider's usual one."""
        chosen = self._options.api_key_env or ""
        variable = "" if chosen == self._endpoint.adapter.key_variable else chosen
        return variable + self._endpoint.headers.authorization

    def settings(self) -> dict[str, Any]:
        """The block's settings that can change a reply."""
        settings = self._section.settings(leave_out=("api_key_env", "timeout_s"))
        return settings | self.expanded_settings()

    def expanded_settings(self) -> dict[str, Any]:
        """Those that variables fill in, as they stand today."""
        headers = {"headers": self._endpoint.headers.digests} if "headers" in self._section else {}
        return {"base_url": self._endpoint.base_url} | headers

    @asynccontextmanager
    async def connect(self, retrier: Retrier, through: Through | None = None) -> AsyncIterator[Ask]:
        from oloproof.providers.asking import Asker
        from oloproof.providers.transport import open_transport

        async with open_transport("provider", self._workspace.environ) as transport:
            yield Asker(self._endpoint, self._sampling, transport, retrier, through).ask


def incomplete(completion: Completion, what: str) -> Failure | None:
    """Why a reply that must be whole is not."""
    if completion.stop == Stop.CUT_SHORT:
        hint = "Raise `max_tokens`; reasoning uses it up too."
        return Failure(f"{what} was cut short by max_tokens", completion.text, hint)
    if completion.stop == Stop.REFUSED:
        hint = "Read the refusal with `oloproof inspect`."
        said = completion.text or completion.explanation
        return Failure(f"the model refused to give {what}", said, hint)
    if not completion.text.strip():
        return Failure(f"{what} was empty", hint="Run again, or try another model.")
    return None
