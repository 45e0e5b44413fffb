"""The new project's files, laid out as a person would write them."""

import io
import json
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import LiteralScalarString

_LONGEST_ON_ONE_LINE = 90
_MODELINE = "# yaml-language-server: $schema=.oloproof/schemas/{}.schema.json\n"
_VARIANTS = """\
# Each prompt and provider is a variant. `oloproof run --variant NAME` gates one, and `oloproof
# experiment` ranks them all. Move the settings of the one that you ship up into `system`, and then
# `oloproof run` gates that one.
"""
POLICY = (
    _MODELINE.format("release")
    + """\
# As in promptfoo, every case must pass, and a model judge is taken at its word.
version: 1
require_validated_evaluators: false
rules:
  - {id: all-pass, metric: assertions, max_failures: 0}

# With 30 cases or more, you can allow a few failures and still know where you stand. This rule
# passes only when the whole 95% interval of the pass rate is at or above 80%:
#
#   - {id: pass-rate, metric: assertions, min: 0.80}
#
# To check a judge against people, run `oloproof review latest --criterion assertions`, and then
# remove the line `require_validated_evaluators: false`.
"""
)


def suite_text(suite: dict[str, Any], source: str) -> str:
    blocks = [_MODELINE.format("oloproof"), f"# Imported from {json.dumps(source)}.\n"]
    for key, value in suite.items():
        blocks.append("\n" if isinstance(value, dict | list) else "")
        blocks += [_VARIANTS if key == "variants" else "", _yaml({key: _styled(value)})]
    return "".join(blocks)


def cases_text(rows: list[dict[str, Any]]) -> str:
    texts = (_yaml([{key: _styled(value) for key, value in row.items()}]) for row in rows)
    # The indent that suits a list under a key would also indent this one, which is at the top.
    cases = (
        "".join(line.removeprefix("  ") + "\n" for line in text.split("\n")[:-1]) for text in texts
    )
    return _MODELINE.format("dataset") + "\n".join(cases)


def _styled(value: Any) -> Any:
    """Short maps and lists go on one line, and a text of several lines is a block."""
    if isinstance(value, str):
        is_tidy = (
            value[:1].strip()
            and not value.endswith("\n\n")
            and value.replace("\n", "").isprintable()
        )
        return LiteralScalarString(value) if "\n" in value.rstrip() and is_tidy else value
    if not isinstance(value, dict | list):
        return value
    styled: Any
    if isinstance(value, dict):
        styled = CommentedMap({key: _styled(each) for key, each in value.items()})
    else:
        styled = CommentedSeq(map(_styled, value))
    text = json.dumps(value)
    holds_maps = isinstance(value, list) and any(isinstance(each, dict) for each in value)
    if len(text) <= _LONGEST_ON_ONE_LINE and "\\n" not in text and not holds_maps:
        styled.fa.set_flow_style()
    return styled


def _yaml(data: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1_000_000
    yaml.dump(data, text)
    return text.getvalue()
