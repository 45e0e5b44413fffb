"""Getting at what a model meant to say."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from oloproof.core.values import ABSENT, parse_json

_FENCE = re.compile(r"```\w*\s*(.*)```", re.DOTALL)
_OBJECT = re.compile(r'\{\s*"')
_MOST_OBJECTS = 200


def without_thinking(text: str) -> str:
    """The reply without the block of reasoning that it starts with, if it has one.

    A tag anywhere else is part of the answer, and checks must see all of that.
    """
    thinking, closed, answer = text.partition("</think>")
    if thinking.lstrip().startswith("<think>"):
        return answer.strip()  # A block that was cut off has no end, and so no answer.
    # Some chat templates write the opening tag themselves, so the reply has only the closing one.
    # That is told from a mention by standing once, on a line of its own and outside code.
    on_its_own_line = thinking[-1:] in ("", "\n") and answer[:1] in ("\n", "\r")
    only_tag = "<think>" not in text and "</think>" not in answer
    if closed and on_its_own_line and only_tag and answer.strip() and not thinking.count("```") % 2:
        return answer.strip()
    return text


def whole_json(text: str) -> Any:
    """The reply as JSON, from inside a code fence if need be; or ABSENT."""
    if (data := parse_json(text)) is ABSENT and (fenced := _FENCE.search(text)):
        return parse_json(fenced[1])
    return data


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost objects that stand anywhere in the text."""
    decoder, end = json.JSONDecoder(strict=False), 0
    for match in islice(_OBJECT.finditer(text), _MOST_OBJECTS):
        if match.start() >= end:
            try:
                found, end = decoder.raw_decode(text, match.start())
            except (ValueError, RecursionError):
                continue
            yield found


def tagged(**values: Any) -> str:
    """Each value as JSON in a tag of its name. With `<` escaped, no data can close a tag."""
    texts = {
        n: json.dumps(v, ensure_ascii=False).replace("<", "\\u003c") for n, v in values.items()
    }
    return "\n\n".join(f"<{name}>{text}</{name}>" for name, text in texts.items())
