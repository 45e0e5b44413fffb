"""The files in schemas/: the single source of keys, defaults and descriptions."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from oloproof.core.package import DATA
from oloproof.store.folder import Folder

NAMES = ("oloproof", "release", "compare", "dataset")


def schema_text(name: str) -> str:
    return (DATA / "schemas" / f"{name}.schema.json").read_text(encoding="utf-8")


@cache
def schema(name: str) -> Any:
    return json.loads(schema_text(name))


def refresh_copies(folder: Folder) -> None:
    """Write the copies that the files' modelines name, for editors."""
    for name in NAMES:
        folder.write(f"schemas/{name}.schema.json", schema_text(name).encode())


def facets(root: Any, node: Any, value: Any) -> Iterator[Any]:
    """`node`, and the schemas that it brings in for `value` by `$ref` and by `if` on a `type`."""
    if not isinstance(node, dict):
        return
    yield node
    if "$ref" in node:
        yield from facets(root, root["definitions"][node["$ref"].rpartition("/")[2]], value)
    for branch in node.get("allOf", ()):
        if (
            isinstance(value, dict)
            and value.get("type") == branch["if"]["properties"]["type"]["const"]
        ):
            yield from facets(root, branch["then"], value)
