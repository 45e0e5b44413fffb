"""The messages that a `chat` system sends for one case."""

from collections.abc import Iterator, Mapping
from typing import Any

from oloproof.apis.shapes import Data
from oloproof.config.document import Section
from oloproof.config.templates import JINJA, load_template
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case
from oloproof.core.values import as_text, brief, leaves, parse_json
from oloproof.expr import ExpressionError, Template
from oloproof.expr.template import AnyTemplate
from oloproof.providers.wire import Message, Prompt

_PARTS = (
    *("text", "image_url", "input_audio", "file", "refusal", "video_url"),
    *("image", "document", "tool_use", "tool_result", "thinking"),
)
_ROLES = ("system", "developer", "user", "assistant", "tool")


class ChatPrompt:
    """Renders a `chat` system's templates."""

    def __init__(self, chat: Section, workspace: Workspace, has_user: bool) -> None:
        workspace.refuse_file_name(chat, "prompt", "Write `prompt_file`.")
        workspace.refuse_file_name(chat, "system_prompt", "Write `system_prompt_file`.")
        self._key = _given(chat, "prompt", "prompt_file", "messages")
        self._has_user = has_user
        self._body: AnyTemplate = Template("{{ message }}" if has_user else "{{ input }}")
        self._system: AnyTemplate = Template("")
        self.labels: dict[str, str] = {}
        if self._key == "messages" and isinstance(chat["messages"], str):
            workspace.refuse_file_name(chat, "messages", "List the messages here.")
        if self._key:
            self._body = load_template(chat, self._key, workspace)
        if system_key := _given(chat, "system_prompt", "system_prompt_file"):
            self._system = load_template(chat, system_key, workspace)
        for key in {"prompt_file", "system_prompt_file"} & chat.written.keys():
            self.labels[f"chat.{key.removesuffix('_file')}"] = chat[key]
        self.templates = (self._body, self._system)

    def settings(self) -> dict[str, Any]:
        """With each file's text in place of its name."""
        found = {"messages" if self._key == "messages" else "prompt": [self._body.source]}
        if "chat.system_prompt" in self.labels:
            found["system_prompt"] = [self._system.source]
        languages = ["" if isinstance(each, Template) else JINJA for each in self.templates]
        return found | ({"template": languages} if any(languages) else {})

    def cautions(self) -> Iterator[str]:
        texts = [text for each in self.templates for text in leaves(each.source)]
        if not any("{{" in text or "{%" in text for text in texts):
            yield "The prompt has no {{ … }}, so every case sends the same message."
        for each in self.templates:
            if isinstance(each, Template) and any("{%" in text for text in leaves(each.source)):
                yield (
                    "The prompt has {% … %}, which is sent as it stands. "
                    "To render it, add `template: jinja`."
                )

    def sends_input_as_messages(self, case: Case) -> bool:
        return not (self._key or self._has_user) and _are_messages(case.input)

    def render(self, case: Case, turn: Mapping[str, Any]) -> Prompt:
        """Raises ExpressionError. In a conversation, earlier turns go before the last message."""
        scope = case.scope() | dict(turn)
        system, body = as_text(self._system.render(scope)), self._body.render(scope)
        earlier = [Message(**each) for each in turn.get("messages", ())][:-1]
        if self._key != "messages" and not self.sends_input_as_messages(case):
            return Prompt(system, [*earlier, Message("user", as_text(body))])
        source = self._body.source
        if (
            isinstance(source, str)
            and isinstance(body, str)
            and not isinstance(self._body, Template)
        ):
            is_written_as_json = "{%" in source or source.lstrip().startswith("[")
            body = parse_json(body) if is_written_as_json else body
        messages = [*_messages(body)]
        if not messages:
            raise ExpressionError("`messages` gave no message")
        if any(path[0] == "messages" for path in self._body.paths):
            earlier = []
        return Prompt(system, [*messages[:-1], *earlier, messages[-1]])


def _given(chat: Section, *keys: str) -> str | None:
    return chat.one_of(*keys) if any(key in chat for key in keys) else None


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


def _is_message(value: Any) -> bool:
    is_said = isinstance(value, dict) and ("content" in value or "tool_calls" in value)
    return is_said and value.get("role") in _ROLES


def _messages(rendered: Any) -> Iterator[Data]:
    """An item of the list may itself give a list, such as a case's history."""
    if not isinstance(rendered, list):
        raise ExpressionError("`messages` must give a list, but it gave something else")
    for item in rendered:
        for message in item if isinstance(item, list) else [item]:
            if not _is_message(message):
                raise ExpressionError(
                    f"each message needs content and a role among {', '.join(_ROLES)}, "
                    f"but one is {brief(message)}"
                )
            yield message | {"content": _content(message.get("content"))}


def _content(content: Any) -> Any:
    """Parts, such as images, pass through. Any other data is written as text."""
    parts = content if isinstance(content, list) else []
    if not (parts and all(isinstance(part, dict) and part.get("type") in _PARTS for part in parts)):
        return None if content is None else as_text(content)
    return [part | {"text": as_text(part["text"])} if "text" in part else part for part in parts]
