"""OpenAI's chat completions, and the servers that copy them."""

from typing import Any

from oloproof.apis.openai_chat import ChatReading
from oloproof.providers.wire import Completion, Prompt, Sampling, completion_of


class OpenAI:
    base_url: str | None = "https://api.openai.com/v1"
    key_variable: str | None = "OPENAI_API_KEY"
    _token_cap = "max_completion_tokens"

    def url(self, base: str) -> str:
        return base.removesuffix("/chat/completions") + "/chat/completions"

    def headers(self, key: str | None, sampling: Sampling) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def body(self, sampling: Sampling, prompt: Prompt) -> dict[str, Any]:
        messages = (
            [("system", prompt.system), *prompt.messages] if prompt.system else prompt.messages
        )
        body: dict[str, Any] = {
            "model": sampling.model,
            "messages": [{"role": role, "content": content} for role, content in messages],
            "temperature": sampling.temperature,
            self._token_cap: sampling.max_tokens,
        }
        if prompt.schema is not None:
            schema = {"name": "reply", "schema": prompt.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {key: value for key, value in body.items() if value is not None}

    def read(self, data: Any) -> Completion | None:
        return completion_of(ChatReading(), data)


class OpenAICompatible(OpenAI):
    base_url: str | None = None
    key_variable: str | None = None
    _token_cap = "max_tokens"  # Ollama silently ignores the newer name.
