"""Reads the fields of a request, and names the one that cannot be translated."""

from typing import Any

from oloproof.apis.shapes import Data
from oloproof.core.values import brief

Dropped = set[str]
"""Gathers the names of what was left out or changed, because Anthropic would refuse it."""


class Untranslatable(Exception):
    """The request `is_malformed`, or else it asks for something that Anthropic cannot give."""

    def __init__(self, message: str, is_malformed: bool = True) -> None:
        super().__init__(message)
        self.is_malformed = is_malformed


def no_counterpart(what: str) -> Untranslatable:
    message = (
        f"Anthropic's API has no counterpart for {what}. Leave it out, or use another provider."
    )
    return Untranslatable(message, is_malformed=False)


def given(data: Data) -> Data:
    """Without the fields that are null or an empty list, as a reply that is sent back has many."""
    return {name: value for name, value in data.items() if value is not None and value != []}


def items(data: Data, name: str, at: str) -> list[tuple[Data, str]]:
    """Each object of a list, with the path at which its own fields are."""
    found = data.get(name, [])
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        raise Untranslatable(f"{at}{name} must be a list of objects.")
    return [(item, f"{at}{name}[{index}].") for index, item in enumerate(found)]


def an_object(data: Data, name: str, at: str) -> Data:
    if not isinstance(value := data.get(name), dict):
        raise Untranslatable(f"{at}{name} must be an object.")
    return value


def text(data: Data, name: str, at: str) -> str:
    if not isinstance(value := data.get(name), str):
        raise Untranslatable(f"{at}{name} must be text.")
    return value


def function_of(holder: Data, at: str) -> Data:
    kind: Any = holder.get("type") or "function"
    if kind != "function":
        raise no_counterpart(f"{at}type {brief(kind)}")
    return an_object(holder, "function", at)
