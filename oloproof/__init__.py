"""make for LLM tests: rebuild only what is stale, and decide on exact intervals."""

from oloproof.sdk import CONVERSATION, TransientError, current_case, system

__all__ = ["CONVERSATION", "TransientError", "current_case", "system"]
__version__ = "0.1.0"
