"""Evaluators that read a whole conversation."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import EveryTurnSettings, TurnsToGoalSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.conversation import Conversation, Ending
from oloproof.core.records import Case, Outcome
from oloproof.core.values import brief, count
from oloproof.evaluators.base import Check, Unjudgeable
from oloproof.evaluators.rubric_judge import RubricJudge
from oloproof.graph.actions import Answer
from oloproof.sdk import CONVERSATION


def conversation_of(answer: Answer) -> Conversation:
    if (found := Conversation.among(answer.artifacts)) is None:
        hint = (
            "Give the system a `simulated_user`, or have it record "
            "artifact(CONVERSATION, {'turns': [{'index': 1, 'asked': …, 'answer': …}]})."
        )
        raise Unjudgeable(f"the case has no {CONVERSATION} that can be read", hint)
    return found


class ConversationCheck(Check, ABC):
    """The base of the built-in checks on a conversation."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self.simulated = "simulated_user" in section.document.top.child("system")

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"simulated": self.simulated}

    @abstractmethod
    def fault(self, conversation: Conversation) -> str | None:
        """Why it fails. Each fault of a turn starts "turn N:", so that reports can mark it."""

    def check(self, answer: Answer) -> Outcome:
        fault = self.fault(conversation_of(answer))
        return Outcome(fault is None, note=fault or "")


class Completed(ConversationCheck):
    """Passes if every message of the user was answered."""

    def fault(self, conversation: Conversation) -> str | None:
        turns = conversation.turns
        if not turns:
            return "the conversation never began"
        if silent := [number for number, turn in enumerate(turns, 1) if turn.answer is None]:
            return "; ".join(f"turn {number}: it was not answered" for number in silent)
        # A recorded conversation declares how many messages its user had to send.
        if not self.simulated and (
            conversation.truncated or len(turns) < (conversation.declared_turns or 0)
        ):
            return f"it was cut off after {count(len(turns), 'turn')}"
        return None


class GoalReached(ConversationCheck):
    """Passes if the simulated user reached its goal."""

    def applies(self, case: Case) -> bool:
        return self.simulated

    def fault(self, conversation: Conversation) -> str | None:
        if conversation.ending == Ending.GOAL_REACHED:
            return None
        return f"it ended as {conversation.ending}, after {count(len(conversation.turns), 'turn')}"


class TurnsToGoal(GoalReached):
    """Passes if the goal was reached within `max_turns`."""

    options = typed(TurnsToGoalSettings)

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self.criterion = self.options.criterion or f"goal_within_{self.options.max_turns}_turns"

    def fault(self, conversation: Conversation) -> str | None:
        late = len(conversation.turns) > self.options.max_turns
        took = f"the goal took {count(len(conversation.turns), 'turn')}"
        return super().fault(conversation) or (took if late else None)


class EveryTurn(ConversationCheck):
    """Passes if every answer meets the same conditions."""

    options = typed(EveryTurnSettings)

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        keys = ("contains", "not_contains", "regex", "not_regex", "max_chars")
        if not any(key in section for key in keys):
            raise section.error(
                None, "every_turn checks nothing", f"Add one of: {', '.join(keys)}."
            )
        if not all(phrase.strip() for phrase in self.options.contains or ()):
            raise section.error(
                "contains", "a blank phrase is found in every answer", "Give some text."
            )

    def fault(self, conversation: Conversation) -> str | None:
        if all(turn.answer is None for turn in conversation.turns):
            raise Unjudgeable("the conversation has no answer to check", "Have the system reply.")
        faults = (
            f"turn {number}: the answer {' and '.join(found)}"
            for number, turn in enumerate(conversation.turns, 1)
            if (found := [*self._faults(turn.answer or "")])
        )
        return "; ".join(faults) or None

    def _faults(self, answer: str) -> Iterator[str]:
        fold, flags = (str.casefold, re.IGNORECASE) if self.options.casefold else (str, 0)
        yield from (
            f"lacks {brief(p)}" for p in self.options.contains or () if fold(p) not in fold(answer)
        )
        yield from (
            f"holds {brief(p)}" for p in self.options.not_contains or () if fold(p) in fold(answer)
        )
        if self.options.regex and not re.search(self.options.regex, answer, flags):
            yield f"has no match for {self.options.regex}"
        if self.options.not_regex and (match := re.search(self.options.not_regex, answer, flags)):
            yield f"holds {brief(match[0])}"
        if self.options.max_chars and len(answer) > self.options.max_chars:
            yield f"has {len(answer):,} characters"


class ConversationJudge(RubricJudge):
    """A rubric judge that is shown the whole conversation."""

    shown_by_default = ("input", "expected", "conversation")
    subject = (
        "In the case, conversation is a chat between a user and the application, which is the "
        "assistant; input is its setting, and expected, if present, is a reference. Grade the "
        "assistant over the whole conversation, and never the user."
    )

    def scope(self, answer: Answer) -> dict[str, Any]:
        return answer.scope() | {"conversation": conversation_of(answer).exchanges()}
