"""What a system under test may import. It runs on the project's interpreter: stdlib only."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar, overload

CONVERSATION = "conversation/v1"
MESSAGES = "messages/v1"
RETRIEVAL = "retrieval/v1"
CONTEXT = "context/v1"
DECLARED = "__oloproof_system__"

F = TypeVar("F", bound=Callable[..., Any])


class TransientError(Exception):
    """A failure of something that the system depends on. Retried only when `retryable`."""

    def __init__(
        self, message: str, *, retryable: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        _require_amount("retry_after", retry_after)
        self.retryable = retryable
        self.retry_after = retry_after


class SimulatedUser(Protocol):
    """Call `opening`, then `reply` with each answer until it gives None."""

    def opening(self) -> str: ...

    def reply(self, answer: Any) -> str | None: ...

    async def aopening(self) -> str: ...

    async def areply(self, answer: Any) -> str | None: ...


class CurrentCase:
    """The case being built: its `id` and `replicate`, the system's `config`, and its records."""

    def __init__(self, case_id: str, config: Mapping[str, Any], replicate: int = 1) -> None:
        self.id = case_id
        self.config = config
        self.replicate = replicate
        self._request_id = -1
        self._last_messages = 0  # How many the last call of `messages` gave.
        self._thread = 0
        self._has_ended = False
        self._heard_at = 0.0  # When a piece of any model's reply last came.
        self._open_calls: set[Any] = set()
        self._late_jobs: set[Any] = set()
        self._calling_tasks: set[Any] = set()
        self._last_jobs: dict[Any, Any] = {}
        self._usage: list[tuple[str | None, int | None, int | None, float | None]] = []
        self._artifacts: dict[str, Any] = {}
        self._user: SimulatedUser | None = None

    def simulated_user(self) -> SimulatedUser:
        """The model that plays this case's persona."""
        if self._user is None:
            raise RuntimeError("there is no simulated user. Add `simulated_user` to the system.")
        return self._user

    def usage(
        self,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
        model: str | None = None,
    ) -> None:
        """Record one model call. Several add up, and together replace what was observed."""
        _require_amount("input_tokens", input_tokens)
        _require_amount("output_tokens", output_tokens)
        _require_amount("cost_usd", cost_usd)
        self._usage.append(
            (
                None if model is None else str(model),
                None if input_tokens is None else int(input_tokens),
                None if output_tokens is None else int(output_tokens),
                None if cost_usd is None else float(cost_usd),
            )
        )

    def artifact(self, kind: str, data: Any) -> None:
        """Keep JSON data beside the output, for evaluators to read as `artifacts[kind]`."""
        if not isinstance(kind, str) or not kind:
            raise TypeError(f"artifact(kind, data) needs a name as its kind, not {kind!r}")
        self._artifacts[kind] = data

    def retrieval(self, documents: Iterable[Any], id: str | None = None) -> None:
        """Record what a search found, best first. A later search in the case adds to the list.

        A document is an id, a dict, or one of LangChain's or LlamaIndex's. `id` is the dotted path
        to its id, such as "metadata.source".
        """
        if isinstance(documents, (str, bytes, Mapping, set, frozenset)):
            raise TypeError(f"retrieval() needs a ranked list, not {type(documents).__name__}")
        if self._request_id >= 0:
            found = [_candidate(each, id) for each in documents]
            self._artifacts.setdefault(RETRIEVAL, {"candidates": []})["candidates"] += found

    def messages(self, messages: Sequence[Any]) -> None:
        """Record an agent's messages, in OpenAI's or Anthropic's form, to give its `tool_calls`.

        A later call adds to them, unless it gives the same conversation again, grown longer.
        """
        if not isinstance(messages, (list, tuple)):
            raise TypeError(f"messages() needs a list of messages, not {type(messages).__name__}")
        given, earlier = list(messages), self._artifacts.get(MESSAGES, [])
        start = len(earlier) - self._last_messages
        is_longer = earlier[start:] == given[: self._last_messages]
        self._artifacts[MESSAGES] = (earlier[:start] if is_longer else earlier) + given
        self._last_messages = len(given)


ACTIVE_CASE: ContextVar[CurrentCase] = ContextVar("oloproof case")


def current_case(required: bool = True) -> CurrentCase:
    """The case that oloproof is building on this thread or task.

    Outside oloproof, `required=False` gives a case that records nothing.
    """
    case = ACTIVE_CASE.get(None)
    if case is None and not required:
        return CurrentCase("", {})
    if case is None:
        raise RuntimeError(
            "current_case() works only while oloproof is calling the system. In a thread of "
            "your own, call it before the thread starts and pass the case in."
        )
    return case


@overload
def system(function: F, /) -> F: ...
@overload
def system(
    *,
    name: str | None = None,
    version: str | None = None,
    config: Mapping[str, Any] | None = None,
    timeout_s: float | None = None,
    records: Sequence[str] = (),
) -> Callable[[F], F]: ...
def system(
    function: F | None = None,
    /,
    *,
    name: str | None = None,
    version: str | None = None,
    config: Mapping[str, Any] | None = None,
    timeout_s: float | None = None,
    records: Sequence[str] = (),
) -> F | Callable[[F], F]:
    """Give a system defaults that oloproof.yaml may override. The function stays as it is."""
    _require_amount("timeout_s", timeout_s)

    def declare(target: F) -> F:
        declared = {
            "name": name,
            "version": version,
            "config": dict(config or {}),
            "timeout_s": timeout_s,
            "records": list(records),
        }
        setattr(target, DECLARED, declared)
        return target

    if function is not None and not callable(function):
        raise TypeError(f"@system takes keywords only: write @system(name={function!r})")
    return declare if function is None else declare(function)


def _candidate(document: Any, id_path: str | None) -> dict[str, Any]:
    score = None
    if isinstance(document, tuple) and len(document) == 2:
        document, score = document
    if hasattr(document, "node"):  # LlamaIndex's NodeWithScore.
        document, score = document.node, document.score
        id_path = id_path and id_path.removeprefix("node.")
    if isinstance(document, str) or hasattr(document, "__index__"):
        document = {"id": document}
    name = _first_field(document, [id_path] if id_path else ["doc_id", "id", "id_"])
    if name is None:
        raise TypeError(
            f"retrieval() found no {id_path or 'id'} in a {type(document).__name__}. Say where "
            'its id is, as in retrieval(documents, id="metadata.source").'
        )
    score = _first_field(document, ["score"]) if score is None else score
    candidate = {
        "doc_id": str(name),
        "text": _first_field(document, ["text", "page_content"]),
        "score": float(score) if score is not None and abs(float(score)) < float("inf") else None,
    }
    return {key: value for key, value in candidate.items() if value is not None}


def _first_field(holder: Any, paths: Sequence[str]) -> Any:
    """The value at the first of these dotted paths, of keys or attributes, that has one."""
    for path in paths:
        value = holder
        for step in path.split("."):
            value = value.get(step) if isinstance(value, Mapping) else getattr(value, step, None)
        if value is not None:
            return value
    return None


def _require_amount(name: str, value: Any) -> None:
    if value is None:
        return
    if isinstance(value, bool) or not hasattr(value, "__float__") or not 0 <= value < 1e15:
        raise ValueError(f"{name} must be a number, 0 or more, not {value!r}")
