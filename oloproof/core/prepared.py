"""What a prepare step gives to the steps that run after it."""

from typing import NamedTuple

NAMESPACE_PREFIX = "OLOPROOF_PREPARE_"


class Prepared(NamedTuple):
    """What a prepare step made, and its identity.

    All of it is stored with the step's result, so it is known while the outputs are absent.
    """

    target: str  # As in prepare:index.
    outputs: tuple[str, ...]
    variable: str | None = None  # For an external step, where its identity is to be found.
    identity: str | None = None  # None until the step has a fresh result.
    virtualenv: str | None = None  # The output that is one, if any.
    python: str | None = None  # That virtualenv's version of Python.
    namespaced: bool = False  # The external step read its variable.
    is_own: bool = False  # This is the view that the step has of itself.
