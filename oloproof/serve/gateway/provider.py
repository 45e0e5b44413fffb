"""One service behind the gateway, and what the gateway has learnt that its models refuse."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from oloproof.apis.shapes import Data
from oloproof.providers.endpoint import Endpoint
from oloproof.providers.openai import NEW_CAP, OLD_CAP, OpenAI
from oloproof.providers.to_anthropic.fields import Dropped, Untranslatable
from oloproof.providers.to_anthropic.request import to_anthropic
from oloproof.providers.transport import Broken, Exchange, Request, Transport
from oloproof.serve.messages import Refusal

_PASSED_ON = ("retry-after", "x-should-retry", "x-ratelimit-", "x-request-id", "openai-processing")
_ANTHROPICS_LIMIT = re.compile(r"anthropic-ratelimit-(requests|tokens)-(limit|remaining)")
_OVER_THE_CAP = re.compile(r"max_tokens: \d+ > (\d+)")
_REFUSABLE = ("temperature", "top_p", "effort")
_MOST_MODELS = 1000


class Provider:
    """Sends requests to one provider."""

    def __init__(
        self, name: str, endpoint: Endpoint, transport: Transport, say: Callable[[str], None]
    ) -> None:
        self.translated = endpoint.options.provider == "anthropic"
        self.timeout_s: float = endpoint.options.timeout_s
        self.gives_usage = not self.translated  # In a stream, when `stream_options` asks for it.
        self._name = name
        self._endpoint = endpoint
        self._transport = transport
        self._say = say
        self._url, self._key = endpoint.url(), endpoint.key()
        self._headers = endpoint.headers.expanded()
        self._learnt: dict[str, Data] = {}  # By model: the fields that it refuses, and its cap.
        self._noted: Dropped = set()
        transport.route_to(self._url)

    def chat_body(self, asked: Data, model: str, dropped: Dropped) -> Data:
        """The request as this service takes it."""
        learnt, adapter = self._learnt.get(model, {}), self._endpoint.adapter
        if isinstance(adapter, OpenAI):
            body = asked | {"model": model}
            if adapter.token_cap == OLD_CAP and body.get(NEW_CAP) and NEW_CAP not in learnt:
                body[OLD_CAP] = body.pop(NEW_CAP)
            return body
        try:
            body = to_anthropic(asked, model, dropped)
        except Untranslatable as error:
            code = "invalid_request" if error.is_malformed else "untranslatable"
            raise Refusal(400, code, str(error)) from None
        _without_refused(body, learnt, dropped)
        if new := dropped - self._noted:
            self._noted |= new
            names = ", ".join(sorted(new))
            self._say(
                f"Note: left out or changed for {self._name}, which would refuse it: {names}."
            )
        return body

    def learn(self, body: Data, complaint: str) -> bool:
        """From a 400, what to leave out next time. False if it is about nothing that can be."""
        found: Data = {}
        if self.translated:
            sent = body.keys() | body.get("output_config", {}).keys()
            found = {name: None for name in _REFUSABLE if name in sent and name in complaint}
            if cap := _OVER_THE_CAP.search(complaint):
                found[OLD_CAP] = int(cap[1])
        elif NEW_CAP in complaint and NEW_CAP not in body:
            found[NEW_CAP] = None
        if found and (body["model"] in self._learnt or len(self._learnt) < _MOST_MODELS):
            self._learnt.setdefault(body["model"], {}).update(found)
        return bool(found)

    def exchange(self, method: str, body: Any, route: str = "") -> Exchange:
        """By default, with the service's chat route."""
        own = self._endpoint.adapter.headers(self._key, body if isinstance(body, dict) else {})
        url = self._endpoint.url(route) if route else self._url
        return self._transport.exchange(
            Request(method, url, own | self._headers, body, self.timeout_s)
        )


def unreachable(error: Broken) -> Refusal:
    failure = error.failure
    status, code = (504, "provider_timeout") if failure.timed_out else (502, "provider_error")
    return Refusal(
        status, code, f"The {failure.cause.removeprefix('the ')}. {failure.hint}".strip()
    )


def passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that clients read. Anthropic's are also given by OpenAI's names."""
    found = {}
    for name, value in ((name, value) for name, value in headers.items() if value.isascii()):
        if name.startswith((*_PASSED_ON, "anthropic-ratelimit-")):
            found[name] = value
        if limit := _ANTHROPICS_LIMIT.fullmatch(name):
            found[f"x-ratelimit-{limit[2]}-{limit[1]}"] = value
        elif name == "request-id":
            found.setdefault("x-request-id", value)
    return found


def _without_refused(body: Data, learnt: Data, dropped: Dropped) -> None:
    output = body.get("output_config", {})
    for name in learnt.keys() & _REFUSABLE:
        if (output if name == "effort" else body).pop(name, None) is not None:
            dropped.add("reasoning_effort" if name == "effort" else name)
    if not output:
        body.pop("output_config", None)
    if isinstance(body[OLD_CAP], int) and body[OLD_CAP] > learnt.get(OLD_CAP, body[OLD_CAP]):
        body[OLD_CAP] = learnt[OLD_CAP]
        dropped.add("max_tokens above the model's limit")
