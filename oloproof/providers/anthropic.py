"""Anthropic's Messages API."""

from typing import Any

from oloproof.apis.anthropic import MessagesReading
from oloproof.providers.wire import Completion, Prompt, Sampling, completion_of

_VERSION = "2026-10-21"
_VERSION_WITH_TEMPERATURE = "2023-06-01"
MAX_TOKENS = 4096  # The API needs a cap, and thinking uses it up.


class Anthropic:
    base_url: str | None = "https://api.anthropic.com"
    key_variable: str | None = "ANTHROPIC_API_KEY"

    def url(self, base: str) -> str:
        return base.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"

    def headers(self, key: str | None, sampling: Sampling) -> dict[str, str]:
        version = _VERSION if sampling.temperature is None else _VERSION_WITH_TEMPERATURE
        return {"anthropic-version": version, "x-api-key": key or ""}

    def body(self, sampling: Sampling, prompt: Prompt) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": sampling.model,
            "max_tokens": sampling.max_tokens or MAX_TOKENS,
            "system": prompt.system or None,
            "messages": [
                # The API refuses a message with no text.
                {"role": role, "content": content if content.strip() else "(empty)"}
                for role, content in prompt.messages
            ],
            "temperature": sampling.temperature,
        }
        if prompt.schema is not None:
            body["output_config"] = {"format": {"type": "json_schema", "schema": prompt.schema}}
        return {key: value for key, value in body.items() if value is not None}

    def read(self, data: Any) -> Completion | None:
        return completion_of(MessagesReading(), data)
