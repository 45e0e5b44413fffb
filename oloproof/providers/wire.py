"""What each vendor's adapter takes and gives."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from oloproof.apis.shapes import Data, Reading, Stop


class Message(NamedTuple):
    """One message of a chat."""

    role: str
    content: str


class Prompt(NamedTuple):
    """All that is sent to a model for one reply."""

    system: str | None
    messages: Sequence[Message | Data]  # A dict is a message in OpenAI's form.
    schema: Any = None  # What the reply must fit.
    tools: Sequence[Data] = ()  # In OpenAI's form.

    def as_openai(self) -> list[Data]:
        system = [Message("system", self.system)] if self.system else []
        return [m._asdict() if isinstance(m, Message) else m for m in (*system, *self.messages)]


class Sampling(NamedTuple):
    """The model's name and its sampling settings."""

    model: str
    temperature: float | None
    max_tokens: int | None
    params: Mapping[str, Any] = {}


class Completion(NamedTuple):
    """A model's reply, in a form that is the same for every vendor."""

    text: str
    stop: Stop
    explanation: str = ""  # Of a refusal.
    calls_tools: bool = False


class Adapter(Protocol):
    """Translates prompts and replies for one vendor."""

    @property
    def base_url(self) -> str | None: ...

    @property
    def key_variable(self) -> str | None: ...

    @property
    def most_at_once(self) -> int | None:
        """How many requests the service takes at a time, if that is few."""

    def url(self, base: str, route: str = "") -> str:
        """The address of a route such as `models`, and by default that of a chat."""

    def headers(self, key: str | None, body: Data) -> dict[str, str]: ...

    def enforces(self, schema: Any) -> bool:
        """Whether the schema can be sent as the format of the reply."""

    def body(self, sampling: Sampling, prompt: Prompt) -> Data: ...

    def reading(self) -> Reading: ...


def with_params(body: Data, params: Mapping[str, Any]) -> Data:
    """The body with these fields, merged into any object of the same name. A null removes one."""
    merged = dict(body)
    for name, value in params.items():
        own = body.get(name)
        merged[name] = own | value if isinstance(own, dict) and isinstance(value, dict) else value
    return {name: value for name, value in merged.items() if value is not None}
