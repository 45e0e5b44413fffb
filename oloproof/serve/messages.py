"""Reading requests and writing replies, in the API's one shape of error."""

from collections.abc import Mapping
from typing import Any

import trio
from starlette.requests import Request
from starlette.responses import Response

from oloproof.core.canonical import compact
from oloproof.core.values import MAX_DEPTH, parse_json

SMALL_BODY = 8 * 1024
_UPLOAD_SECONDS = 120


class Refusal(Exception):
    """An error that the API returns.

    `code` is for programs. `message` names the field, and says what to do.
    """

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    def document(self) -> dict[str, Any]:
        return {"error": {"code": self.code, "message": str(self)}}


def invalid(message: str) -> Refusal:
    return Refusal(400, "invalid_request", message)


def as_json(data: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(compact(data), status, headers, "application/json")


async def read_body(request: Request, limit: int) -> bytes:
    """One that says it is too long is refused unread, and any other as soon as it proves to be."""
    size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
    too_large = Refusal(413, "body_too_large", f"The body is over {size}. Send less.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    with trio.move_on_after(_UPLOAD_SECONDS):
        async for piece in request.stream():
            body += piece
            if len(body) > limit:
                raise too_large
        return bytes(body)
    raise Refusal(408, "timeout", f"The body took over {_UPLOAD_SECONDS} s to arrive.")


async def read_object(request: Request) -> dict[str, Any]:
    return parse_object(await read_body(request, SMALL_BODY))


def parse_object(body: bytes) -> dict[str, Any]:
    try:
        data = parse_json(body.decode("utf-8-sig"))
    except UnicodeError:
        data = None
    if not isinstance(data, dict):
        raise invalid(f"The body must be a JSON object in UTF-8, at most {MAX_DEPTH} deep.")
    return data
