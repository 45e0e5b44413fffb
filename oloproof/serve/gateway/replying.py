"""What every reply of the gateway shares."""

from collections.abc import Mapping
from urllib.parse import quote

import trio
from starlette.types import Message, Receive

from oloproof.core.live import Route


async def cancel_when_the_client_leaves(receive: Receive, answering: trio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    answering.cancel()


def start_of_reply(status: int, headers: Mapping[str, str], route: Route) -> Message:
    named = {**headers, "x-oloproof-model": quote(str(route), "/:@+", errors="replace")}
    if "event-stream" in named["content-type"]:
        named["x-accel-buffering"] = "no"
    raw = [(name.encode(), value.encode()) for name, value in named.items()]
    return {"type": "http.response.start", "status": status, "headers": raw}
