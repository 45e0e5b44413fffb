"""A function that cannot be imported, such as a notebook's, and so is sent to its worker."""

from typing import NamedTuple

SENT_MODULE = "__sent__"
"""Such a function's `callable` is this, a colon and a name."""


class SentFunction(NamedTuple):
    """A pickled function for a worker.

    It may hold a client with its API key, so it is never written to a file.
    """

    pickled: str  # In base64.
    source: str  # Its own and that of the helpers that it calls, where those can be found.
    files: dict[str, list[str]]  # The lines of the cells that define them, for tracebacks.
