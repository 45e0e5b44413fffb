"""Lists and objects as pandas writes them into a CSV cell, such as ['one', 'two']."""

import ast
import json
import re
import warnings
from typing import Any

from oloproof.core.values import ABSENT, parse_json

_LONGEST = 1_000_000
_TEXT = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_QUOTED = re.compile(rf"""({_TEXT})(\s+(?=['"]))?""")
_NUMPYS = re.compile(rf"({_TEXT})|\b(nan)\b|\bnp\.(?:str_|u?int\d+|float\d+)(?=\()")


def python_literal(text: Any) -> Any:
    """The data, or ABSENT if the text is JSON already or is no such list or object."""
    if (
        not isinstance(text, str)
        or text.lstrip()[:1] not in ("[", "{", "(")
        or len(text) > _LONGEST
    ):
        return ABSENT
    if parse_json(text) is not ABSENT:
        return ABSENT
    # NumPy writes no commas, and Python would then join the items into one.
    separated = _QUOTED.sub(lambda match: match[1] + (", " if match[2] else ""), text.strip())
    separated = _NUMPYS.sub(lambda match: match[1] or ("None" if match[2] else ""), separated)
    try:
        with warnings.catch_warnings(action="ignore"):
            data = parse_json(json.dumps(ast.literal_eval(separated)))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return ABSENT
    return data if isinstance(data, list | dict) else ABSENT


def items_in(value: Any) -> Any:
    """A list or an object that stands in a CSV cell is text, so it is parsed. Blank text is []."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        parsed = [data for data in (parse_json(value), python_literal(value)) if data is not ABSENT]
        return parsed[0] if parsed else value
    return [] if isinstance(value, str) and not value.strip() else value
