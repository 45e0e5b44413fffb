"""Prompts in Jinja. A template can read the case's data, and nothing of the machine."""

import json
import re
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from functools import cached_property
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from oloproof.core.canonical import compact
from oloproof.core.posix import OutOfTime, within_cpu_time
from oloproof.core.values import as_text, leaves, parse_json
from oloproof.expr.expression import CPU_SECONDS, Expression
from oloproof.expr.nodes import ExpressionError

_ONE_EXPRESSION = re.compile(r"\{\{(?![-+])((?:(?!\}\}|\{\{).)*[^-])\}\}\s*", re.DOTALL)


class JinjaError(ExpressionError):
    """A mistake in a Jinja template, with its line."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class _Function(StrictUndefined):
    """A method or a function. It is undefined unless it is called, since a field was meant."""

    __slots__ = ("_function",)

    def __init__(self, name: str, function: Any) -> None:
        super().__init__(name=name)
        self._function = function


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """`input.items` means the case's field, if it has one, and not the method of a dict."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return _unless_called(attribute, super().getattr(obj, attribute))

    def getitem(self, obj: Any, argument: Any) -> Any:
        return _unless_called(argument, super().getitem(obj, argument))

    def call(self, context: Any, function: Any, /, *arguments: Any, **named: Any) -> Any:
        function = function._function if isinstance(function, _Function) else function
        return super().call(context, function, *arguments, **named)


class _Object(dict[str, Any]):
    """Filters such as `join` write it as JSON too."""

    __str__ = as_text


class _List(list[Any]):
    __str__ = as_text


def _unless_called(name: str, value: Any) -> Any:
    is_function = callable(value) and not isinstance(value, Undefined)
    return _Function(name, value) if is_function else value


def _as_data(value: Any) -> Any:
    if isinstance(value, dict):
        return _Object({key: _as_data(each) for key, each in value.items()})
    return _List(map(_as_data, value)) if isinstance(value, list) else value


def _as_written(value: Any) -> Any:
    """Lists, objects, booleans and null are written as JSON, as in the built-in language."""
    if isinstance(value, Iterator | KeysView | ValuesView | ItemsView | tuple):
        value = [*value]
    is_data = value is None or isinstance(value, dict | list | bool)
    return as_text(value) if is_data else value


_SANDBOX = _Sandbox(undefined=StrictUndefined, finalize=_as_written, keep_trailing_newline=True)
_SANDBOX.globals = {name: _Function(name, each) for name, each in _SANDBOX.globals.items()}
# Nunjucks' name for it. Unlike `tojson`, it leaves < and > as they are.
_SANDBOX.filters["dump"] = lambda value, indent=None: json.dumps(
    value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":")
)
_SANDBOX.policies["json.dumps_kwargs"] = {"ensure_ascii": False}


class Jinja:
    """Text, or a structure of texts. The fields of an input can also be read by their own names."""

    expressions: tuple[Expression, ...] = ()

    def __init__(self, source: Any) -> None:
        self.source = source

    @cached_property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        """Only their roots are known. Raises JinjaError if the template is malformed."""
        return tuple((name,) for name in sorted(set(self._names())))

    def render(self, scope: Mapping[str, Any]) -> Any:
        """A text that is one whole `{{ … }}` keeps its value's JSON type."""
        visible = {name: value for name, value in scope.items() if name != "expected"}
        fields = scope["input"] if isinstance(scope.get("input"), dict) else {}
        try:
            return within_cpu_time(CPU_SECONDS, self._render, _as_data(fields | visible))
        except OutOfTime:
            raise ExpressionError(f"it ran for over {CPU_SECONDS} s") from None
        except Exception as error:  # A filter may raise anything.
            raise ExpressionError(str(error) or type(error).__name__) from None

    @cached_property
    def _render(self) -> Callable[[Mapping[str, Any]], Any]:
        return _compiled(self.source)

    def _names(self) -> Iterator[str]:
        for text in leaves(self.source):
            try:
                _SANDBOX.compile(tree := _SANDBOX.parse(text))
            except TemplateSyntaxError as error:
                raise JinjaError(f"this is not Jinja: {error.message}", error.lineno) from None
            except (RecursionError, SyntaxError):  # The second is from Python's own compiler.
                raise JinjaError("the template nests too deep", 1) from None
            if [*meta.find_referenced_templates(tree)]:
                raise JinjaError("a template cannot include, import or extend another file", 1)
            yield from meta.find_undeclared_variables(_SANDBOX.parse(text))


def _compiled(source: Any) -> Callable[[Mapping[str, Any]], Any]:
    if isinstance(source, dict):
        fields = {key: _compiled(value) for key, value in source.items()}
        return lambda scope: {key: render(scope) for key, render in fields.items()}
    if isinstance(source, list):
        items = [*map(_compiled, source)]
        return lambda scope: [render(scope) for render in items]
    if not isinstance(source, str):
        return lambda scope: source
    template = _SANDBOX.from_string(source)
    if not (whole := _ONE_EXPRESSION.fullmatch(source)):
        return template.render
    evaluate = _SANDBOX.compile_expression(whole[1], undefined_to_none=False)

    def render(scope: Mapping[str, Any]) -> Any:
        value = evaluate(scope)
        is_data = isinstance(value, dict | list) and not isinstance(value, Undefined)
        return parse_json(compact(value)) if is_data else template.render(scope)

    return render
