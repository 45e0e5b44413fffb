"""One verdict for a case, from what each of its assertions found."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from oloproof.config.dataset.source import ASSERT
from oloproof.config.document import Section
from oloproof.config.settings import AssertionsSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.canonical import compact, digest
from oloproof.core.metrics import Family, Metric
from oloproof.core.records import PART, Case, Failure, Finding, Outcome, Parts
from oloproof.core.verdicts import ITEMS
from oloproof.evaluators.assertions.items import (
    GROUP,
    TODO,
    Block,
    Items,
    label_of,
    model_block,
    walk,
)
from oloproof.evaluators.assertions.layout import Layout
from oloproof.evaluators.assertions.slots import make_slot
from oloproof.evaluators.base import Check
from oloproof.evaluators.rubric_judge import ROLE
from oloproof.graph.actions import Answer
from oloproof.providers.model import Model

_ROUNDING = 1e-9


class _Found(NamedTuple):
    position: str
    block: Block
    finding: Finding


class Assertions(Check):
    """The `assertions` evaluator, which combines the findings of a case's items."""

    options = typed(AssertionsSettings)

    family = Family.ASSERTIONS
    may_hang = False
    sees_secrets = False

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self.items = Items(section, workspace)
        self.reads = ()
        self._named = ""  # If set, only the items with this `criterion` count.
        self._rests_on: tuple[str, ...] = ()
        self._models = {
            key: Model(section.child(key), workspace)
            for key in ("judge", "embeddings")
            if key in section
        }

    def fit(self, layout: Layout) -> list["Assertions"]:
        """Take the slots that a dataset needs. Gives an evaluator for each criterion in it."""
        for position, example in layout.slots:
            self.parts = [*self.parts, make_slot(self, self.items, position, example)]
        further = []
        for name, is_judged in layout.criteria.items():
            if name != self.criterion:
                further.append(named := copy(self))
                named.criterion = named._named = name
                named._rests_on = (self.criterion,) if is_judged else ()
        self.model_judged = any(model_block(example) == "judge" for _, example in layout.slots)
        return further

    def models(self) -> Sequence[Model]:
        return [*self._models.values()]

    def settings(self) -> dict[str, Any]:
        """The settings that people validate.

        No item is among them, so adding a case keeps the validation.
        """
        models = {name: model.settings() for name, model in self._models.items()}
        return models | {"prompt": ROLE, "of": self._named}

    def selection_settings(self) -> list[Any]:
        return [*super().selection_settings(), compact(self.items.common)]

    def refined(self, metric: Metric) -> Metric:
        identity = digest([metric.identity, self.items.common])
        return metric._replace(identity=identity, needs=self._rests_on)

    def applies(self, case: Case) -> bool:
        if not self._named:
            return bool(case.assertions_digest or self.items.common)
        blocks = walk(self.items.blocks_of(case))
        return any(str(block.get("criterion")) == self._named for _, block in blocks)

    def why_excluded(self, case: Case) -> str:
        return super().why_excluded(case) if self.applies(case) else f"None has an `{ASSERT}` list."

    def case_parts(self, case: Case) -> Parts:
        return {"the assertions": digest([self.items.common, case.assertions_digest])}

    def check(self, answer: Answer) -> Outcome:
        by_position = {
            step.partition(PART)[2].partition(" ")[0]: each
            for step, each in answer.findings.items()
        }
        found = [*_findings(self.items.blocks_of(answer.case), by_position)]
        if self._named:
            counted = [each for each in found if str(each.block.get("criterion")) == self._named]
            verdict = _all_of(counted, heeds_weights=False)
            return _outcome(verdict, None)
        verdict = _all_of([each for each in found if "." not in each.position], heeds_weights=True)
        return _outcome(verdict, {ITEMS: [*map(_listed, found)]})


def _findings(
    blocks: list[Block], slots: Mapping[str, Finding], prefix: str = ""
) -> Iterator[_Found]:
    """Each item's finding. A group's comes before those of its own items."""
    for number, block in enumerate(blocks, 1):
        position = f"{prefix}{number}"
        if block["type"] == TODO:
            yield _Found(position, block, Finding(None, None, "it has not been written yet"))
        elif block["type"] == GROUP:
            inner = [*_findings(block[ASSERT], slots, f"{position}.")]
            own = [each for each in inner if each.position.rpartition(".")[0] == position]
            yield _Found(position, block, _of_group(block, own))
            yield from inner
        else:
            yield _Found(position, block, slots[position])


def _of_group(block: Block, members: list[_Found]) -> Finding:
    """With a threshold, the weighted mean of the scores decides, whichever items failed."""
    verdict = _all_of(members, heeds_weights=True)
    if missing := [each for each in members if each.finding.passed is None]:
        return _all_of(missing, heeds_weights=False) if "threshold" in block else verdict
    weighed = [(each.block.get("weight", 1), each.finding.score or 0) for each in members]
    total = sum(weight for weight, _ in weighed)
    score = sum(weight * score for weight, score in weighed) / total if total else 0
    if "threshold" not in block:
        return verdict._replace(score=score)
    why = f"it scored {score:.4g}, and needs {block['threshold']:g}"
    reason = "; ".join(filter(None, (why, verdict.reason)))
    return Finding(score >= block["threshold"] - _ROUNDING, score, reason)


def _all_of(members: list[_Found], heeds_weights: bool) -> Finding:
    """One that fails decides, even if another is missing. One with a weight of 0 cannot fail."""
    failed = [
        each
        for each in members
        if each.finding.passed is False and not (heeds_weights and each.block.get("weight") == 0)
    ]
    wrong = failed or [each for each in members if each.finding.passed is None]
    reason = "; ".join(f"{label_of(each.block)}: {each.finding.reason or 'fail'}" for each in wrong)
    return Finding(False if failed else None if wrong else True, None, reason)


def _outcome(verdict: Finding, artifacts: dict[str, Any] | None) -> Outcome:
    if verdict.passed is not None:
        return Outcome(verdict.passed, note=verdict.reason, artifacts=artifacts)
    hint = "`oloproof inspect RUN --case ID` shows each of a case's assertions."
    failure = Failure(verdict.reason, hint=hint, group="an assertion has no verdict")
    return Outcome(failure=failure, artifacts=artifacts)


def _listed(found: _Found) -> dict[str, Any]:
    """An item for reports. One that a model judged has the question to ask people too."""
    position, block, finding = found
    listed = {"position": position, "label": label_of(block), **finding._asdict()}
    if block["type"] not in (GROUP, TODO) and model_block(block) == "judge":
        asks = (
            "Does the output FAIL to meet this?"
            if block.get("not")
            else "Does the output meet this?"
        )
        listed["question"] = f"{asks} {block.get('rubric_text', label_of(block))}"
    return listed
