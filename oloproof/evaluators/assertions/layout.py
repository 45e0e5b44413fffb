"""Checks every item in a dataset, and finds the slots and the criteria that its cases need."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from oloproof.config.dataset.index import content_key
from oloproof.config.dataset.source import ASSERT, Source
from oloproof.config.schemas import schema
from oloproof.core.canonical import compact
from oloproof.core.records import Case
from oloproof.errors import ConfigError, Problem, suggest
from oloproof.evaluators.assertions.items import GROUP, TODO, Block, Items, is_code, model_block
from oloproof.evaluators.base import Evaluator

MOST_ITEMS = 200
_MOST_PROBLEMS = 20
_NOT_IN_AN_ITEM = {
    **dict.fromkeys(
        ("provider", "model", "base_url", "api_key_env", "headers", "params"),
        "Models are named in oloproof.yaml, under the evaluator's `judge` and `embeddings`.",
    ),
    "rubric_file": "A row cannot read a file. Write `rubric_text`.",
}


class Layout(NamedTuple):
    """The steps and the named criteria that a dataset's assertions need."""

    slots: list[tuple[str, Block]]  # A position, and an example of one kind of item that is there.
    criteria: dict[
        str, bool
    ]  # Those that items name, and whether a model judges any of their items.


class _Mistake(Exception):
    """A position, a message and a hint."""


def layout_of(items: Items, source: Source) -> Layout:
    """Check a dataset's assertions, and give their layout. It is memoised by the files' content."""
    key = ["assertions", content_key(source), items.section.written]
    return Layout(*items.workspace.cache.remember(key, lambda: _Survey(items).of(source)))


class _Survey:
    def __init__(self, items: Items) -> None:
        self._items = items
        self._valid: set[str] = set()
        self._slots: dict[tuple[str, str], Block] = {}
        self._criteria: dict[str, bool] = {}

    def of(self, source: Source) -> Layout:
        from oloproof.config.dataset.cases import CaseReader

        reader, problems, common = CaseReader(source), dict[str, Problem](), self._items.common
        for case, _ in reader:
            try:
                self._check_case(case)
            except _Mistake as mistake:
                position, message, hint = mistake.args
                first, *rest = map(int, position.split("."))
                if first <= len(common):
                    at = (*self._items.section.at, ASSERT, first - 1)
                    problem = self._items.section.document.problem(at, message, hint)
                else:
                    path = [first - len(common), *rest]
                    where = f"assertion {'.'.join(map(str, path))}: {message}"
                    line = _line_of_item(source, reader.line_of(case.id), path)
                    [problem] = source.error(line, where, hint).problems
                problems.setdefault(message, problem)
                if len(problems) == _MOST_PROBLEMS:
                    break
        if problems:
            raise ConfigError(*problems.values())
        if not (
            self._slots or common or any(case.assertions_digest for case, _ in CaseReader(source))
        ):
            hint = f"Give the cases an `{ASSERT}` list, or remove this evaluator."
            raise self._items.section.error(
                "type", f"no case of {source.name} has assertions", hint
            )
        slots = sorted(self._slots.items(), key=lambda each: [*map(int, each[0][0].split("."))])
        return Layout([(position, block) for (position, _), block in slots], self._criteria)

    def _check_case(self, case: Case) -> None:
        blocks = self._items.blocks_of(case)
        for number, (position, _) in enumerate(self._visit(blocks, case, "", [], False), 1):
            if number > MOST_ITEMS:
                raise _Mistake(position, f"the case has over {MOST_ITEMS} assertions", "Split it.")

    def _visit(
        self, blocks: list[Any], case: Case, prefix: str, criteria: list[str], is_weighed: bool
    ) -> Iterator[tuple[str, Block]]:
        """`criteria` are those of the groups around it. It `is_weighed` if one has a threshold."""
        for number, block in enumerate(blocks, 1):
            position = f"{prefix}{number}"
            if (text := compact(block)) not in self._valid:
                for message, hint in self._mistakes(block):
                    raise _Mistake(position, message, hint)
                self._valid.add(text)
            yield position, block
            named = [*criteria, str(block["criterion"])] if "criterion" in block else criteria
            is_judged = block["type"] not in (GROUP, TODO) and model_block(block) == "judge"
            self._criteria |= {name: self._criteria.get(name, False) or is_judged for name in named}
            if block["type"] == GROUP:
                yield from self._visit(
                    block[ASSERT], case, f"{position}.", named, is_weighed or "threshold" in block
                )
            elif block["type"] != TODO:
                item = self._items.item(block)
                for message, hint in _misfits(item.evaluator, block, case, is_weighed):
                    raise _Mistake(position, message, hint)
                self._slots.setdefault((position, item.kind), block)

    def _mistakes(self, block: Any) -> Iterator[tuple[str, str]]:
        from oloproof.config.validation import mistakes

        root, section = schema("dataset"), self._items.section
        types = root["definitions"]["item"]["properties"]["type"]["enum"]
        if not isinstance(block, dict) or "type" not in block:
            yield "an item needs its `type`", "Write one such as {type: contains, value: Paris}."
        elif block["type"] not in types:
            yield (
                f"an item cannot be of the type '{block['type']}'",
                suggest(str(block["type"]), types),
            )
        for key in _NOT_IN_AN_ITEM.keys() & block.keys():
            yield f"an item cannot have '{key}'", _NOT_IN_AN_ITEM[key]
        shallow = (
            block | {ASSERT: [{"type": TODO}]}
            if block["type"] == GROUP and _has_items(block)
            else block
        )
        for each in mistakes(shallow, root | {"$ref": f"#/definitions/{block['type']}"}):
            yield each.message.replace("the file", "the item"), each.hint
        if block["type"] in (GROUP, TODO):
            return
        if is_code(block) and not section["allow_code"] and block not in self._items.common:
            hint = "If you trust every row, set `allow_code: true` on the `assertions` evaluator."
            yield f"a `{block['type']}` item would run code that the dataset names", hint
        if (model := model_block(block)) and model not in section:
            hint = f"Add `{model}: {{provider: …, model: …}}` to the `assertions` evaluator."
            yield f"a `{block['type']}` item needs a model", hint
        try:
            # A program is only guessed to read them, from the words in its files.
            if self._items.item(block).evaluator.verdicts_read() and block["type"] != "command":
                yield "an item cannot read `verdicts`", "Make it an evaluator of its own."
        except ConfigError as error:
            yield error.problems[0].message, error.problems[0].hint


def _has_items(block: Block) -> bool:
    return isinstance(block.get(ASSERT), list) and bool(block[ASSERT])


def _misfits(
    evaluator: Evaluator, block: Block, case: Case, is_weighed: bool
) -> Iterator[tuple[str, str]]:
    """The mistakes in an item, including those that would make it impossible to fail."""
    if not evaluator.applies(case):
        yield (
            "it has nothing to compare with",
            "Give the case its `expected`, or the item a `value`.",
        )
    negated, value = block["type"] if block.get("not") else None, block.get("value")
    if negated == "contains" and isinstance(value, list) and value[1:] and "match" not in block:
        yield "with `not`, a list needs its `match`", "To ban each of them, add `match: any`."
    is_of_the_output = not {"field", "output"} & block.keys()
    if negated == "exact_match" and isinstance(value, int | float) and is_of_the_output:
        hint = "Put it in quotes. If the system gives a number, add `output: output`."
        yield "a text never equals this value, so the item could not fail", hint
    if evaluator.is_scored and not (is_weighed or block.get("weight") == 0):
        yield "it gives a score, so it needs a `threshold`", "Add one, here or on its group."


def _line_of_item(source: Source, position: int, path: list[int]) -> int:
    """In YAML an item has a line of its own. Elsewhere it has its row's."""
    from oloproof.config.yaml_reader import YamlReader

    start, file = [each for each in source.files() if each[0] <= position][-1]
    if file.suffix not in (".yaml", ".yml"):
        return position
    with file.open() as text:
        lines = YamlReader(file.name, text.read()).lines
    inside = tuple(step for number in path for step in (ASSERT, number - 1))
    rows = (at for at, line in lines.items() if line == position - start)
    return next((start + lines[*at, *inside] for at in rows if (*at, *inside) in lines), position)
