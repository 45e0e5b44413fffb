"""Posting an experiment's alerts. A webhook's address is itself a credential."""

from urllib.parse import urlsplit

from oloproof.config.workspace import Workspace

_SECONDS = 10


async def post(variable: str, workspace: Workspace, body: object) -> str:
    """Post the alerts, and say in words what happened.

    It never raises, since they are stored already.
    """
    from oloproof.providers.retry import Pacer, Retrier
    from oloproof.providers.transport import Request, open_transport

    url = workspace.environ.get(variable, "").strip()
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https"):
        return f"not posted, since {variable} holds no http or https address"

    async with open_transport("the webhook", workspace.environ) as transport:
        request = Request("POST", url, {}, body, _SECONDS)
        failure = (await Retrier(Pacer(1)).call(lambda: transport.send(request))).failure
    # `group` leaves out what the server said, which may quote the address.
    return "posted" if failure is None else f"not posted: {failure.group or failure.cause}"
