"""Replays a logged chat as a conversation, so that the same evaluators can read it."""

from oloproof import CONVERSATION, current_case


def replay(chat: dict[str, list[list[str]]]) -> dict[str, int]:
    turns = [
        {"index": index, "asked": asked, "answer": answer}
        for index, (asked, answer) in enumerate(chat["exchanges"], 1)
    ]
    recorded = {"turns": turns, "declared_turns": len(turns), "truncated": False}
    current_case().artifact(CONVERSATION, recorded)
    return {"messages": len(turns)}
