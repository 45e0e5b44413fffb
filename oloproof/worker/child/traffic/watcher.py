"""Patches each HTTP library as it is imported, and notes the other hosts that user code reaches."""

from __future__ import annotations

import importlib
import re
import sys
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any

from oloproof.sdk import CurrentCase
from oloproof.worker.child.read_log import ReadLog
from oloproof.worker.child.traffic.context import IN_A_CALL

if TYPE_CHECKING:
    from oloproof.worker.child.traffic.line import Line, Send

# Signs in the user's source that an answer may depend on how long its calls take.
_RACE = re.compile(
    rb"FIRST_COMPLETED|as_completed|add_done_callback|\.(done|cancel)\(\)|\b(Timer|Queue|Event)\("
)
_TIMEOUT = re.compile(
    rb"[tT]imeout|wait_for|move_on_after|fail_after|\.(join|wait|result)\([\dA-Z.]"
)
_POLL = re.compile(rb"\.(done|is_alive|ready)\(\)")
_CLOCK = re.compile(rb"\b(monotonic|time|perf_counter)\(\)")
_COMPARED_TIME = re.compile(
    rb"(\b(monotonic|time|perf_counter)\(\)( - [\w.]+\)?)?|elapsed\w*|remaining\w*) [<>]"
    rb"|[<>]=? [\w.]*\b(monotonic|time|perf_counter)\(\)"
)

# A case that drops a call, after hearing from no model for so many seconds, is taken to have a time
# limit. The shorter one applies if a module both polls and reads the clock.
_LONGEST_SILENCE, _LONGEST_POLLED_SILENCE = 5, 1

# The module of this package that patches each library.
PATCHES = {
    "httpx": "for_httpx",
    "httpx2": "for_httpx",
    "urllib3": "for_urllib3",
    "urllib.request": "for_urllib",
    "aiohttp": "for_aiohttp",
    "litellm.rust_bridge.runtime": "for_litellm",
    "concurrent.futures.thread": "for_threads",
}


class TrafficWatcher:
    """Observes the HTTP requests of user code."""

    def __init__(self, log: ReadLog, send: Send, rulings_fd: int, also: list[str]) -> None:
        """`send` writes to the parent, which answers on `rulings_fd`. `also` is `replay_also`."""
        self.log = log
        self.also = also
        self.at_import = True
        self.has_races = self.has_timeouts = False
        self.longest_silence = _LONGEST_SILENCE
        self.line: Line | None = None  # Made when the first HTTP library is imported.
        self._send = send
        self._rulings_fd = rulings_fd
        self._named_ports: set[Any] = set()

    def install(self) -> None:
        for name in PATCHES.keys() & sys.modules.keys():
            self.patch(name, sys.modules[name])

    def patch(self, name: str, module: ModuleType) -> None:
        with self.log.quiet():
            patches = importlib.import_module(f"{__package__}.{PATCHES[name]}")
            if self.line is None and PATCHES[name] != "for_threads":
                from oloproof.worker.child.traffic.deadlines import watch_threads
                from oloproof.worker.child.traffic.line import Line

                self.line = Line(self._send, self._rulings_fd)
                watch_threads()
            patches.install(module, self)

    def note_source(self, source: bytes) -> None:
        """Hears of each of the user's modules as it is compiled."""
        self.has_races = self.has_races or bool(_RACE.search(source))
        self.has_timeouts = self.has_timeouts or bool(_TIMEOUT.search(source))
        if _CLOCK.search(source):
            self.has_races = self.has_races or bool(_COMPARED_TIME.search(source))
            if _POLL.search(source):
                self.longest_silence = _LONGEST_POLLED_SILENCE

    def end_case(self, case: CurrentCase) -> None:
        """Report the calls that the case left open or gave up on, before its own reply."""
        for exchange in [*case._open_calls]:
            exchange.end_with_case()
        for job in [*case._late_jobs]:
            for exchange, cause in [*job.late.items()]:
                exchange.report_late(cause)

    def shares_a_worker(self, case: CurrentCase) -> bool:
        """Whether a task that made its calls outlives it, and so may have served other cases."""
        asyncio = sys.modules["asyncio"]
        own = asyncio._get_running_loop() and asyncio.current_task()
        return any(
            not (task is own or task.done() or getattr(task, "cancelling", bool)())
            for task in [*case._calling_tasks]
        )

    def note_host(self, host: str, port: Any) -> None:
        self._named_ports.add(port)
        self.log.add("host", host if port in (None, 0, 80, 443) else f"{host}:{port}")

    def resolved(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        """Hears of each look-up of a host's name."""
        host, port = arguments[:2]
        host = host.decode(errors="replace") if isinstance(host, bytes) else host
        if host and port and not IN_A_CALL.get():
            self.note_host(host, port)

    def connected(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        """Hears of each connection. One that follows a look-up is already known by its name."""
        address = arguments[1]
        is_new = isinstance(address, tuple) and address[1] not in self._named_ports
        if is_new and not IN_A_CALL.get():
            self.note_host(str(address[0]), address[1])
