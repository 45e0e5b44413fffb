"""Room for work that is done behind the users' backs."""

_MOST_REQUESTS = 1000
_MOST_BYTES = 64_000_000


class Backlog:
    """A limit on the requests that wait for a shadow or the judge.

    Room is taken before an answer is known, so what is dropped is no worse than what is kept.
    """

    def __init__(self) -> None:
        self.requests = self._bytes = 0

    def take(self, size: int) -> bool:
        if self.requests >= _MOST_REQUESTS or self._bytes + size > _MOST_BYTES:
            return False
        self.requests += 1
        self._bytes += size
        return True

    def give_back(self, size: int) -> None:
        self.requests -= 1
        self._bytes -= size
