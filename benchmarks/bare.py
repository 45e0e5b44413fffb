"""The same calls from a bare script, which stores nothing and decides nothing."""

import asyncio
import json
import sys

with open("cases.jsonl") as file:
    rows = [*map(json.loads, file)]


async def over_http(url: str, concurrency: int) -> int:
    """Each task has one httpx client. They share a TLS context, which is slow to make."""
    import ssl

    import httpx

    waiting, tls = iter(rows), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    async def work() -> int:
        passes = 0
        async with httpx.AsyncClient(verify=tls, trust_env=False) as client:
            for row in waiting:
                passes += (await client.post(url, json=row["input"])).json() == row["expected"]
        return passes

    return sum(await asyncio.gather(*(work() for _ in range(concurrency))))


def on_a_mock_transport() -> int:
    import chatbot
    import httpx2

    reply = {"choices": [{"message": {"content": "model " * 100}}]}
    reply["usage"] = {"prompt_tokens": 100, "completion_tokens": 100}
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=reply))
    client = chatbot.connect(http_client=httpx2.Client(transport=transport))
    return sum(chatbot.ask(client, row["input"]) == row["expected"] for row in rows)


system, concurrency = sys.argv[1], int(sys.argv[2])
passes = (
    on_a_mock_transport() if system == "chatbot" else asyncio.run(over_http(system, concurrency))
)
assert passes == len(rows)
