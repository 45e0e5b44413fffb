"""A YAML file that has been checked against its schema, and a view of one block in it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oloproof.config.text import read_text, shown
from oloproof.core.sent import SentFunction
from oloproof.core.values import Location
from oloproof.errors import ConfigError, Problem, Problems
from oloproof.store.cache import ActionCache

# A credential typed into the file: the value after a secret's name, unless that is a ${VARIABLE}.
_TYPED_SECRET = re.compile(
    r"(?i)((?:authorization|key|token|secret|password)[\"']?\s*[:=]\s*+[\"']?+(?:\w+ )?+)"
    r"[^\s\"',&${}]{8,}"
)


@dataclass(frozen=True)
class Document:
    """A parsed YAML file, with the line of each value."""

    path: Path
    text: str
    data: Any
    lines: dict[Location, int]
    defaults: dict[Location, dict[str, Any]]
    broken: list[Location] = field(default_factory=list)
    functions: Mapping[str, SentFunction] = field(default_factory=dict)  # By their `callable`.

    @property
    def top(self) -> Section:
        return Section(self, (), self.data if isinstance(self.data, dict) else {})

    def problem(self, at: Location, message: str, hint: str = "") -> Problem:
        while at not in self.lines:
            at = at[:-1]
        line = self.lines[at]
        source = "".join(self.text.split("\n")[line - 1 : line])
        return _discreet(Problem(shown(self.path), line, message, hint, source))


@dataclass(frozen=True)
class Section:
    """One map in a document. `section[key]` is the value written, else the default, else None."""

    document: Document
    at: Location
    written: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        if key in self.written:
            return self.written[key]
        return self.document.defaults.get(self.at, {}).get(key)

    def __contains__(self, key: str) -> bool:
        return key in self.written

    @property
    def sent_function(self) -> SentFunction | None:
        """This block's `callable`, if it came from Python and cannot be imported."""
        return self.document.functions.get(self.written.get("callable", ""))

    def is_valid(self, *keys: str) -> bool:
        """Whether these keys, or with none the whole block, fit the schema."""
        places = [(*self.at, key) for key in keys] or [self.at]
        return not any(
            broken[: len(place)] == place or place[: len(broken)] == broken
            for broken in self.document.broken
            for place in places
        )

    def child(self, key: str) -> Section:
        value = self.written.get(key)
        return Section(self.document, (*self.at, key), value if isinstance(value, dict) else {})

    def children(self, key: str) -> list[Section]:
        items = self.written.get(key)
        return [
            Section(self.document, (*self.at, key, index), item)
            for index, item in enumerate(items if isinstance(items, list) else ())
            if isinstance(item, dict)
        ]

    def settings(self, leave_out: Collection[str]) -> dict[str, Any]:
        """What differs from the defaults, so that a key added by an upgrade changes no identity."""
        defaults = self.document.defaults.get(self.at, {})
        return {
            key: value
            for key, value in self.written.items()
            if key not in leave_out and (key not in defaults or value != defaults[key])
        }

    def one_of(self, *keys: str) -> str:
        given = [key for key in keys if key in self]
        if len(given) > 1:
            raise self.error(given[1], f"'{given[0]}' and '{given[1]}' are both given", "Keep one.")
        if not given:
            raise self.error(None, f"this needs one of: {', '.join(keys)}", "Add one.")
        return given[0]

    def error(self, key: str | None, message: str, hint: str = "") -> ConfigError:
        at = self.at if key is None else (*self.at, key)
        return ConfigError(self.document.problem(at, message, hint))


def require_unique(named: Iterable[tuple[str, Section, str]], problems: Problems) -> None:
    """Each item is a name, the block that gives it, and the key that it stands under."""
    first: dict[str, Section] = {}
    for name, section, key in named:
        if (earlier := first.setdefault(name, section)) is not section:
            line = earlier.document.lines[earlier.at]
            message = f"the {key} '{name}' is already used on line {line}"
            problems.found += section.error(key, message, f"Give each its own {key}.").problems


def load_document(
    path: Path, schema_name: str, cache: ActionCache, problems: Problems, text: str | None = None
) -> Document:
    """Read and validate a YAML file.

    Raises if the file is not YAML at all. Lesser mistakes go to `problems`.
    """
    text = read_text(path) if text is None else text
    key = ["document", schema_name, text]
    if stored := cache.get(key):
        data, lines, defaults = stored
        return Document(
            path, text, data, {(*at,): n for at, n in lines}, {(*at,): d for at, d in defaults}
        )
    before = len(problems.found)
    document = _check(path, text, schema_name, problems)
    if len(problems.found) == before and not _TYPED_SECRET.search(text):
        cache.put([(key, [document.data, [*document.lines.items()], [*document.defaults.items()]])])
    return document


def _check(path: Path, text: str, schema_name: str, problems: Problems) -> Document:
    from oloproof.config.schemas import schema
    from oloproof.config.validation import Normalizer, mistakes
    from oloproof.config.variants import expand_variants
    from oloproof.config.yaml_reader import YamlReader

    try:
        reader = YamlReader(shown(path), text)
    except ConfigError as error:
        raise ConfigError(*map(_discreet, error.problems)) from None
    root = schema(schema_name)
    if schema_name == "oloproof":
        expand_variants(reader)
        whole = {"type": "object", "additionalProperties": root["properties"]["system"]}
        root = root | {"properties": root["properties"] | {"variants": whole}}
    problems.found += map(_discreet, reader.problems)
    normalizer = Normalizer(root, reader.typed)
    data = normalizer.normalize(reader.data, root)
    document = Document(path, text, data, reader.lines, normalizer.defaults, [*reader.broken])
    told = set()
    for mistake in mistakes(data, root):
        problem = document.problem(mistake.at, mistake.message, mistake.hint)
        # Every variant inherits a mistake in the system, which is told once.
        inherited = mistake.at[:1] == ("variants",) and (problem.line, problem.hint) in told
        if mistake.at not in reader.broken and not inherited:
            problems.found.append(problem)
            told.add((problem.line, problem.hint))
        if mistake.breaks is not None:
            document.broken.append(mistake.breaks)
    return document


def _discreet(problem: Problem) -> Problem:
    return problem._replace(
        message=_TYPED_SECRET.sub(r"\1…", problem.message),
        source=_TYPED_SECRET.sub(r"\1…", problem.source),
    )
