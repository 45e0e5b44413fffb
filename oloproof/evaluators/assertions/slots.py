"""A slot: the step that checks the item at one position, in each case that has its kind there."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.records import PART, Case, Failure, Outcome, Parts
from oloproof.evaluators.assertions.items import (
    Block,
    Item,
    Items,
    is_code,
    model_block,
    observed_in,
    shared_by_slot,
)
from oloproof.evaluators.base import AsyncEvaluator, Check, Evaluator, Judge, Unjudgeable
from oloproof.evaluators.similar import Similar
from oloproof.expr import ExpressionError
from oloproof.graph.actions import Answer
from oloproof.providers.model import Model
from oloproof.worker.launch import Launch
from oloproof.worker.runtime import Runtime

_NULL = Outcome(False, note="what it checks is null", artifacts={"score": 0.0})


@dataclass(frozen=True)
class SlotSection(Section):
    """All that is needed to make the slot again, as a cluster's worker does."""

    parent: Section
    position: str
    example: Block


class Slot(Evaluator):
    """The evaluator for the items of one kind at one position."""

    section: SlotSection

    def __init__(
        self, section: SlotSection, workspace: Workspace, items: Items | None = None
    ) -> None:
        self._items = items or Items(section.parent, workspace)
        example = self._items.item(section.example)
        self._lead = lead = self._items.item(shared_by_slot(section.example)).evaluator
        super().__init__(section, lead.workspace)
        self._kind, self.reads = example.kind, example.reads
        self.paid, self.runs_code, self.sees_secrets = lead.paid, lead.runs_code, lead.sees_secrets
        self.replay = lead.replay
        self.parent: Evaluator | None = None

    @property
    def threshold(self) -> None:
        """Each item's own has been applied already."""
        return None

    def settings(self) -> dict[str, Any]:
        """An item's own settings are a part of its target's key, so moving it reruns nothing."""
        return self._lead.settings() if self.runs_code else {"kind": self._kind}

    def covers(self, case: Case) -> bool:
        item = self._items.of(case).get(self.section.position)
        is_selected = self.parent is None or self.parent.selects(case)
        return item is not None and item.kind == self._kind and is_selected

    def case_parts(self, case: Case) -> Parts:
        item = self._item(case)
        return {"the assertion": item.key} | item.evaluator.case_parts(case)

    def _item(self, case: Case) -> Item:
        return self._items.of(case)[self.section.position]

    def _given(self, answer: Answer) -> Answer | Outcome:
        """The answer as the item is to see it, or the outcome if there is nothing to see."""
        if (expression := self._item(answer.case).output) is None:
            return _NULL if answer.output is None and self._is_negated(answer) else answer
        try:
            self.require_observed(scope := answer.scope())
            value = expression.evaluate(scope)
        except Unjudgeable as error:
            return error.outcome()
        except ExpressionError as error:
            return Outcome(failure=Failure(str(error), group=str(error).partition(":")[0]))
        return _NULL if value is None else answer._replace(output=value)

    def _is_negated(self, answer: Answer) -> bool:
        block = self._item(answer.case).block
        return bool(block.get("not")) and "check" not in block  # An expression negates itself.

    def _finding(self, answer: Answer, outcome: Outcome) -> Outcome:
        """A verdict, with a score from 0 to 1 for its group to weigh."""
        if outcome.failure is not None:
            return outcome._replace(artifacts=None)
        evaluator, note = self._item(answer.case).evaluator, outcome.note
        passed, score = outcome.value, (outcome.artifacts or {}).get("score", float(outcome.value))
        if evaluator.range is not None:
            low, high = evaluator.range
            # A cosine runs from -1, and yet counts as it is.
            share = score if isinstance(evaluator, Similar) else (score - low) / (high - low)
            passed = (
                evaluator.threshold.applied(score)
                if evaluator.threshold
                else not self._is_negated(answer)
            )
            note = "; ".join(filter(None, (f"it scored {score:.4g}", note)))
            score = 1 - share if evaluator.lower_is_better else share
        if self._is_negated(answer):
            passed, score = not passed, 1 - score
            note = (
                note
                if passed
                else "; ".join(
                    filter(None, ("the check passed, and `not` requires it to fail", note))
                )
            )
        return outcome._replace(value=bool(passed), note=note, artifacts={"score": score})


class InlineSlot(Slot, Check):
    """A slot for built-in checks."""

    may_hang = False  # Each item keeps to its own time limit.

    def check(self, answer: Answer) -> Outcome:
        if isinstance(given := self._given(answer), Outcome):
            return given
        return self._finding(answer, self._item(answer.case).evaluator.run_inline(given))


class PooledSlot(Slot, AsyncEvaluator):
    """A slot for items that run code or ask a model. They share one process or one connection."""

    @property
    def is_observed(self) -> bool:
        return self._lead.is_observed

    @property
    def command(self) -> list[str]:
        return self._lead.command

    def models(self) -> Sequence[Model]:
        return self._lead.models()

    def launch(self) -> Launch | None:
        return self._lead.within(self.workspace).launch()

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Judge]:
        async def judge(answer: Answer) -> Outcome:
            if isinstance(given := self._given(answer), Outcome):
                return given
            return self._finding(answer, await ask(given))

        lead = self._lead.within(self.workspace)
        lead.chooser = lambda answer: self._item(answer.case).evaluator
        async with lead.connect(runtime) as ask:
            yield judge


def make_slot(parent: Evaluator, items: Items, position: str, example: Block) -> Slot:
    """Its name says its position and, unless it is a plain check, its kind."""
    item, lead = items.item(example), items.item(shared_by_slot(example)).evaluator
    written = {k: v for k, v in lead.section.written.items() if is_code(example) or k == "type"}
    section = SlotSection(lead.section.document, (), written, items.section, position, example)
    slot = (PooledSlot if isinstance(lead, AsyncEvaluator) else InlineSlot)(
        section, items.workspace, items
    )
    words = [example["type"]] if is_code(example) or model_block(example) else observed_in(item)
    slot.criterion = " ".join([f"{parent.criterion}{PART}{position}", *words])
    if any(each.criterion == slot.criterion for each in parent.parts) or is_code(example):
        slot.criterion += f" {item.kind[:6]}"
    slot.parent, slot.part_of = parent, parent.criterion
    return slot
