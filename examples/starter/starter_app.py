"""The system under test. Put a call to your own application in its place."""

import re

WORDS = {
    "positive": {"love", "great", "perfect", "fast", "excellent", "happy", "recommend"},
    "negative": {"broke", "late", "awful", "refund", "worst", "leaks", "rude"},
}


def classify(review: dict[str, str]) -> dict[str, str]:
    """Gets a case's `input`, and returns any JSON data."""
    words = set(re.findall(r"\w+", review["text"].lower()))
    for label, signs in WORDS.items():
        if found := sorted(words & signs):
            return {"label": label, "reason": f"it says {', '.join(found)}"}
    return {"label": "neutral", "reason": "it has no strong word"}
