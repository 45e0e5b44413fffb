"""Each provider, with each prompt, as a system."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from oloproof.promptfoo.models import is_model, model_block, with_files
from oloproof.promptfoo.nodes import (
    DATA_SUFFIXES,
    FILE,
    Node,
    Omissions,
    Unsupported,
    files_beyond,
    is_script,
    read_data,
)
from oloproof.promptfoo.prompts import Prompt
from oloproof.promptfoo.secrets import without_secrets
from oloproof.promptfoo.templates import as_builtin

PYTHON_HELPER, NODE_HELPER = "promptfoo_compat", "promptfoo_compat.mjs"

_HTTP_KEYS = (
    "url",
    "method",
    "headers",
    "body",
    "queryParams",
    "transformResponse",
    "responseParser",
)
_JSON_PATH = re.compile(r"(?:json|data)((?:\??\.\w+|\[\d+\])*)")


class Provider(NamedTuple):
    """One promptfoo provider."""

    node: Node  # Its map, with `config`, `label` and so on.
    name: str

    @property
    def label(self) -> str:
        if label := self.node["label"].value:
            return str(label)
        if is_model(self.name):
            return re.sub(r"^\w+:((chat|messages|responses):)?", "", self.name)
        return self.name.partition(":")[0] if not is_script(self.name) else Path(self.name).stem

    def takes(self, prompt: Prompt) -> bool:
        wanted = [str(each.value) for each in self.node["prompts"].each()]
        return not wanted or any(
            name in wanted or name.partition(":")[0] in wanted for name in prompt.names
        )


def providers_of(node: Node, omissions: Omissions) -> list[Provider]:
    found: list[Provider] = []
    for entry in node.each():
        with omissions.trying(entry, "this provider is left out"):
            found += [*providers_in(entry)]
    return found


def providers_in(entry: Node) -> Iterator[Provider]:
    if entry.names_file and entry.value.endswith(DATA_SUFFIXES):
        for path in entry.paths():
            for each in read_data(path, entry.home).each():
                yield from providers_in(each)
    elif isinstance(entry.value, str):
        yield Provider(entry.holding({}), entry.value)
    elif isinstance(entry["id"].value, str):
        yield Provider(entry, entry["id"].value)
    elif len(keys := entry.keys()) == 1:
        yield Provider(entry[keys[0]], keys[0])
    else:
        raise Unsupported("it has no `id`")


def system_of(
    provider: Provider, prompt: Prompt, file: str | None, folder: Path, omissions: Omissions
) -> dict[str, Any]:
    """`file` is the prompt's own file, if it has one. `folder` is the new project's."""
    name, config = provider.name, provider.node["config"].loaded()
    config = config.holding((config.value or {}) | prompt.config)
    omissions.other_keys(provider.node, ("id", "label", "config", "prompts", "transform", "delay"))
    if is_model(name):
        chat = model_block(name, config, omissions) | {"template": "jinja"}
        chat |= (
            {"prompt_file": file}
            if file
            else {"messages" if prompt.is_chat else "prompt": prompt.jinja}
        )
        if tools := with_files(config["tools"]):
            chat["tools"] = [
                each for item in tools for each in (item if isinstance(item, list) else [item])
            ]
            if not all("name" in each or "function" in each for each in chat["tools"]):
                raise Unsupported("it has a tool that the vendor runs", config["tools"])
        return {"chat": chat}
    if re.match(r"https?(:|$)", name):
        return {"http": _http(name, config, prompt, omissions)}
    given: dict[str, Any] = {"prompt_file": file} if file else {"prompt": prompt.jinja}
    if name == "echo":
        return {"callable": f"{PYTHON_HELPER}:echo", "config": given}
    options = {"options": without_secrets(config, omissions)} if config.value else {}
    beyond = files_beyond(config.home, folder)
    inputs = {"inputs": beyond} if beyond else {}
    if name.startswith("exec:"):
        place = os.path.relpath(config.home, folder)
        given |= {"command": shlex.split(name.removeprefix("exec:")), "folder": place}
        return {"callable": f"{PYTHON_HELPER}:run_program", "config": given | options} | inputs
    if re.fullmatch(r".+\.[cm]?[jt]s", name):
        path = provider.node.holding(name).paths()[0]
        given |= {"file": os.path.relpath(path, folder), "runner": NODE_HELPER}
        return {
            "callable": f"{PYTHON_HELPER}:call_node_provider",
            "config": given | options,
        } | inputs
    if script := re.fullmatch(rf"(?:{FILE}|python:)(.+\.py)(?::([\w.]+))?", name):
        path = provider.node.holding(script[1]).paths()[0]
        given |= {"file": os.path.relpath(path, folder), "function": script[2] or "call_api"}
        return {"callable": f"{PYTHON_HELPER}:call_provider", "config": given | options}
    kind = name.partition(":")[0]
    raise Unsupported(f"oloproof has no provider for {kind}. Call it from a `callable` system")


def _http(name: str, config: Node, prompt: Prompt, omissions: Omissions) -> dict[str, Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: converted(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(converted, value)]
        if not isinstance(value, str):
            return value
        if prompt.is_chat and re.search(r"\{\{\s*prompt\b", value):
            if not (
                isinstance(prompt.source, list) and re.fullmatch(r"\{\{\s*prompt\s*\}\}", value)
            ):
                raise Unsupported("a chat prompt must be one whole value of an http body")
            return converted(prompt.source)
        return as_builtin(value, None if prompt.is_chat else as_builtin(prompt.source))

    def setting(key: str) -> Any:
        try:
            return converted(without_secrets(config[key].loaded(), omissions))
        except Unsupported as error:
            raise Unsupported(f"{error}. Send it from a `callable` system", config[key]) from None

    for key in config.keys():  # noqa: SIM118
        if key not in (*_HTTP_KEYS, "maxRetries"):
            raise Unsupported(f"an http provider's `{key}` is not imported", config[key])
    url = setting("url") or converted(without_secrets(config.holding(name), omissions))
    if query := setting("queryParams"):
        pairs = (f"{quote(k)}={v if '{' in str(v) else quote(str(v))}" for k, v in query.items())
        url += ("&" if "?" in url else "?") + "&".join(pairs)
    block = {"url": url, "method": str(config["method"].value or "GET").upper()}
    block |= {key: setting(key) for key in ("headers", "body") if config[key]}
    if parser := config["transformResponse"] or config["responseParser"]:
        if path := _JSON_PATH.fullmatch(str(parser.value).strip()):
            block["output_path"] = ".".join(re.findall(r"\w+", path[1])) or None
        elif parser.value != "text":
            raise Unsupported("its response is transformed by more than a path", parser)
    advice = "Change `system.version` whenever you deploy the service"
    omissions.add(config, f"this provider's answers are reused until you say otherwise. {advice}")
    return block | {"version": "1"}
