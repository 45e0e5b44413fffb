"""Text to a syntax tree, by grammar/expression.lark."""

import math
import re
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from oloproof.core.package import DATA
from oloproof.core.values import MAX_DEPTH
from oloproof.errors import suggest
from oloproof.expr.functions import FUNCTIONS, compile_pattern
from oloproof.expr.nodes import ExpressionError, Node, Path

MAX_LENGTH = 10_000

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}
_MISTAKES = {
    "=": "Write == to compare.",
    "&": "Write `and`.",
    "|": "Write `or`; there are no filters.",
    "!": "Write `not`.",
    '"': "This quote is never closed.",
    "'": "This quote is never closed.",
}


class _Builder(Transformer[Token, Node]):
    def number(self, items: list[Token]) -> Node:
        text = items[0]
        if not math.isfinite(float(text)):
            raise ExpressionError(f"the number {text[:20]} is too large")
        return Node("literal", int(text.lstrip("0") or 0) if text.isdigit() else float(text))

    def string(self, items: list[Token]) -> Node:
        # An unknown escape keeps its backslash, so that "\d+" is the pattern it looks like.
        text = re.sub(r"(?s)\\(.)", lambda m: _ESCAPES.get(m[1], m[0]), items[0][1:-1])
        return Node("literal", text)

    def true(self, items: object) -> Node:
        return Node("literal", True)

    def false(self, items: object) -> Node:
        return Node("literal", False)

    def null(self, items: object) -> Node:
        return Node("literal", None)

    def field(self, items: list[Token]) -> Node:
        return Node("literal", items[0][1:])

    def index(self, items: list[Token]) -> Node:
        return Node("literal", str(items[0]))

    def steps(self, items: list[Node]) -> Path:
        return tuple(item.value for item in items)

    def arguments(self, items: list[Node]) -> tuple[Node, ...]:
        return tuple(items)

    def path(self, items: list[Any]) -> Node:
        return Node("path", (str(items[0]), *items[1]))

    def call(self, items: list[Any]) -> Node:
        name, arguments, steps = str(items[0]), items[1] or (), items[2]
        _check_call(name, arguments)
        node = Node("exists" if name == "exists" else "call", name, arguments)
        return Node("within", steps, (node,)) if steps else node

    def comparator(self, items: list[Token]) -> str:
        return " ".join(items)

    add = multiply = comparator

    def comparison(self, items: list[Any]) -> Node:
        return Node("compare", tuple(items[1::2]), tuple(items[::2]))

    def arithmetic(self, items: list[Any]) -> Node:
        return Node("arithmetic", items[1], (items[0], items[2]))

    def minus(self, items: list[Node]) -> Node:
        return Node("arithmetic", "-", (Node("literal", 0), items[0]))

    def negate(self, items: list[Node]) -> Node:
        return Node("not", None, tuple(items))

    def conjunction(self, items: list[Node]) -> Node:
        return Node("and", None, tuple(items))

    def disjunction(self, items: list[Node]) -> Node:
        return Node("or", None, tuple(items))

    def list(self, items: Any) -> Node:
        return Node("list", None, items[0] or ())


def _check_call(name: str, arguments: tuple[Node, ...]) -> None:
    if name == "exists":
        if len(arguments) != 1 or arguments[0].kind not in ("path", "within"):
            raise ExpressionError("exists takes one path, as in exists(output.label)")
        return
    if name not in FUNCTIONS:
        raise ExpressionError(f"unknown function '{name}'. {suggest(name, [*FUNCTIONS, 'exists'])}")
    function = FUNCTIONS[name]
    if not function.takes(len(arguments)):
        raise ExpressionError(f"{name} is called as {name}({', '.join(function.parameters)})")
    for parameter, argument in zip(function.parameters, arguments, strict=False):
        if parameter == "pattern" and argument.kind == "literal":
            compile_pattern(str(argument.value))


@cache
def _parser() -> Lark:
    # Lark's own cache is a pickle in the temp folder, so the tables are built each time.
    grammar = (DATA / "grammar" / "expression.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", transformer=_Builder())


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(
            f"the expression is over {MAX_LENGTH:,} characters. Use a `python` evaluator."
        )
    try:
        tree: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise ExpressionError(_describe(text, error)) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children]
    if level:
        raise ExpressionError(f"the expression nests over {MAX_DEPTH} deep. Simplify it.")
    assert isinstance(tree, Node)
    return tree


def _describe(text: str, error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return "the expression ends too early. Look for an open bracket or a last operator."
    rest = text[error.pos_in_stream or 0 :]
    return f"unexpected {rest[:20]!r} at column {error.column}. {_MISTAKES.get(rest[:1], '')}"
