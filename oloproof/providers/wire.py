"""What each vendor's adapter takes and gives."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from oloproof.apis.shapes import Reading, Stop


class Message(NamedTuple):
    role: str
    content: str


class Prompt(NamedTuple):
    system: str | None
    messages: Sequence[Message]
    schema: Any = None  # What the reply must fit.


class Sampling(NamedTuple):
    model: str
    temperature: float | None
    max_tokens: int | None


class Completion(NamedTuple):
    text: str
    stop: Stop
    input_tokens: int | None
    output_tokens: int | None


def completion_of(reading: Reading, data: Any) -> Completion | None:
    """None if `data` is not a whole reply in the reading's API."""
    if isinstance(data, dict):
        reading.add(data)
    if not reading.complete:
        return None
    return Completion(reading.text, reading.stop, reading.input_tokens, reading.output_tokens)


class Adapter(Protocol):
    base_url: str | None
    key_variable: str | None

    def url(self, base: str) -> str: ...

    def headers(self, key: str | None, sampling: Sampling) -> dict[str, str]: ...

    def body(self, sampling: Sampling, prompt: Prompt) -> dict[str, Any]: ...

    def read(self, data: Any) -> Completion | None:
        """None if `data` is not this API's reply."""
