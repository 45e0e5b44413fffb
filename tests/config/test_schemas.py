import json

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from oloproof.config import settings
from oloproof.config.schemas import NAMES, schema
from oloproof.evaluators.types import TYPES
from oloproof.providers.endpoint import PROVIDERS
from tests.support.data import REPOSITORY

MODELINE = "# yaml-language-server: $schema="
EXAMPLES = [p for p in sorted(REPOSITORY.glob("examples/*/*.yaml")) if p.name != "cases.yaml"]


def keys(node):
    if isinstance(node, dict):
        yield from node.get("properties", {}).items()
        for name, child in node.items():
            if name != "if":
                yield from keys(child)


@pytest.mark.parametrize("name", NAMES)
def test_every_key_has_a_description(name):
    Draft7Validator.check_schema(root := schema(name))
    for key, node in keys(root):
        if "$ref" in node:
            node = root["definitions"][node["$ref"].rpartition("/")[2]]
        assert node.get("description"), key


def test_the_schema_and_the_tables_agree():
    definitions = schema("oloproof")["definitions"]
    assert set(definitions["evaluator"]["properties"]["type"]["enum"]) == set(TYPES)
    assert set(definitions["provider"]["enum"]) == set(PROVIDERS)
    for part in ("properties", "definitions"):
        assert schema("release")[part] == schema("compare")[part]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_each_example_fits_the_schema_that_it_names(path):
    modeline = path.read_text().split("\n")[0]
    named = REPOSITORY / modeline.removeprefix(f"{MODELINE}.oloproof/")
    Draft7Validator(json.loads(named.read_text())).validate(YAML(typ="safe", pure=True).load(path))


def test_modelines_name_files_that_init_writes_and_a_compile_refreshes(empty):
    empty("init", code=0)
    for path in empty.root.glob("*.yaml"):
        assert (empty.root / path.read_text().split("\n")[0].removeprefix(MODELINE)).is_file()
    copy = empty.write(".oloproof/schemas/release.schema.json", "old")
    empty("check", code=0)
    assert copy.read_text() == empty("schema", "release").out


@pytest.mark.parametrize("kind", [k for n, k in vars(settings).items() if n.endswith("Settings")])
def test_each_typed_setting_is_a_key_of_one_block_in_the_schema(kind):
    def blocks(node):
        if isinstance(node, dict):
            yield node.get("properties", {}).keys()
            for child in node.values():
                yield from blocks(child)

    own = vars(kind).get("__annotations__", {}).keys()
    assert any(own <= block for block in blocks(schema("oloproof")))
