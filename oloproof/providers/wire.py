"""What each vendor's adapter takes and gives."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from oloproof.core.values import is_amount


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


class Stop(StrEnum):
    FINISHED = "finished"
    CUT_SHORT = "max_tokens"
    REFUSED = "refused"


class Completion(NamedTuple):
    text: str
    stop: Stop
    input_tokens: int | None
    output_tokens: int | None


class Adapter(Protocol):
    base_url: str | None
    key_variable: str | None

    def url(self, base: str) -> str: ...

    def headers(self, key: str | None, sampling: Sampling) -> dict[str, str]: ...

    def body(self, sampling: Sampling, prompt: Prompt) -> dict[str, Any]: ...

    def read(self, data: Any) -> Completion | None:
        """None if `data` is not this API's reply."""


def tokens(usage: Any, *names: str) -> int | None:
    """The sum of those counts that the reply has."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    found = [int(count) for count in counts if count is not None and is_amount(count)]
    return sum(found) if found else None


def text_of(content: Any) -> str:
    """Plain text, or the text blocks of a list. Thinking and tool blocks are skipped."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    blocks = [block for block in content if isinstance(block, dict) and block.get("type") == "text"]
    return "".join(text_of(block.get("text")) for block in blocks)
