"""Chat replies that have come, and wait to be read together."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Backlog:
    """Puts off the reading of replies until the next commit, or until something depends on them.

    A batch takes less than half the CPU of the same replies read one by one, between other work.
    """

    def __init__(self, is_allowed: bool) -> None:
        """Unless it `is_allowed`, each reply is read at once, as a budget needs."""
        self._objections = 0 if is_allowed else 1
        self._readings: deque[Callable[[], None]] = deque()
        self._requests: set[str] = set()

    def add(self, request: str, read: Callable[[], None]) -> None:
        """`request` is the body that the reply answers."""
        if self._objections:
            read()
        else:
            self._readings.append(read)
            self._requests.add(request)

    def before_asking(self, request: str) -> None:
        """A request that is sent again may be a retry, which must know that the first failed."""
        if request in self._requests:
            self.catch_up()

    def catch_up(self) -> None:
        while self._readings:
            self._readings.popleft()()
        self._requests.clear()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """For a call that waits for another's reply."""
        self._objections += 1
        try:
            self.catch_up()
            yield
        finally:
            self._objections -= 1
