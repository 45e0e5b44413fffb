"""YAML to plain JSON data, with the line of every key and item."""

import math
import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from oloproof.core.values import MAX_DEPTH, Location
from oloproof.errors import ConfigError, Problem

MAX_ALIASED_VALUES = 100_000
MAX_ALIASED_TEXT = 50_000_000

_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
# 007, 0x1F and 1_000 are more often codes than numbers, so they stay text.
_DECIMAL = re.compile(r"[+-]?((0|[1-9][0-9]{0,400})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "mapping values are not allowed": "Check the indentation, and quote a value that holds ': '.",
    "unknown escape": "Put a pattern in single quotes, where a backslash is itself.",
    "another document": "Keep one document in the file: remove the second `---`.",
    "undefined alias": "Quote a value that starts with *.",
}


class YamlReader:
    """Reads one YAML file.

    `data` is the document; `problems` are the mistakes that did not stop it being read.
    """

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._source = text.split("\n")
        self._seen: set[int] = set()
        self._aliased_values = self._aliased_text = 0
        self.lines: dict[Location, int] = {(): 1}
        self.typed: dict[Location, str] = {}  # Numbers as they were written: 1.10 is not 1.1.
        self.problems: list[Problem] = []
        self.broken: list[Location] = []
        root = self._compose(text)
        self.data: Any = None if root is None else self._convert(root, ())

    def _compose(self, text: str) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                return YAML(typ="safe", pure=True).compose(text)
        except RecursionError:
            raise self._too_deep(1) from None
        except (YAMLError, ValueError, AssertionError) as error:
            mark = getattr(error, "problem_mark", None)
            # A key without its colon is only noticed on the next line.
            if mark is None or mark.index >= len(text.rstrip()) or "expected ':'" in str(error):
                mark = getattr(error, "context_mark", None) or mark
            line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
            # YAML stumbles only lines after a colon with a no-break space, which is no key.
            line = next((n for n, each in enumerate(self._source[:line]) if ":\xa0" in each), line)
            reason = getattr(error, "problem", None) or str(error).split("\n")[0]
            hint = next(
                (hint for sign, hint in _HINTS.items() if sign in reason),
                "Check the indentation, quotes and brackets here and on the line before.",
            )
            raise ConfigError(self._problem(line + 1, f"not YAML: {reason}", hint)) from None

    def _convert(self, node: Node, at: Location) -> Any:
        self._count(node, len(at))
        if isinstance(node, ScalarNode):
            return self._scalar(node, at)
        if isinstance(node, MappingNode):
            data = {}
            for key, (line, value) in self._entries(node, at, len(at)).items():
                self.lines[*at, key] = line
                data[key] = self._convert(value, (*at, key))
            return data
        for index, item in enumerate(node.value):
            self.lines[*at, index] = _line(item)
        return [self._convert(item, (*at, index)) for index, item in enumerate(node.value)]

    def _entries(self, node: Node, at: Location, depth: int) -> dict[str, tuple[int, Node]]:
        own: dict[str, tuple[int, Node]] = {}
        merged: dict[str, tuple[int, Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, ScalarNode):
                hint = 'Put a value that starts with {{ in quotes: "{{ … }}".'
                self.reject(at, _line(key), "a key must be plain text", hint)
            elif key.tag == _TAG + "merge":
                for source in (
                    [value] if isinstance(value, MappingNode | ScalarNode) else value.value
                ):
                    if isinstance(source, MappingNode):
                        merged = self._entries(source, at, depth + 1) | merged
                    else:
                        self.reject(at, _line(key), "<< takes maps", "Write `<<: *name`.")
            elif key.value in own:
                message = f"'{key.value}' is given twice, here and on line {own[key.value][0]}"
                self.problems.append(self._problem(_line(key), message, "Keep one of them."))
            else:
                own[key.value] = (_line(key), value)
        return merged | own

    def _scalar(self, node: ScalarNode, at: Location) -> Any:
        tag, text = str(node.tag), node.value
        if tag == _TAG + "null":
            return None
        if tag == _TAG + "bool":
            return text.lower() in ("true", "yes", "y", "on")
        if tag in (_TAG + "int", _TAG + "float"):
            decimal = _DECIMAL.fullmatch(text)
            if decimal and math.isfinite(float(text)):
                self.typed[at] = text
                return int(text) if text.lstrip("+-").isdigit() else float(text)
            if decimal or text.lower().endswith((".nan", ".inf")):
                self.reject(at, _line(node), f"{text} is not a finite number", "Write a number.")
        elif tag not in _TEXT_TAGS:
            hint = f'Put a value that starts with ! in quotes: "{tag}".'
            self.reject(at, _line(node), f"{tag} reads as a YAML tag", hint)
        return text

    def _count(self, node: Node, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._too_deep(_line(node))
        if id(node) in self._seen:
            self._aliased_values += 1
            self._aliased_text += len(node.value)
        self._seen.add(id(node))
        if self._aliased_values > MAX_ALIASED_VALUES or self._aliased_text > MAX_ALIASED_TEXT:
            message = (
                f"aliases expand to over {MAX_ALIASED_VALUES:,} values "
                f"or {MAX_ALIASED_TEXT // 1_000_000} MB"
            )
            raise ConfigError(self._problem(_line(node), message, "Use fewer aliases."))

    def _too_deep(self, line: int) -> ConfigError:
        message = f"values nest over {MAX_DEPTH} deep"
        return ConfigError(self._problem(line, message, "Flatten them; no alias may hold itself."))

    def reject(self, at: Location, line: int, message: str, hint: str) -> None:
        self.broken.append(at)
        self.problems.append(self._problem(line, message, hint))

    def _problem(self, line: int, message: str, hint: str) -> Problem:
        return Problem(self._name, line, message, hint, "".join(self._source[line - 1 : line]))


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1
