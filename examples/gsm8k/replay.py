"""Looks up what a published model answered. No model is called."""

import json

from oloproof import current_case

with open("example_model_solutions.jsonl", encoding="utf-8") as file:
    ROWS = {row["question"]: row for row in map(json.loads, file)}


def solve(question: str) -> str:
    return ROWS[question][current_case().config["model"]]["solution"]
