"""An embedding model, as a block of the config declares it. It is called in OpenAI's form."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from oloproof.apis.shapes import tokens
from oloproof.config.document import Section
from oloproof.config.settings import ModelSettings
from oloproof.config.workspace import Workspace
from oloproof.core.records import Failure, Outcome, Usage
from oloproof.core.values import is_number, lookup
from oloproof.providers.addresses import host_of
from oloproof.providers.asking import Through
from oloproof.providers.endpoint import Endpoint
from oloproof.providers.refusals import error_in_success
from oloproof.providers.retry import Retrier
from oloproof.providers.transport import Request, open_transport
from oloproof.providers.wire import with_params

Embed = Callable[[str], Awaitable[Outcome]]
"""The outcome's value is the text's vector."""


@asynccontextmanager
async def open_embedder(
    section: Section, workspace: Workspace, retrier: Retrier, through: Through
) -> AsyncIterator[Embed]:
    """Each text gets a request of its own, so that one which stays the same can be replayed."""
    endpoint, options = Endpoint(section, workspace), ModelSettings(section)
    url = endpoint.url("embeddings")
    headers = endpoint.adapter.headers(endpoint.key(), {}) | endpoint.headers.expanded()
    headers = {name: value for name, value in headers.items() if value}

    async def attempt(text: str) -> Outcome:
        body = with_params({"model": options.model, "input": [text]}, options.params or {})
        request = Request("POST", url, headers, body, options.timeout_s)
        outcome = await through(request, transport.send)
        return outcome if outcome.failure else _vector_in(outcome, options.model, url)

    async with open_transport("provider", workspace.environ) as transport:
        transport.route_to(url)
        yield lambda text: retrier.call(lambda: attempt(text))


def _vector_in(outcome: Outcome, model: str, url: str) -> Outcome:
    reply = outcome.value
    vector = lookup(reply.data, ("data", "0", "embedding"))
    failure = error_in_success("provider", reply.data)
    if failure is None and not (isinstance(vector, list) and all(map(is_number, vector))):
        cause = f"provider sent something other than an embedding ({host_of(url)})"
        failure = Failure(cause, reply.text[:2000], "Check `model` and `base_url`.", down=True)
    if failure is not None:
        return outcome._replace(value=None, failure=failure)
    used = tokens(lookup(reply.data, ["usage"]), "prompt_tokens")
    return outcome._replace(value=vector, usage=(Usage(model, used, None if used is None else 0),))
