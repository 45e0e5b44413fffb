"""Makes an evaluator of each item in an `assert` list."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from oloproof.config.dataset.source import ASSERT
from oloproof.config.document import Section
from oloproof.config.schemas import schema
from oloproof.config.workspace import Workspace
from oloproof.core.calls import OBSERVED_NAMES
from oloproof.core.canonical import compact, digest
from oloproof.core.records import Case
from oloproof.core.values import brief, parse_json
from oloproof.evaluators.base import Evaluator
from oloproof.evaluators.model_judge import ModelJudge
from oloproof.evaluators.similar import Similar
from oloproof.evaluators.types import class_of
from oloproof.evaluators.user_code import CodeEvaluator
from oloproof.expr import Expression

GROUP, TODO = "group", "todo"
OWN_KEYS = ("not", "weight", "output", "description", "criterion")
"""The keys that an item has because it is an item. Its evaluator never sees them."""

_OF_THE_PROCESS = (
    "type",
    "callable",
    "command",
    "inputs",
    "env",
    "timeout_s",
    "replay",
    "replay_also",
)
_TELLING = ("value", "pattern", "check", "score", "rubric_text", "callable", "command", "reason")

Block = dict[str, Any]


class Item(NamedTuple):
    """One assertion, compiled into an evaluator."""

    block: Block
    evaluator: Evaluator
    output: Expression | None  # What it checks in place of the output.
    reads: tuple[str, ...]
    kind: str  # Items of one kind can share a slot: they read the same, and run in the same way.
    key: str  # All that can change its finding.


def walk(blocks: Sequence[Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each item with its position, such as 2, or 2.1 for the first in a group."""
    for number, block in enumerate(blocks, 1):
        yield f"{prefix}{number}", block
        if isinstance(block, dict) and block.get("type") == GROUP:
            yield from walk(block[ASSERT], f"{prefix}{number}.")


def label_of(block: Block) -> str:
    if "description" in block:
        return str(block["description"])
    telling = next((brief(block[key], 60) for key in _TELLING if key in block), "")
    return " ".join(filter(None, ("not" if block.get("not") else "", block["type"], telling)))


def model_block(block: Block) -> str | None:
    """The key of the evaluator that has this item's model, if it needs one."""
    kind = class_of(block["type"])
    return "judge" if issubclass(kind, ModelJudge) else "embeddings" if kind is Similar else None


def is_code(block: Block) -> bool:
    return issubclass(class_of(block["type"]), CodeEvaluator)


def shared_by_slot(block: Block) -> Block:
    """The settings that a slot's process is started with. The rest come with each case."""
    return {key: block[key] for key in _OF_THE_PROCESS if key in block} if is_code(block) else block


class Items:
    """Compiles each case's assertions, and remembers them.

    `section` is the block of the `assertions` evaluator.
    """

    def __init__(self, section: Section, workspace: Workspace) -> None:
        self.section = section
        self.workspace = workspace
        self.common: list[Block] = section[ASSERT] or []
        self._made = lru_cache(maxsize=8192)(self._make)
        self._last: tuple[str, dict[str, Item]] | None = None

    def blocks_of(self, case: Case) -> list[Block]:
        return [*self.common, *(case.assertions or ())]

    def of(self, case: Case) -> dict[str, Item]:
        """By position, the items that are checked. Every slot asks about one case in turn."""
        if self._last is None or self._last[0] != case.assertions_digest:
            found = walk(self.blocks_of(case))
            items = {at: self.item(b) for at, b in found if b["type"] not in (GROUP, TODO)}
            self._last = case.assertions_digest, items
        return self._last[1]

    def item(self, block: Block) -> Item:
        return self._made(compact(block))

    def _make(self, text: str) -> Item:
        block = parse_json(text)
        evaluator = class_of(block["type"])(self._section_of(block), self.workspace).checked()
        if isinstance(evaluator, ModelJudge):
            evaluator.replays = True  # So a new `threshold` or `not` pays for nothing.
        output = Expression(block["output"]) if "output" in block else None
        roots = (path[0] for path in (output.paths if output else ()))
        reads = tuple(dict.fromkeys([*evaluator.reads, *roots]))
        kind = [reads, shared_by_slot(block) if is_code(block) else model_block(block)]
        own = [block.get("not", False), block.get("output"), evaluator.threshold]
        key = digest([block["type"], evaluator.identity(), own])
        return Item(block, evaluator, output, reads, digest(kind), key)

    def _section_of(self, block: Block) -> Section:
        """An evaluator's block, with the model of the config. Its mistakes point at that model."""
        from oloproof.config.validation import Normalizer

        model, own = model_block(block), {k: v for k, v in block.items() if k not in OWN_KEYS}
        place = self.section.child(model) if model else self.section
        if block.get("not") and "check" in own:
            # Negated inside the language, where a check that ends as null still fails.
            own["check"] = f"not ({own['check']})"
        root = schema("oloproof")
        normalizer = Normalizer(root, {})
        data = normalizer.normalize(
            own | (place.written if model else {}), root["definitions"][block["type"]]
        )
        line = place.document.problem(place.at, "").line
        return replace(
            place.document, data=data, lines={(): line}, defaults=normalizer.defaults
        ).top


def observed_in(item: Item) -> list[str]:
    return [name for name in item.reads if name in OBSERVED_NAMES]
