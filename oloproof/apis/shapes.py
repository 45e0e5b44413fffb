"""The one form in which every API's messages and replies are read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from oloproof.apis.events import data_in
from oloproof.core.records import Usage
from oloproof.core.values import ABSENT, as_text, brief, is_amount, parse_json

Data = dict[str, Any]
BAD_GATEWAY = 502


class Stop(StrEnum):
    """Why a model stopped writing."""

    FINISHED = "finished"
    CUT_SHORT = "max_tokens"
    REFUSED = "refused"


@dataclass(slots=True)
class ToolCall:
    """A model's request to call a tool, with the result if one was sent back."""

    name: str
    arguments: Any = ""  # Data, or the JSON text of it, which a stream builds piece by piece.
    id: str = ""
    result: Any = ABSENT  # Set if the vendor ran the tool, and its reply has the result.

    def shown(self) -> Data:
        """As evaluators read it. Arguments that are not JSON stay text."""
        arguments = self.arguments
        if isinstance(arguments, str) and (data := parse_json(arguments or "{}")) is not ABSENT:
            arguments = data
        return {"name": self.name, "arguments": arguments}


class Said(NamedTuple):
    """One message. The role is system, user, assistant or tool."""

    role: str
    content: Any
    tool_calls: Sequence[ToolCall] = ()
    answers: str = ""  # For a tool's result, the id of its call.

    def shown(self) -> Data:
        calls = {"tool_calls": [c.shown() for c in self.tool_calls]} if self.tool_calls else {}
        return {"role": self.role, "content": self.content} | calls


class Reading(ABC):
    """A reply, gathered from its whole body or from its events. Odd shapes never raise."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.calls: dict[str, ToolCall] = {}  # By their place in the reply.
        self.model: str | None = None
        self.stop = Stop.FINISHED
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self.cached_tokens: int | None = None  # Of the input tokens.
        self.explanation = ""  # Of a refusal.
        self.complete = False  # A whole reply was read, or a stream's final event.
        self.finished = False  # The model has stopped, although its usage may still follow.
        self.error = ""  # If set, nothing else in the reply may be used.
        self.error_status = BAD_GATEWAY  # The HTTP status that the error stands for.

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def usage(self, model: str | None) -> Usage:
        return Usage(model, self.input_tokens, self.output_tokens, None, self.cached_tokens)

    def said(self) -> Said:
        return Said("assistant", self.text, [*self.calls.values()])

    @abstractmethod
    def add(self, data: Data) -> None:
        """Take the whole reply, or its next event."""

    def _note(self, holder: Data, model_key: str = "model") -> None:
        """Keep the model that a reply names, and any error in it."""
        if isinstance(model := holder.get(model_key), str) and model:
            self.model = model
        if error := holder.get("error"):
            message = error.get("message") if isinstance(error, dict) else None
            self.error = as_text(message or error)
            self.error_status = status_in(error) or BAD_GATEWAY

    def _stop_for(self, reason: Any, stops: Mapping[str, Stop]) -> None:
        """A reason that is not known to end an answer is an error."""
        name = as_text(reason).partition(":")[0].lower()  # Gemini writes `content_filter: WHY`.
        if name in stops:
            self.stop = self.stop if self.stop == Stop.REFUSED else stops[name]
        elif reason and not self.error:
            self.error = f"the model stopped with the reason {brief(reason)}"


class Api(ABC):
    """What oloproof needs to know about one vendor's API."""

    is_embedding: ClassVar[bool] = False
    reading: ClassVar[type[Reading]]

    @abstractmethod
    def accepts(self, body: Data) -> bool:
        """Whether a request has this API's shape. An unrelated service may share its path."""

    @abstractmethod
    def messages(self, body: Data) -> list[Said]: ...

    def model(self, body: Data, path: str) -> str | None:
        return text_of(body.get("model")) or None

    def server_state(self, body: Data, path: str) -> str:
        """What the request uses that the vendor holds, and that can change unseen."""
        return ""

    def read(self, content_type: str, body: bytes) -> Reading:
        reading = self.reading()
        for data in self._events(content_type, body):
            reading.add(data)
        return reading

    def _events(self, content_type: str, body: bytes) -> Iterator[Data]:
        if body.lstrip()[:1] in (b"{", b"["):
            data = parse_json(body.decode(errors="replace"), lenient=True)
            yield from objects(data if isinstance(data, list) else [data])
            return
        for text in data_in(body):
            if text == "[DONE]":
                yield {"type": "[DONE]"}
            elif isinstance(data := parse_json(text, lenient=True), dict):
                yield data


def status_in(error: Any) -> int | None:
    """The HTTP status that an error in a body gives as its code, if it gives one."""
    code = as_text(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else None


def objects(value: Any) -> list[Data]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def part(holder: Data, key: str) -> Data:
    """The object under that key, or an empty one."""
    found = holder.get(key)
    return found if isinstance(found, dict) else {}


def tokens(usage: Any, *names: str) -> int | None:
    """The sum of those counts that the reply has."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    found = [int(count) for count in counts if count is not None and is_amount(count)]
    return sum(found) if found else None


def text_of(content: Any) -> str:
    """Plain text, or the text blocks of a list. Thinking and tool blocks are skipped."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "".join(text_of(b.get("text")) for b in objects(content) if b.get("type") == "text")


def readable(content: Any) -> str:
    """A message's content, with a picture, a sound or a file only named."""
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    return "\n".join(map(_readable_block, content))


def _readable_block(block: Any) -> str:
    if not isinstance(block, dict):
        return as_text(block)
    if isinstance(block.get("text"), str):
        return str(block["text"])
    return f"[{as_text(block.get('type') or next(iter(block), ''))}]"
