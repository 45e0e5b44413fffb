"""Sends prompts to one model for the length of a build, and reads its replies."""

import re
from collections.abc import Awaitable, Callable

from oloproof.core.records import Failure, Outcome
from oloproof.core.values import as_text
from oloproof.providers.addresses import host_of
from oloproof.providers.endpoint import Endpoint
from oloproof.providers.refusals import broken_reply, error_in_success
from oloproof.providers.replies import without_thinking
from oloproof.providers.retry import Retrier
from oloproof.providers.to_anthropic.fields import Untranslatable
from oloproof.providers.transport import Request, Transport
from oloproof.providers.wire import Completion, Prompt, Sampling

Through = Callable[[Request, Callable[[Request], Awaitable[Outcome]]], Awaitable[Outcome]]
"""Gets each request, with the function that would send it, and may answer in its place."""

_ABOUT_THE_SCHEMA = re.compile(
    r"(?i)response.?format|schema|output_config\.format|structured output"
)
_IN_WORDS = "Reply with JSON alone, which must fit this JSON Schema: {}"


class Asker:
    """Asks one model, with retries."""

    def __init__(
        self,
        endpoint: Endpoint,
        sampling: Sampling,
        transport: Transport,
        retrier: Retrier,
        through: Through | None,
    ) -> None:
        """A key, a proxy or a file of certificates that is wrong is found now, before any call."""
        self._adapter = endpoint.adapter
        self._sampling = sampling
        self._transport = transport
        self._retrier = retrier
        self._through = through
        self._timeout_s = endpoint.options.timeout_s
        self._url, self._key = endpoint.url(), endpoint.key()
        self._headers = endpoint.headers.expanded()
        self._refuses_schemas = False
        transport.route_to(self._url)

    async def ask(self, prompt: Prompt) -> Outcome:
        """Send a prompt and read the reply.

        A server that refuses a schema is told it in words, for the rest of the build.
        """
        if prompt.schema is None:
            return await self._send(prompt)
        if self._adapter.enforces(prompt.schema) and not self._refuses_schemas:
            failure = (outcome := await self._send(prompt)).failure
            is_refused = outcome.value in (400, 404, 422) and failure and not failure.is_outage
            if not (failure and is_refused and _ABOUT_THE_SCHEMA.search(failure.detail)):
                return outcome
        system = "\n\n".join(
            filter(None, (prompt.system, _IN_WORDS.format(as_text(prompt.schema))))
        )
        outcome = await self._send(prompt._replace(system=system, schema=None))
        self._refuses_schemas = self._refuses_schemas or outcome.failure is None
        return outcome

    async def _send(self, prompt: Prompt) -> Outcome:
        try:
            body = self._adapter.body(self._sampling, prompt)
        except Untranslatable as error:
            return Outcome(failure=Failure(f"the request cannot be sent: {error}"))
        headers = self._adapter.headers(self._key, body) | self._headers
        request = Request(
            "POST", self._url, {n: v for n, v in headers.items() if v}, body, self._timeout_s
        )
        return await self._retrier.call(lambda: self._attempt(request))

    async def _attempt(self, request: Request) -> Outcome:
        send, through = self._transport.send, self._through
        outcome = await (through(request, send) if through else send(request))
        if outcome.failure is not None:
            return outcome
        reply, reading = outcome.value, self._adapter.reading()
        if isinstance(reply.data, dict):
            reading.add(reply.data)
        failure = error_in_success("provider", reply.data)
        if failure is None and reading.error:
            failure = broken_reply("provider", reading.error, reading.error_status, reply.data)
        elif failure is None and not reading.complete:
            cause = f"provider sent something other than a chat reply ({host_of(self._url)})"
            failure = Failure(cause, reply.text, "Check `provider` and `base_url`.", down=True)
        is_billed = failure is None or reading.input_tokens is not None
        usage = (reading.usage(self._sampling.model),) if is_billed else ()
        text = without_thinking(reading.text)
        completion = Completion(text, reading.stop, reading.explanation, bool(reading.calls))
        return outcome._replace(value=None if failure else completion, failure=failure, usage=usage)
