"""The tools that a `chat` system offers, written in place or in a file."""

from typing import Any

from oloproof.config.document import Section
from oloproof.config.json_schema import parse_data
from oloproof.config.text import shown
from oloproof.config.workspace import Workspace

_EXAMPLE = "Write each as {name: …, description: …, parameters: a JSON Schema}."


def load_tools(section: Section, workspace: Workspace) -> list[dict[str, Any]]:
    """In OpenAI's form, whether they were written in that, in Anthropic's or as bare functions."""
    written = section["tools"]
    if isinstance(written, str):
        text, name = workspace.read(section, "tools"), shown(workspace.root / written)
        written = workspace.cache.remember(["tools", text], lambda: parse_data(name, text))
    if isinstance(written, dict) and "tools" in written:
        written = written["tools"]
    if not isinstance(written, list) or not written:
        raise section.error("tools", "`tools` must be a list of at least one tool", _EXAMPLE)
    return [_tool(section, number, tool) for number, tool in enumerate(written, 1)]


def _tool(section: Section, number: int, tool: Any) -> dict[str, Any]:
    function = tool.get("function", tool) if isinstance(tool, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise section.error("tools", f"tool {number} has no name", _EXAMPLE)
    if function.get("type", "function") not in ("function", "custom"):
        hint = "Put a tool that the provider runs under `params`, as `tools`."
        raise section.error("tools", f"tool {number} is not a function", hint)
    renamed = {
        "parameters" if k == "input_schema" else k: v for k, v in function.items() if k != "type"
    }
    if not isinstance(renamed.get("parameters", {}), dict):
        raise section.error(
            "tools", f"the parameters of tool {number} are not a JSON Schema", _EXAMPLE
        )
    return {"type": "function", "function": renamed}
