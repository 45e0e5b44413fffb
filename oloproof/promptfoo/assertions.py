"""Each of promptfoo's assertions as an item of an `assert` list."""

import csv
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from oloproof.config.schemas import schema
from oloproof.config.validation import mistakes
from oloproof.core.values import is_number
from oloproof.promptfoo.graders import Graders
from oloproof.promptfoo.nodes import (
    FILE,
    Node,
    Omissions,
    Unsupported,
    files_beyond,
    is_script,
    js_text,
)
from oloproof.promptfoo.providers import NODE_HELPER, PYTHON_HELPER
from oloproof.promptfoo.schemas import schema_item
from oloproof.promptfoo.templates import rendered
from oloproof.promptfoo.transforms import as_expression, as_python_pattern

_ON_TEXT = re.compile(r"i?contains(-any|-all)?|equals|starts-with|regex|is-json|contains-json")
_LIMITS = {"latency": "latency_ms", "cost": "usage.cost_usd"}
_RUBRICS = {
    "llm-rubric": "{}",
    "model-graded-closedqa": "{}",
    "factuality": "The output does not disagree with this expert answer. It may say more or less "
    "than the expert, and may differ in ways that change no fact. The expert answer: {}",
}
_RUBRICS["model-graded-factuality"] = _RUBRICS["factuality"]
_KEYS = (
    "type",
    "value",
    "threshold",
    "weight",
    "metric",
    "transform",
    "provider",
    "config",
    "assert",
)
_UNAVAILABLE = re.compile(
    r"""context\W{1,6}(?:get\(['"])?(provider|providerResponse|logProbs|trace|metadata)\b"""
)

Item = dict[str, Any]


class Outputs(NamedTuple):
    """What the providers' outputs are like when promptfoo gives them to an assertion."""

    transforms: tuple[str, ...] = ()
    may_be_data: bool = False
    is_parsed: bool = False  # A reply that follows a JSON Schema.
    has_tools: bool = False


class Test(NamedTuple):
    """The parts of a promptfoo test that its assertions use."""

    variables: Mapping[str, Any]
    options: Mapping[str, Node]
    is_weighed: bool = False  # A threshold on the test, or on a set, counts each item's score.


def todo(reason: str) -> Item:
    return {"type": "todo", "reason": reason}


class Converter:
    """Converts promptfoo's assertions."""

    def __init__(self, outputs: Outputs, folder: Path, omissions: Omissions) -> None:
        self._outputs = outputs
        self._folder = folder
        self._omissions = omissions
        self.graders = Graders(omissions)

    def items(self, nodes: Sequence[Node], test: Test, threshold: Node | None = None) -> list[Item]:
        """With a `threshold`, they are weighed together in one group."""
        test = test._replace(is_weighed=test.is_weighed or threshold is not None)
        found = [item for node in nodes for item in self._items(node, test)]
        if threshold is None or not found:
            return found
        if is_number(threshold.value):
            return [{"type": "group", "threshold": threshold.value, "assert": found}]
        self._omissions.add(threshold, "this threshold is not a number, so its case cannot pass")
        return [*found, todo("its threshold")]

    def _items(self, node: Node, test: Test) -> list[Item]:
        """An assertion that is left out becomes a `todo`, so that its case cannot pass."""
        kind = str(node["type"].value or "assertion")
        if kind == "todo":
            return [todo("tests that could not be read")]
        with self._omissions.trying(node, f"this {kind} is left out, so its case cannot pass"):
            if node.names_file or isinstance(node.value, list):
                return self.items(node.loaded().each(), test)
            item = self._item(node, kind, test)
            if node["weight"]:
                item["weight"] = node["weight"].value
            if metric := node["metric"].value:
                name = re.sub(r"[^\w .:+@-]+", " ", rendered(str(metric), test.variables))
                item["criterion"] = name.strip(" .:@-")
            root = schema("dataset")
            for mistake in mistakes(item, root | {"$ref": "#/definitions/item"}):
                raise Unsupported(mistake.message)
            return [item]
        return [todo(f"the {kind} on line {node.line} of {node.file.name}")]

    def _item(self, node: Node, written: str, test: Test) -> Item:
        kind, negation = (
            written.removeprefix("not-"),
            {"not": True} if written.startswith("not-") else {},
        )
        if kind == "assert-set":
            test = test._replace(is_weighed=test.is_weighed or bool(node["threshold"]))
            inner = self.items(node["assert"].each(), test)
            limit = {"threshold": node["threshold"].value} if node["threshold"] else {}
            return {"type": "group", **limit, "assert": inner}
        if kind in _LIMITS:
            return self._limit(node, kind) | negation
        if not (_ON_TEXT.fullmatch(kind) or kind in ("python", "javascript", "similar", *_RUBRICS)):
            raise Unsupported("oloproof has no check of that kind")
        for key in node.keys():  # noqa: SIM118
            if key not in (*_KEYS, "description"):
                raise Unsupported(f"its `{key}` is not imported")
        own = (test.options.get("transform"), node["transform"])
        transforms = [*self._outputs.transforms, *(str(each.value) for each in own if each)]
        if kind in ("python", "javascript"):
            return self._script(node, kind, bool(negation), transforms, test)
        value = _value(node["value"], test.variables)
        expression = as_expression(transforms, self._outputs.is_parsed)
        if _ON_TEXT.fullmatch(kind):
            item = _on_text(kind, value)
            if expression is None or self._outputs.has_tools:
                if "json" in kind and (value or kind == "contains-json"):
                    raise Unsupported("it checks JSON after a transform or a tool call")
                given = {
                    "assertion": kind,
                    "value": _items_of(value) if kind[-4:] in ("-any", "-all") else value,
                }
                return self._on_node(
                    node, f"{written} {js_text(value or '')}", given | negation, transforms
                )
            if item["type"] == "exact_match" and not isinstance(item["value"], str):
                expression = f"json({expression})"
            elif item["type"] != "json_schema" and (transforms or self._outputs.may_be_data):
                expression = f"text({expression})"
        elif expression is None or (transforms and self._outputs.has_tools):
            raise Unsupported("a model would judge what a JavaScript transform gives")
        else:
            item = self._graded(node, kind, value, test)
        return item | ({} if expression == "output" else {"output": expression}) | negation

    def _limit(self, node: Node, kind: str) -> Item:
        if not is_number(limit := node["threshold"].value):
            raise Unsupported("it has no threshold")
        if kind == "cost":
            self.graders.need_prices(node)
        return {
            "type": "expression",
            "check": f"{_LIMITS[kind]} <= {limit:.12f}".rstrip("0").rstrip("."),
        }

    def _graded(self, node: Node, kind: str, value: Any, test: Test) -> Item:
        threshold = node["threshold"].value
        if not value or (isinstance(value, dict) and kind == "similar"):
            raise Unsupported("it has no value")
        if kind == "similar":
            self.graders.choose(
                "embeddings", node, node["provider"] or test.options.get("provider")
            )
            return {"type": "similar", "value": value} | (
                {} if threshold is None else {"threshold": threshold}
            )
        if test.options.get("rubricPrompt") or (test.options.get("factuality") and "fact" in kind):
            raise Unsupported("its judge has a prompt or scores of its own")
        self.graders.choose("judge", node, node["provider"] or test.options.get("provider"))
        show = ["output"] if kind == "llm-rubric" else ["input", "output"]
        item: Item = {
            "type": "rubric_judge",
            "rubric_text": _RUBRICS[kind].format(js_text(value).strip()),
        }
        item["show"] = [*show, "tool_calls"] if self._outputs.has_tools else show
        if test.is_weighed and kind == "llm-rubric":
            threshold = threshold or 0.5
        return item | ({"range": [0, 1], "threshold": threshold} if threshold else {})

    def _script(
        self, node: Node, kind: str, negated: bool, transforms: list[str], test: Test
    ) -> Item:
        if not isinstance(code := node["value"].value, str):
            raise Unsupported("its value is not code")
        if node["value"].names_file:
            given = self._script_file(node["value"])
        elif unknown := _UNAVAILABLE.search(code):
            raise Unsupported(f"it reads `context.{unknown[1]}`")
        else:
            given = {"code": rendered(code, test.variables)}
        given |= {key: node[key].value for key in ("threshold", "config") if node[key]}
        given |= {"not": True} if negated else {}
        title = f"{'not-' if negated else ''}{kind} {given.get('code') or code}"
        if kind == "javascript":
            return self._on_node(node, title, given, transforms)
        expression = as_expression(transforms, self._outputs.is_parsed)
        if expression is None or (transforms and self._outputs.has_tools):
            raise Unsupported("it is Python, after a JavaScript transform")
        item = {
            "type": "python",
            "description": _title(title),
            "callable": f"{PYTHON_HELPER}:check",
        }
        output = {} if expression == "output" else {"output": expression}
        return item | output | {"config": given | self._shape(parses=not transforms)}

    def _on_node(self, node: Node, title: str, given: Item, transforms: list[str]) -> Item:
        if any(code.startswith(FILE) and ".py" in code for code in transforms):
            raise Unsupported("its transform is in Python")
        steps = [
            self._script_file(node.holding(c)) if c.startswith(FILE) else c for c in transforms
        ]
        given = {key: value for key, value in given.items() if value is not None}
        given |= ({"transforms": steps} if steps else {}) | self._shape(parses=True)
        item: Item = {
            "type": "command",
            "description": _title(title),
            "command": ["node", NODE_HELPER],
        }
        # Code that can load other files is left to depend on the whole repository.
        if not re.search(r"'file':|\b(require|import|process)\b", repr(given)):
            item["inputs"] = [NODE_HELPER]
        elif beyond := files_beyond(node.home, self._folder):
            item["inputs"] = [NODE_HELPER, *beyond]
        if variables := re.findall(r"""\benv(?:\.|\[\\?['"])(\w+)""", repr(given)):
            item["env"] = sorted(set(variables))
        return item | {"config": given}

    def _shape(self, parses: bool) -> Item:
        found = {"parsed": self._outputs.is_parsed and parses, "tools": self._outputs.has_tools}
        return {key: True for key, is_set in found.items() if is_set}

    def _script_file(self, node: Node) -> Item:
        name, _, function = node.value.removeprefix(FILE).partition(":")
        if Path(name).suffix not in (".py", ".js", ".mjs", ".cjs"):
            raise Unsupported("its file is not Python or plain JavaScript")
        path = os.path.relpath(node.holding(name).paths()[0], self._folder)
        return {"file": path} | ({"function": function} if function else {})


def _value(node: Node, variables: Mapping[str, Any]) -> Any:
    if node.names_file:
        if is_script(node.value):
            raise Unsupported("its value comes from a script")
        value = node.holding(rendered(node.value, variables)).loaded().value
        return value.strip() if isinstance(value, str) else value
    if isinstance(node.value, list):
        return [
            _value(each, variables) if isinstance(each.value, str) else each.value
            for each in node.each()
        ]
    return rendered(node.value, variables) if isinstance(node.value, str) else node.value


def _on_text(kind: str, value: Any) -> Item:
    if "json" in kind:
        return schema_item(value) | ({"embedded": True} if kind == "contains-json" else {})
    if kind == "equals":
        wanted = value if isinstance(value, dict | list) else js_text(value)
        return {"type": "exact_match", "value": wanted, "strip": False}
    is_list = kind.endswith(("-any", "-all"))
    if (
        value in (None, "", [])
        or isinstance(value, dict)
        or (isinstance(value, list) and not is_list)
    ):
        raise Unsupported("it needs a text as its value")
    if kind in ("regex", "starts-with"):
        start = "^" + re.escape(js_text(value)).replace("\\ ", " ")
        return {
            "type": "regex",
            "pattern": as_python_pattern(js_text(value)) if kind == "regex" else start,
        }
    texts = _items_of(value) if is_list else [js_text(value)]
    if not all(map(str.strip, texts)):
        if is_list:
            raise Unsupported("one of its values is blank")
        return {"type": "regex", "pattern": re.escape(texts[0])}
    item: Item = {"type": "contains", "value": texts if is_list else texts[0]}
    item |= {"match": kind[-3:]} if is_list else {}
    return item | ({"casefold": True} if kind.startswith("i") else {})


def _items_of(value: Any) -> list[str]:
    """A text is split at its commas, except between double quotes."""
    if isinstance(value, list):
        return [*map(js_text, value)]
    cells = next(csv.reader([js_text(value).replace("\n", " ")], skipinitialspace=True))
    return [*filter(None, map(str.strip, cells))]


def _title(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 70 else f"{line[:69]}…"
