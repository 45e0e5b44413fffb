"""`variants` and `matrix`, spelt out as whole systems that keep the lines they were written on."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from oloproof.config.yaml_reader import YamlReader
from oloproof.core.values import Location, as_text

MOST_VARIANTS = 200

# A variant that gives one of a group means it in place of whichever the system has.
_ALTERNATIVES = (
    {"callable", "command", "http", "chat", "answers"},
    {"prompt", "prompt_file", "messages"},
    {"system_prompt", "system_prompt_file"},
)
_FREE_FORM = ("config", "body", "response_schema", "params")


class _Placed(NamedTuple):
    """A value and where it was written. A map's values are placed too."""

    value: Any
    at: Location


def expand_variants(reader: YamlReader) -> None:
    """Rewrites `variants` in the reader's data. What is malformed is left to the schema."""
    data = reader.data
    if not isinstance(data, dict) or not isinstance(data.get("system"), dict):
        return
    written = data.get("variants", {})
    if not isinstance(written, dict):
        return
    overlays = {name: _place(each, ("variants", name)) for name, each in written.items()}
    for name, overlay in _combinations(reader):
        if overlays.setdefault(name, overlay) is not overlay:
            reader.reject(
                ("matrix",),
                reader.lines["matrix",],
                f"two variants are called '{name}'",
                "Give each value once.",
            )
    base, lines, typed = _place(data["system"], ("system",)), dict(reader.lines), dict(reader.typed)

    def unplace(placed: _Placed, at: Location) -> Any:
        reader.lines[at] = lines[placed.at]
        reader.typed.pop(at, None)
        if placed.at in typed:
            reader.typed[at] = typed[placed.at]
        if isinstance(placed.value, dict):
            return {key: unplace(each, (*at, key)) for key, each in placed.value.items()}
        if isinstance(placed.value, list):
            return [
                unplace(_place(v, (*placed.at, i)), (*at, i)) for i, v in enumerate(placed.value)
            ]
        return placed.value

    if overlays:
        reader.lines.setdefault(("variants",), lines.get(("matrix",), 1))
        data["variants"] = {
            name: unplace(_merge(base, o), ("variants", name)) for name, o in overlays.items()
        }


def _place(value: Any, at: Location) -> _Placed:
    if isinstance(value, dict):
        return _Placed({key: _place(each, (*at, key)) for key, each in value.items()}, at)
    return _Placed(value, at)


def _merge(base: _Placed | None, overlay: _Placed, free: bool = False) -> _Placed:
    if not isinstance(overlay.value, dict):
        return overlay
    given = {key for key, each in overlay.value.items() if each.value is not None}
    displaced = {
        key for group in _ALTERNATIVES if group & given and not free for key in group - given
    }
    merged = dict(base.value) if base and isinstance(base.value, dict) else {}
    for key, each in overlay.value.items():
        merged[key] = _merge(merged.get(key), each, free or key in _FREE_FORM)
    gone = displaced | (overlay.value.keys() - given)
    return _Placed({key: each for key, each in merged.items() if key not in gone}, overlay.at)


def _combinations(reader: YamlReader) -> Iterator[tuple[str, _Placed]]:
    matrix = reader.data.get("matrix")
    if (
        not matrix
        or not isinstance(matrix, dict)
        or not all(isinstance(v, list) for v in matrix.values())
    ):
        return
    if (size := math.prod(map(len, matrix.values()))) > MOST_VARIANTS:
        message = f"the matrix has {size:,} combinations, and the limit is {MOST_VARIANTS}"
        reader.reject(
            ("matrix",), reader.lines["matrix",], message, "Split it into several experiments."
        )
        return
    for indexes in product(*(range(len(values)) for values in matrix.values())):
        overlay, words = _Placed({}, ("matrix",)), []
        for (path, values), index in zip(matrix.items(), indexes, strict=True):
            at: Location = ("matrix", path, index)
            *parents, leaf = path.split(".")
            node = overlay.value
            for parent in parents:
                if not isinstance(node.get(parent, overlay).value, dict):
                    del node[parent]
                node = node.setdefault(parent, _Placed({}, at)).value
            node[leaf] = _place(values[index], at)
            text = reader.typed.get(at) or as_text(values[index])
            words.append(text if re.fullmatch(r"[\w./:@+-]{1,60}", text) else f"{leaf}{index + 1}")
        yield "+".join(words), overlay
