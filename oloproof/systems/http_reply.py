"""Finds the output, the artifacts and the usage in an `http` system's reply."""

from collections.abc import Sequence
from typing import Any

from oloproof.apis.events import Event, Events
from oloproof.config.settings import HttpSettings
from oloproof.core.records import Failure, Outcome, Usage
from oloproof.core.values import ABSENT, is_amount, lookup, parse_json, split_path
from oloproof.providers.refusals import error_in_success
from oloproof.providers.transport import Reply


def read_reply(reply: Reply, service: HttpSettings) -> Outcome:
    if service.stream:
        return _read_stream(reply, service, service.stream["path"])
    path, data = split_path(service.output_path), reply.data
    if data is ABSENT:
        if not path and reply.text and reply.content_type.startswith("text/plain"):
            return Outcome(reply.text)
        hint = "Have it answer with JSON, or with text/plain."
        if "event-stream" in reply.content_type:
            hint = "It is a stream of events. Say where their text is, with `stream: {path: …}`."
        return Outcome(failure=Failure("the system's reply is not JSON", reply.text, hint))
    usage = _usage([data], service)
    if (
        isinstance(data, dict)
        and path[:1] != ("error",)
        and (failure := error_in_success("system", data))
    ):
        return Outcome(failure=failure, usage=usage)
    if (output := lookup(data, path)) is ABSENT:
        cause = f"the reply has no '{service.output_path}'"
        return Outcome(failure=Failure(cause, reply.text, "Check `output_path`."), usage=usage)
    return Outcome(output, artifacts=_found([data], service.artifacts) or None, usage=usage)


def _read_stream(reply: Reply, service: HttpSettings, path: str) -> Outcome:
    parser, steps, pieces = Events(), split_path(path), []
    events: list[Any] = []
    for event in (*parser.feed(reply.text.encode()), *parser.feed(b"")):
        data = parse_json(event.data or "")
        text = lookup(data, steps)
        if failure := _error_in(event, data) or _flaw_in(event, data, text):
            return Outcome(failure=failure, usage=_usage(events, service))
        events.append(data)
        pieces += [text] if isinstance(text, str) else []
    usage = _usage(events, service)
    if not pieces:
        cause = f"no event of the reply has text at '{path}'"
        hint = "Check `stream.path`, and that the request asks for a stream."
        return Outcome(failure=Failure(cause, reply.text, hint), usage=usage)
    return Outcome(
        "".join(pieces), artifacts=_found(events, service.artifacts) or None, usage=usage
    )


def _error_in(event: Event, data: Any) -> Failure | None:
    kind = lookup(data, ["type"])
    if kind == "response.failed":
        error = lookup(data, ["response", "error"])
        data = {"error": kind if error is ABSENT or error is None else error}
    elif "error" in (event.name, kind) and not (isinstance(data, dict) and data.get("error")):
        data = {"error": data if isinstance(data, dict) else event.data or "an error event"}
    return error_in_success("system", data) if isinstance(data, dict) else None


def _flaw_in(event: Event, data: Any, text: Any) -> Failure | None:
    """To skip such an event would be to grade an answer with a piece missing."""
    said = event.data or ""
    if data is ABSENT and said.startswith("{"):
        hint = "The stream was cut, or the server does not write its events with a JSON library."
        return Failure("an event of the reply is not JSON", said, hint)
    if not (text is ABSENT or text is None or isinstance(text, str)):
        return Failure("an event has something other than text at `stream.path`", said)
    return None


def _found(documents: Sequence[Any], paths: dict[str, str] | None) -> dict[str, Any]:
    """The value at each path, from the last document that has one."""
    return {
        name: value
        for document in documents
        for name, path in (paths or {}).items()
        if (value := lookup(document, split_path(path))) is not ABSENT and value is not None
    }


def _usage(documents: Sequence[Any], service: HttpSettings) -> tuple[Usage, ...]:
    found = _found(documents, service.usage)
    model = found.pop("model", None)
    amounts = {
        key: value if key == "cost_usd" else int(value)
        for key, value in found.items()
        if is_amount(value)
    }
    return (Usage(model if isinstance(model, str) else None, **amounts),) if amounts else ()
