"""JavaScript that is simple enough to write as an expression or as a Python pattern."""

import re
from collections.abc import Sequence

_START = re.compile(r"(?:return\s+)?(JSON\.parse\(output(\.trim\(\))?\)|output)")
_STEP = re.compile(r"""\.(\w+)\(\)|\.(\w+)|(\[\d+\]|\['[\w -]+'\]|\["[\w -]+"\])""")
_METHODS = {"trim": "strip", "toLowerCase": "lower", "toUpperCase": "upper"}
_IN_PATTERN = re.compile(r"\\k<(\w+)>|\\.|\[(?:\\.|[^\]\\])*\]|[$.]|\(\?<(?=\w)", re.DOTALL)


def as_expression(transforms: Sequence[str], is_parsed: bool) -> str | None:
    """What the transforms make of the output, or None if one does more than pick and trim.

    promptfoo has parsed a reply that `is_parsed` before any transform sees it.
    """
    expression = "output"
    for code in transforms:
        code = code.strip().removesuffix(";")
        if not (start := _START.match(code)):
            return None
        if start[1] != "output" or (is_parsed and expression == "output"):
            expression = f"json({expression})"
        position = start.end()
        while position < len(code):
            if not (step := _STEP.match(code, position)) or step[1] not in (None, *_METHODS):
                return None
            if step[1] or step[2] == "length":
                expression = f"{_METHODS.get(step[1], 'len')}({expression})"
            else:
                expression += step[0]
            position = step.end()
    return expression


def as_python_pattern(pattern: str) -> str:
    """The two differ in `$` before a final newline, in `.` at a \\r, and in \\d and \\w."""

    def respelt(match: re.Match[str]) -> str:
        if match[1]:
            return f"(?P={match[1]})"
        return {"$": r"\Z", ".": r"[^\n\r]", "(?<": "(?P<", "[^]": r"[\s\S]"}.get(
            match[0], match[0]
        )

    flags = "(?a)" if re.search(r"\\[dwbDWB]", pattern) else ""
    return flags + _IN_PATTERN.sub(respelt, pattern)
