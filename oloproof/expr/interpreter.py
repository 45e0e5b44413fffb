"""A syntax tree and data in, a value out.

Null stands for "unknown" in arithmetic, ordering and logic, as in SQL. So neither `x > 1` nor
`not x > 1` is true of a null, and no check passes because something could not be read.
"""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from oloproof.core.values import ABSENT, equal, is_number, lookup
from oloproof.expr.functions import MAX_TEXT, call, member, mismatch
from oloproof.expr.literals import python_literal
from oloproof.expr.nodes import AbsentPath, ExpressionError, Node

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_DATA = ("path", "literal")


class Interpreter:
    """Evaluates a syntax tree on one case's data."""

    def __init__(self, scope: Mapping[str, Any], absent_is_null: bool) -> None:
        self._scope = scope
        self._absent_is_null = absent_is_null

    def value(self, node: Node) -> Any:
        match node.kind:
            case "literal":
                return node.value
            case "path":
                found = self._find(node)
                if found is ABSENT and not self._absent_is_null:
                    raise AbsentPath(node.value)
                return None if found is ABSENT else found
            case "within":
                found = self._find(node)
                return None if found is ABSENT else found
            case "exists":
                return self._find(node.children[0]) is not ABSENT
            case "list":
                return [self.value(child) for child in node.children]
            case "call" if node.parses_case_data:
                text = self.value(node.children[0])
                return call("json", [text]) if (data := python_literal(text)) is ABSENT else data
            case "call":
                return call(node.value, [self.value(child) for child in node.children])
            case "arithmetic":
                return _arithmetic(node.value, *map(self.value, node.children))
            case "compare":
                return self._chain(node)
            case "not":
                truth = self._truth("not", node.children[0])
                return None if truth is None else not truth
            case _:
                return self._connect(node)

    def _find(self, node: Node) -> Any:
        start = self._scope if node.kind == "path" else self.value(node.children[0])
        return lookup(start, node.value)

    def _truth(self, operation: str, node: Node) -> bool | None:
        value = self.value(node)
        if value is None or isinstance(value, bool):
            return value
        raise mismatch(f"`{operation}`", "true or false", value)

    def _connect(self, node: Node) -> bool | None:
        settles, unknown = node.kind == "or", False
        for child in node.children:
            truth = self._truth(node.kind, child)
            if truth is settles:
                return settles
            unknown |= truth is None
        return None if unknown else not settles

    def _chain(self, node: Node) -> bool | None:
        left = self.value(node.children[0])
        for index, comparator in enumerate(node.value):
            operands = node.children[index : index + 2]
            right = self.value(operands[1])
            if left is None and right is None and not any(o.kind in _DATA for o in operands):
                return None  # Two things that could not be worked out are not thereby equal.
            if not (result := _compare(comparator, left, right)):
                return result
            left = right
        return True


def _compare(comparator: str, left: Any, right: Any) -> bool | None:
    if comparator in ("==", "!="):
        return equal(left, right) == (comparator == "==")
    if comparator in ("in", "not in"):
        inside = _inside(left, right)
        return None if inside is None else inside == (comparator == "in")
    if left is None or right is None:
        return None
    if not (isinstance(left, str) and isinstance(right, str)):
        _require_numbers(comparator, left, right)
    return bool(_ORDER[comparator](left, right))


def _inside(item: Any, container: Any) -> bool | None:
    if isinstance(container, list):
        return member(item, container)
    if item is None or container is None:
        return None
    if not isinstance(container, str | dict):
        raise mismatch("`in`", "text, a list or an object on its right", container)
    if not isinstance(item, str):
        raise mismatch("`in`", "text on its left", item)
    return item in container


def _arithmetic(symbol: str, left: Any, right: Any) -> Any:
    if left is None or right is None:
        return None
    if symbol == "+" and isinstance(left, str | list) and type(left) is type(right):
        if len(left) + len(right) > MAX_TEXT:
            raise ExpressionError(f"+ would give over {MAX_TEXT:,} items")
        return operator.add(left, right)
    _require_numbers(symbol, left, right)
    try:
        result = _ARITHMETIC[symbol](left, right)
        if not math.isfinite(result):
            raise OverflowError
    except ZeroDivisionError:
        raise ExpressionError("division by zero. Guard it, as in x / max(n, 1).") from None
    except OverflowError:
        raise ExpressionError(f"{symbol} gave a number that is too large") from None
    return result


def _require_numbers(symbol: str, *values: Any) -> None:
    for value in values:
        if not is_number(value):
            raise mismatch(symbol, "numbers", value)
