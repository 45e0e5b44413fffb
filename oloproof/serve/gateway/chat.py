"""A client's request. Only what the gateway itself reads is checked; the rest is the provider's."""

from typing import Any, NamedTuple

from starlette.requests import Request

from oloproof.core.live import Route
from oloproof.serve.messages import invalid, parse_object, read_body
from oloproof.serve.registry import check_provider
from oloproof.serve.settings import Settings

MAX_BODY = 20 * 1024 * 1024
_KINDS = {
    "stream": (bool, "true or false"),
    "user": (str, "text"),
    "safety_identifier": (str, "text"),
    "stream_options": (dict, "an object"),
}


class Chat(NamedTuple):
    """A request for a chat completion."""

    body: dict[str, Any]
    route: Route
    size: int  # Of the body, in bytes.

    @property
    def streamed(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def wants_usage(self) -> bool:
        return bool((self.body.get("stream_options") or {}).get("include_usage"))

    @property
    def user(self) -> str | None:
        return self.body.get("safety_identifier") or self.body.get("user") or None


def route_of(model: Any, settings: Settings) -> Route:
    if not isinstance(model, str) or not (route := Route.named(model)).model:
        example = next(iter(settings.providers), "openai")
        raise invalid(f"model must be PROVIDER/MODEL, as in {example}/some-model.")
    check_provider(settings, route, "model")
    return route


async def read_chat(request: Request, settings: Settings) -> Chat:
    body = parse_object(raw := await read_body(request, MAX_BODY))
    route, messages = route_of(body.get("model"), settings), body.get("messages")
    if not isinstance(messages, list) or not messages:
        raise invalid("messages must be a list of at least one message.")
    for index, message in enumerate(messages):
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise invalid(f"messages[{index}] must be an object with a role.")
    for name, (kind, words) in _KINDS.items():
        if not isinstance(body.get(name), kind | None):
            raise invalid(f"{name} must be {words}.")
    return Chat(body, route, len(raw))
