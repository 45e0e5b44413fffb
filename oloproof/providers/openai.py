"""OpenAI's chat completions, and the services that copy them."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from oloproof.apis.openai_chat import ChatReading
from oloproof.apis.shapes import Data
from oloproof.providers.schemas import fits_strict
from oloproof.providers.wire import Prompt, Sampling, with_params

NEW_CAP, OLD_CAP = "max_completion_tokens", "max_tokens"
_CHAT = "chat/completions"


@dataclass(frozen=True)
class OpenAI:
    """Sends prompts to OpenAI, or to a service with the same API."""

    base_url: str | None
    key_variable: str | None
    token_cap: str = OLD_CAP  # Ollama, among others, silently ignores the newer name.
    most_at_once: int | None = None
    takes_schemas: bool = True

    def url(self, base: str, route: str = "") -> str:
        return f"{base.removesuffix(f'/{_CHAT}')}/{route or _CHAT}"

    def headers(self, key: str | None, body: Data) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def enforces(self, schema: Any) -> bool:
        return self.takes_schemas

    def body(self, sampling: Sampling, prompt: Prompt) -> Data:
        body: Data = {
            "model": sampling.model,
            "messages": prompt.as_openai(),
            "temperature": sampling.temperature,
            self.token_cap: sampling.max_tokens,
            "tools": [*prompt.tools] or None,
        }
        if prompt.schema is not None:
            strict = {"strict": True} if fits_strict(prompt.schema) else {}
            schema = {"name": "reply", "schema": prompt.schema} | strict
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return with_params(body, sampling.params)

    def reading(self) -> ChatReading:
        return ChatReading()


class Azure(OpenAI):
    """Sends prompts to a deployment on Azure."""

    def url(self, base: str, route: str = "") -> str:
        """The portal gives a resource's address with no path."""
        is_bare = urlsplit(base).path in ("", "/openai")
        return super().url(f"{base.removesuffix('/openai')}/openai/v1" if is_bare else base, route)

    def headers(self, key: str | None, body: Data) -> dict[str, str]:
        return {"api-key": key or ""}
