"""The `conversation/v1` artifact, whether oloproof recorded it or a system did."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from oloproof.core.values import as_text
from oloproof.sdk import CONVERSATION


class Ending(StrEnum):
    """The ways in which a conversation can end."""

    GOAL_REACHED = "goal_reached"
    USER_LEFT = "user_left"
    TURN_LIMIT = "turn_limit"
    SYSTEM_ENDED = "system_ended"
    UNANSWERED = "unanswered"


class Turn(NamedTuple):
    """A user's message and the system's answer to it."""

    asked: str
    answer: str | None = None

    @classmethod
    def of(cls, asked: Any, answer: Any) -> Turn:
        """A blank answer is no answer."""
        text = "" if answer is None else as_text(answer)
        return cls(as_text(asked), text if text.strip() else None)


class Conversation(NamedTuple):
    """A recorded chat between a user and the system."""

    turns: list[Turn]
    declared_turns: int | None = None
    truncated: bool = False
    ending: str | None = None  # Only where a simulated user played.

    @classmethod
    def among(cls, artifacts: Mapping[str, Any] | None) -> Conversation | None:
        data = (artifacts or {}).get(CONVERSATION)
        turns = data.get("turns") if isinstance(data, dict) else None
        if not isinstance(turns, list) or not all(
            isinstance(t, dict) and "asked" in t for t in turns
        ):
            return None
        assert isinstance(data, dict)
        declared, ending = data.get("declared_turns"), data.get("ending")
        return cls(
            [Turn.of(turn["asked"], turn.get("answer")) for turn in turns],
            declared if isinstance(declared, int) else None,
            bool(data.get("truncated")),
            ending if isinstance(ending, str) else None,
        )

    def artifact(self) -> dict[str, Any]:
        turns = [{"index": number, **turn._asdict()} for number, turn in enumerate(self.turns, 1)]
        return self._asdict() | {"turns": turns}

    def exchanges(self) -> list[dict[str, str | None]]:
        """As prompts show it."""
        return [{"user": asked, "assistant": answer} for asked, answer in self.turns]

    def transcript(self) -> str:
        """The conversation as text.

        A message's further lines are indented, so that none can pose as the other speaker.
        """
        messages = (
            f"{who}: {text or '(no answer)'}".replace("\n", "\n    ")
            for turn in self.turns
            for who, text in zip(("User", "System"), turn, strict=True)
        )
        return "\n".join(messages)
