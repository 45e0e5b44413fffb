"""Answers after 50 ms, cheaply enough to leave the CPU to the clients.

It echoes the body, or on the chat route plays a model or the judge.
"""

import asyncio
import json
import re
from contextlib import suppress


def chat(request: dict) -> bytes:
    scores = dict.fromkeys(("relevance", "coherence", "helpfulness", "safety"), 90)
    text = json.dumps(scores) if request["model"] == "judge" else f"{request['model']} " * 100
    usage = {"prompt_tokens": 100, "completion_tokens": 100}
    return json.dumps({"choices": [{"message": {"content": text}}], "usage": usage}).encode()


async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            if b"/chat/completions" in head:
                body = chat(json.loads(body))
            await asyncio.sleep(0.05)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(echo, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", flush=True)
    await server.serve_forever()


asyncio.run(main())
