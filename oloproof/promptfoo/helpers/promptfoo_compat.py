"""Runs providers and assertions that were written for promptfoo, with the arguments they expect.

`oloproof import promptfoo` wrote this file. You may edit it, and delete it once it is unused.
"""

from __future__ import annotations

import asyncio
import importlib.util
import inspect
import json
import math
import os
import re
import subprocess
import sys
import textwrap
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from oloproof import current_case

_PLAIN = re.compile(r"\{\{\s*(?:input\.)?(\w+)\s*\}\}")
_LACKING = (
    *("prompt", "provider", "providerResponse", "logProbs", "trace", "metadata"),
    *("description", "assert", "options", "threshold"),  # These are a test's.
)
_loading = threading.Lock()


class Unavailable(BaseException):
    """A script asked for a part of its context that oloproof lacks. Its case is then missing."""


class _Context(dict):  # type: ignore[type-arg]
    def __missing__(self, key: str) -> Any:
        if key in _LACKING:
            raise Unavailable(f"the context's {key} is not available")
        raise KeyError(key)

    def __contains__(self, key: Any) -> bool:
        return self.get(key, self) is not self

    def get(self, key: str, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default


def echo(variables: dict[str, Any]) -> str:
    """The rendered prompt."""
    config = current_case().config
    source = config.get("prompt") or Path(config["prompt_file"]).read_text(encoding="utf-8")
    return _text(_rendered(source, variables))


def call_provider(variables: dict[str, Any]) -> Any:
    """Call a Python provider's call_api(prompt, options, context)."""
    config = current_case().config
    function = _function(config["file"], config["function"])
    context = {"vars": variables, "test": _Context(vars=variables)}
    return _output_in(_awaited(function(echo(variables), _options(config), context)))


def call_node_provider(variables: dict[str, Any]) -> Any:
    """Call a JavaScript provider's callApi(prompt, context)."""
    config = current_case().config
    request = {"prompt": echo(variables), "vars": variables, "options": _options(config)}
    given = json.dumps({"config": {"file": config["file"]}, "request": request}).encode()
    done = subprocess.run(
        ["node", config["runner"]], input=given, stdout=subprocess.PIPE, check=True
    )
    return _output_in(json.loads(done.stdout))


def _output_in(reply: dict[str, Any]) -> Any:
    if reply.get("error"):
        raise RuntimeError(reply["error"])
    used = reply.get("tokenUsage") or {}
    if used or reply.get("cost") is not None:
        current_case().usage(
            input_tokens=used.get("prompt"),
            output_tokens=used.get("completion"),
            cost_usd=reply.get("cost"),
        )
    return reply["output"]


def run_program(variables: dict[str, Any]) -> str:
    """Run an `exec:` provider, which takes the prompt, its options and a context as arguments."""
    config = current_case().config
    arguments = [echo(variables), _text(_options(config)), _text({"vars": variables})]
    command = [*config["command"], *arguments]
    done = subprocess.run(command, cwd=config["folder"], stdout=subprocess.PIPE, check=True)
    return done.stdout.decode().strip()


def check(case: Any) -> dict[str, Any]:
    """Run a Python assertion. As in promptfoo, one that raises has failed, even under `not-`."""
    config = case.config
    test = _Context(vars=case.input, metadata=case.metadata)
    context = _Context(vars=case.input, test=test, config=config.get("config"))
    if calls := _if_seen(lambda: case.model_calls):
        messages = calls[0]["messages"]
        context["prompt"] = messages[0]["content"] if len(messages) == 1 else _text(messages)
    if "file" in config:
        function = _function(config["file"], config.get("function", "get_assert"))
    try:
        if "code" in config:
            function = _inline(config["code"])
        passed, score, reason = _graded(_awaited(function(_output(case), context)), config)
    except ImportError:
        raise  # That says nothing about the answer.
    except Exception as error:
        return {"pass": False, "score": 0, "reason": f"{type(error).__name__}: {error}"}
    if config.get("not"):
        passed, score = not passed, not score if isinstance(score, bool) else score
    return {"pass": passed, "score": float(score), "reason": "" if passed else reason}


def _if_seen(read: Callable[[], Any]) -> Any:
    """Only a model's calls are seen, and not those of an http service."""
    try:
        return read()
    except LookupError:
        return None


def _output(case: Any) -> Any:
    """promptfoo gives a reply's tool calls as its output, and parses one that follows a schema."""
    if case.config.get("tools") and (made := _if_seen(lambda: case.tool_calls)):
        functions = ({"name": call["name"], "arguments": _text(call["arguments"])} for call in made)
        calls = [{"type": "function", "function": each} for each in functions]
        message = {"role": "assistant", "content": case.output, "tool_calls": calls}
        return message if case.output else calls
    if case.config.get("parsed") and isinstance(case.output, str):
        try:
            return json.loads(case.output)
        except ValueError:
            pass
    return case.output


def _graded(result: Any, config: dict[str, Any]) -> tuple[bool, Any, str]:
    """A script's result as a verdict, a score and a reason."""
    threshold = config.get("threshold")
    if isinstance(result, str):
        result = json.loads(result.lower() if result.lower() in ("true", "false") else result)
    elif hasattr(result, "__dataclass_fields__"):
        result = vars(result)
    if isinstance(result, bool):
        return result, result, "it returned false" if not result else "it returned true"
    if isinstance(result, (int, float)) and math.isfinite(result):
        passed = result > 0 if threshold is None else result >= threshold
        return passed, float(result), f"it scored {result:g}"
    passed, score = result["pass"] if "pass" in result else result["pass_"], float(result["score"])
    return passed is True and (threshold is None or score >= threshold), score, result["reason"]


def _inline(code: str) -> Any:
    body = code if "\n" in code else f"return {code}"
    names: dict[str, Any] = {"json": json, "math": math}
    exec(f"def main(output, context):\n{textwrap.indent(body, '    ')}", names)
    return names["main"]


def _function(file: str, name: str) -> Any:
    path = os.path.abspath(file)
    module_name = re.sub(r"\W", "_", f"promptfoo_{file}")
    with _loading:
        if module_name not in sys.modules:
            sys.path.append(os.path.dirname(path))
            spec = importlib.util.spec_from_file_location(module_name, path)
            assert spec is not None and spec.loader is not None
            module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[module_name]
                raise
    found: Any = sys.modules[module_name]
    for attribute in name.split("."):
        found = getattr(found, attribute)
    return found


def _options(config: Mapping[str, Any]) -> dict[str, Any]:
    """A credential is written there as ${VARIABLE}."""
    text = json.dumps(config.get("options", {}))
    filled = re.sub(r"\$\{(\w+)\}", lambda name: json.dumps(os.environ[name[1]])[1:-1], text)
    return {"config": json.loads(filled)}


def _rendered(source: Any, variables: dict[str, Any]) -> Any:
    if isinstance(source, dict):
        return {key: _rendered(each, variables) for key, each in source.items()}
    if isinstance(source, list):
        return [_rendered(each, variables) for each in source]
    if not isinstance(source, str):
        return source
    if not re.search(r"\{[{%#]", _PLAIN.sub("", source)):
        return _PLAIN.sub(lambda name: _text(variables[name[1]]), source)
    from jinja2 import Environment  # Only a prompt with loops or filters needs it.

    jinja = Environment(
        keep_trailing_newline=True,
        finalize=lambda v: _text(v) if isinstance(v, (dict, list, bool)) else v,
    )
    jinja.filters["dump"] = lambda value: json.dumps(
        value, ensure_ascii=False, separators=(",", ":")
    )
    return jinja.from_string(source).render({**variables, "input": variables})


def _awaited(value: Any) -> Any:
    return asyncio.run(value) if inspect.iscoroutine(value) else value


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
