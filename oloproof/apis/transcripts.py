"""A case's stored calls as a conversation, with no ids and no times."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from oloproof.apis import anthropic, openai_chat
from oloproof.apis.known import APIS
from oloproof.apis.shapes import Data, Said, ToolCall, objects, part
from oloproof.core.calls import Call, as_bytes
from oloproof.core.values import ABSENT

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_TYPES_OF_MESSAGE = ("human", "ai", "system", "tool", "reasoning", "function_call_output")
_OTHER_FORMS = {"parts", "blocks", "data", "toolCalls", "toolInvocations"}
_OTHER_BLOCKS = ("toolUse", "tool-call", "tool_call", "server_tool_use", "mcp_tool_use")


class Exchange(NamedTuple):
    """One model call that was understood."""

    call: Call
    messages: list[Said]
    reply: Said


def exchange_of(call: Call) -> Exchange | None:
    if (api := APIS.get(call.request.api)) is None:
        return None
    reading = api.read(call.reply.content_type, as_bytes(call.reply.body))
    return Exchange(call, api.messages(call.request.body), reading.said())


def tool_calls_of(exchanges: Sequence[Exchange]) -> list[Data]:
    """A turn is one chat call. A result is found in a later request, if one sent it back."""
    chats = [each for each in exchanges if each.call.request.is_chat]
    found: list[Data] = []
    for turn, chat in enumerate(chats, 1):
        if calls := chat.reply.tool_calls:
            later = (_results_after(calls, each) for each in chats[turn:])
            found += _with_results(calls, next(filter(None, later), []), turn)
    return found


def is_message(item: Any) -> bool:
    """Whether it is part of a conversation, and not just a call."""
    if not isinstance(item := _unwrapped(item), dict):
        return False
    return bool(item.keys() & {"role", "parts"}) or item.get("type") in _TYPES_OF_MESSAGE


def tool_calls_in(messages: Any) -> list[Data] | None:
    """The tool calls in a list of messages, in OpenAI's or Anthropic's form.

    Gives None if a message is absent or in another form, since its calls would be overlooked.
    """
    messages = [*map(_unwrapped, messages)] if isinstance(messages, list) else [None]
    if not all(map(_is_readable, messages)):
        return None
    if any(message.get("type") == "function_call" for message in messages):
        said = APIS["openai_responses"].messages({"input": messages})
    else:
        said = [each for message in messages for each in _in_either_form(message)]
    turns = [at for at, each in enumerate(said) if each.role == "assistant"]
    results = sum(each.role == "tool" for each in said)
    if not turns or results > sum(len(said[at].tool_calls) for at in turns):
        return None  # A part of the conversation is not there.
    return [
        call
        for turn, at in enumerate(turns, 1)
        for call in _with_results(said[at].tool_calls, _results_from(said, at + 1), turn)
    ]


def _unwrapped(message: Any) -> Any:
    """LangChain saves a message inside an envelope, and keeps some calls in other fields."""
    if not isinstance(message, dict) or "role" in message:
        return message
    inner = part(message, "kwargs" if "lc" in message else "data")
    message = inner if "content" in inner else message
    calls = objects(message.get("tool_calls")) + objects(message.get("invalid_tool_calls"))
    raw = part(message, "additional_kwargs")
    calls = calls or objects(raw.get("tool_calls")) or objects([raw.get("function_call")])
    return message | {"tool_calls": calls} if calls else message


def _is_readable(message: Any) -> bool:
    if not isinstance(message, dict) or message.keys() & _OTHER_FORMS:
        return False
    if any(block.keys() & {*_OTHER_BLOCKS} for block in objects(message.get("content"))):
        return False
    if any(block.get("type") in _OTHER_BLOCKS for block in objects(message.get("content"))):
        return bool(message.get("tool_calls"))
    role = message.get("role") or message.get("type")
    return role in _ROLES or role in _TYPES_OF_MESSAGE or role == "function_call"


def _in_either_form(message: Data) -> list[Said]:
    kinds = [block.get("type") for block in objects(message.get("content"))]
    if "role" in message and ("tool_use" in kinds or "tool_result" in kinds):
        return anthropic.said_in(message)
    return [openai_chat.said_in(message)]


def _results_after(calls: Sequence[ToolCall], later: Exchange) -> list[Said]:
    """The tools' results that follow these calls in a later request."""
    messages, ids = later.messages, [call.id for call in calls]
    shown = [call.shown() for call in calls]
    for at in reversed(range(len(messages))):
        echoed = messages[at].tool_calls
        same_ids = all(ids) and ids == [call.id for call in echoed]
        if same_ids or (echoed and shown == [call.shown() for call in echoed]):
            return _results_from(messages, at + 1)
    # With `previous_response_id`, the results come without the calls.
    return [each for each in messages if each.answers and each.answers in ids]


def _results_from(messages: Sequence[Said], start: int) -> list[Said]:
    results = []
    for message in messages[start:]:
        if message.role == "assistant":
            break
        if message.role == "tool":
            results.append(message)
    return results


def _with_results(calls: Sequence[ToolCall], results: list[Said], turn: int) -> Iterator[Data]:
    """Paired by id, or by position where the calls have no ids."""
    by_id = {each.answers: each.content for each in results}
    has_ids = len(by_id) == len(results) and any(call.id in by_id for call in calls if call.id)
    for position, call in enumerate(calls):
        result = call.result
        if has_ids:
            result = by_id.get(call.id, result)
        elif position < len(results):
            result = results[position].content
        yield call.shown() | ({} if result is ABSENT else {"result": result}) | {"turn": turn}
