"""Makes schemas/dataset.schema.json. An item of `assert` has most keys of its evaluator's block."""

import json
import re
from typing import Any

from oloproof.config.schemas import schema

NO_ITEM = ("assertions", "pairwise_judge", "predictive_correct", "predictive_precision")
NO_ITEM += ("predictive_recall", "predictive_f1", "predictive_macro_f1")
NOT_IN_AN_ITEM = {
    *("on_execution_error", "where", "requires", "tolerance", "model_judge", "rubric_file"),
    *("provider", "model", "base_url", "api_key_env", "headers", "params"),
    *("temperature", "max_tokens"),
}
ITEMS = {"type": "array", "items": {"$ref": "#/definitions/item"}}
EVERY_ITEM = {
    "criterion": {
        "description": "Also count this item in a metric of this name.",
        "type": ["string", "number"],
        "format": "name",
    },
    "description": {"description": "What reports call this item.", "type": "string"},
    "weight": {
        "description": "Its weight in a group with a `threshold`. At 0 it cannot fail its case.",
        "type": "number",
        "minimum": 0,
        "default": 1,
    },
}
EVERY_CHECK = {
    "not": {"description": "Pass if the check fails.", "type": "boolean", "default": False},
    "output": {
        "description": "An expression whose value is checked in place of the output.",
        "type": "string",
        "format": "answer-expression",
    },
}
OWN_TYPES = {
    "group": {
        "required": ["assert"],
        "properties": {
            "type": {"description": "Several items that pass or fail together.", "const": "group"},
            "assert": {"description": "Its items.", "minItems": 1, **ITEMS},
            "threshold": {
                "description": "Pass if the weighted mean of its items' scores is at least this.",
                "type": "number",
            },
        },
    },
    "todo": {
        "properties": {
            "type": {
                "description": "A check to write. It makes its case missing.",
                "const": "todo",
            },
            "reason": {"description": "What is to be checked.", "type": "string"},
        },
    },
}
CASE = {
    "description": "One case. `dataset` in oloproof.yaml can map fields of other names.",
    "type": "object",
    "properties": {
        "id": {"description": "Its name in reports.", "type": ["string", "integer"]},
        "input": {"description": "What the system is given."},
        "expected": {"description": "The right answer, for evaluators to compare with."},
        "metadata": {"description": "Facts to slice and filter by.", "type": ["object", "null"]},
        "group_id": {"description": "Shared by related cases.", "type": ["string", "integer"]},
        "assert": {"description": "Its own checks, for the `assertions` evaluator.", **ITEMS},
    },
}


def item_of(block: Any) -> Any:
    keys = {name: key for name, key in block["properties"].items() if name not in NOT_IN_AN_ITEM}
    if "provider" in block["properties"]:
        del keys["timeout_s"]
    if "schema" in keys:
        keys["schema"] = {
            "description": "The schema itself. A row cannot read a file.",
            "type": "object",
        }
    required = [name for name in block.get("required", ()) if name in keys]
    required += ["rubric_text"] if "rubric_text" in keys else []
    return {"required": required, "properties": keys | EVERY_CHECK}


def dataset_schema() -> str:
    known = schema("oloproof")["definitions"]
    names = (
        name for name in known["evaluator"]["properties"]["type"]["enum"] if name not in NO_ITEM
    )
    types = {name: item_of(known[name]) for name in names} | OWN_TYPES
    closed = {"type": "object", "additionalProperties": False}
    definitions = {
        name: closed | each | {"properties": each["properties"] | EVERY_ITEM}
        for name, each in types.items()
    }
    for name in sorted(set(re.findall(r"#/definitions/(\w+)", json.dumps(definitions))) - {"item"}):
        definitions[name] = known[name]
    definitions["item"] = {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"description": "The kind of check.", "enum": [*types]}},
        "allOf": [
            {
                "if": {"properties": {"type": {"const": name}}, "required": ["type"]},
                "then": {"$ref": f"#/definitions/{name}"},
            }
            for name in types
        ],
    }
    document = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "docs/dataset_schema.py wrote this. Edit that, then run `make generated`.",
        "title": "An oloproof dataset",
        "description": "A list of cases, or an object that holds one.",
        "type": ["array", "object"],
        "items": CASE,
        "definitions": definitions,
    }
    return json.dumps(document, indent=1) + "\n"
