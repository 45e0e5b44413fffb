"""One expression: what it reads, and what it gives."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from oloproof.core.calls import OBSERVED_NAMES
from oloproof.core.posix import OutOfTime, within_cpu_time
from oloproof.core.records import Case, Parts
from oloproof.core.values import ABSENT, brief, lookup
from oloproof.errors import suggest
from oloproof.expr.functions import mismatch
from oloproof.expr.interpreter import Interpreter
from oloproof.expr.literals import python_literal
from oloproof.expr.nodes import ExpressionError, Node, Path

ROOTS = ("input", "output", "expected", "metadata", "artifacts", "id")
VERDICTS = "verdicts"
CPU_SECONDS = 2
_MOST_VALUES_SHOWN = 5


class Expression:
    """An expression, which is parsed when it is first used."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def tree(self) -> Node:
        from oloproof.expr.parser import parse

        return parse(self.text)

    @cached_property
    def paths(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(n.value for n in self.tree.walk() if n.kind == "path"))

    @cached_property
    def parsed_paths(self) -> list[Path]:
        """The parts of the case that it gives to `json`."""
        nodes = self.tree.walk() if "json" in self.text else ()
        return [node.children[0].value for node in nodes if node.parses_case_data]

    @cached_property
    def _needed_expectations(self) -> list[Path]:
        tested = [n.children[0].value for n in self.tree.walk() if n.kind == "exists"]
        return [
            path
            for path in self.paths
            if path[0] == "expected" and not any(path[: len(t)] == t for t in tested)
        ]

    def lacks_expectation(self, scope: Mapping[str, Any]) -> bool:
        """Whether it reads a part of `expected` that is absent, and that `exists` never tests.

        This looks at the text, not at one evaluation: if short-circuits decided it, which cases
        are excluded would depend on the output, and wrong answers could drop out.
        """
        return any(lookup(scope, path) is ABSENT for path in self._needed_expectations)

    def check(self, roots: Collection[str], refusal: str = "") -> None:
        """Raise unless it parses and reads only `roots`."""
        for root, *_ in self.paths:
            if root in (*ROOTS, VERDICTS, *OBSERVED_NAMES) and root not in roots:
                raise ExpressionError(f"`{root}` cannot be read here. {refusal}")
            if root not in roots:
                hint = suggest(root, [*roots, "true", "false", "null"])
                raise ExpressionError(f"unknown name '{root}' (text needs quotes). {hint}")

    def evaluate(self, scope: Mapping[str, Any]) -> Any:
        return Interpreter(scope, absent_is_null=False).value(self.tree)

    def why_not(self, scope: Mapping[str, Any]) -> str:
        """Says that a check did not hold, with the values that its failing part read."""
        value, node = Interpreter(scope, absent_is_null=False).value, self.tree
        while node.kind == "and":
            node = next(child for child in node.children if value(child) is not True)
        paths = dict.fromkeys(each.value for each in node.walk() if each.kind == "path")
        read = [_path_and_value(path, scope) for path in paths][:_MOST_VALUES_SHOWN]
        is_computed = any(child.kind not in ("path", "literal") for child in node.children)
        if node.kind == "compare" and len(node.children) == 2 and is_computed:
            left, right = (brief(value(child)) for child in node.children)
            read.append(f"so it compared {left} {node.value[0]} {right}")
        because = f": {', '.join(read)}" if read else ""
        return f"{' '.join(self.text.split())} does not hold{because}"

    def selects(self, scope: Mapping[str, Any]) -> bool:
        """Its meaning as a `where`, in which an absent path is null."""
        interpreter = Interpreter(scope, absent_is_null=True)
        try:
            value = within_cpu_time(CPU_SECONDS, interpreter.value, self.tree)
        except OutOfTime:
            raise ExpressionError(f"it ran for over {CPU_SECONDS} s. Simplify it.") from None
        if value is not None and not isinstance(value, bool):
            raise mismatch("a `where`", "true or false", value)
        return bool(value)

    def check_as_where(self) -> None:
        self.check(
            ("input", "expected", "metadata", "id"),
            "A `where` chooses cases before they run, or those that crash would drop out.",
        )


def _path_and_value(path: Path, scope: Mapping[str, Any]) -> str:
    found = lookup(scope, path)
    return f"{'.'.join(path)} is {'absent' if found is ABSENT else brief(found)}"


def literal_part(expressions: Sequence[Expression], case: Case) -> Parts:
    """A key part for a case in which `json` reads a Python literal, which once gave null."""
    paths = (path for expression in expressions for path in expression.parsed_paths)
    is_read = any(python_literal(lookup(case.scope(), path)) is not ABSENT for path in paths)
    return {"the reading of a Python list": "1"} if is_read else {}
