"""The API's description. Request bodies are checked against it, so the two cannot differ."""

from functools import cache
from typing import Any

from oloproof.config.validation import mistakes
from oloproof.config.yaml_reader import YamlReader
from oloproof.core.package import DATA
from oloproof.serve.messages import invalid


@cache
def description() -> Any:
    return YamlReader("openapi.yaml", (DATA / "schemas/openapi.yaml").read_text("utf-8")).data


def check(body: Any, name: str) -> None:
    components = description()["components"]
    schema = {
        "properties": {"body": components["schemas"][name]},
        "components": components,
        "definitions": components["schemas"],
    }
    found = [f"{each.message}. {each.hint}".strip() for each in mistakes({"body": body}, schema)]
    if found:
        raise invalid(" ".join([*dict.fromkeys(found)][:5]))
