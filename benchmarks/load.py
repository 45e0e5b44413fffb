"""Chat requests over kept-alive connections. They cost little, and the same for every target."""

import asyncio
import json
import random
import re
import time
from urllib.parse import urlsplit

KEY = "a-key-for-the-benchmark"


class Load:
    def __init__(self, url: str, model: str) -> None:
        self.address, self.model = urlsplit(url), model
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self.seconds: list[float] = []

    async def at_random(self, rate: float, number: int) -> None:
        """Arrivals do not wait for answers."""
        async with asyncio.TaskGroup() as requests:
            due = time.perf_counter()
            for _ in range(number):
                due += random.expovariate(rate)
                await asyncio.sleep(due - time.perf_counter())
                requests.create_task(self._ask())
        self._hang_up()

    async def flat_out(self, in_flight: int, number: int) -> None:
        async def keep_asking() -> None:
            for _ in left:
                await self._ask()

        left = iter(range(number))
        await asyncio.gather(*(keep_asking() for _ in range(in_flight)))
        self._hang_up()

    async def _ask(self) -> None:
        message = {"role": "user", "content": "A question. " * 40}
        body = json.dumps(
            {"model": self.model, "messages": [message], "user": str(random.random())}
        )
        head = f"Host: localhost\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {len(body)}"
        place = self.address.hostname, self.address.port
        reader, writer = self.idle.pop() if self.idle else await asyncio.open_connection(*place)
        started = time.perf_counter()
        writer.write(f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        reply = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
        self.seconds.append(time.perf_counter() - started)
        if not reply.startswith(b"http/1.1 200"):
            raise SystemExit(f"A request failed: {reply!r}")
        if b"connection: close" in reply:
            writer.close()
        else:
            self.idle.append((reader, writer))

    def _hang_up(self) -> None:
        while self.idle:
            self.idle.pop()[1].close()
