"""Checks an agent's tool calls: those that it must make, those that it must not, and how many."""

import re
from collections.abc import Iterator
from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import ToolCallSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Outcome
from oloproof.core.values import (
    ABSENT,
    brief,
    count,
    equal,
    kind_of,
    lookup,
    parse_json,
    split_path,
)
from oloproof.evaluators.base import Check, Unjudgeable
from oloproof.evaluators.call_matching import Matcher, ToolCall
from oloproof.evaluators.documents import found_by
from oloproof.expr.literals import items_in
from oloproof.graph.actions import Answer

_ARGUMENTS = ("arguments", "args", "kwargs", "input", "parameters")
_INCIDENTAL = ("name", "function", "id", "call_id", "type", "turn", "result")
_FORM = "A call is a name, or {name: …, arguments: {…}}."
_MESSAGES = (
    "Give a list of calls, or a whole conversation in OpenAI's, Anthropic's or LangChain's form."
)
_NAME = re.compile(r"[\w./-]+(:[\w./-]+)*")
_MOST_LISTED = 12


class ToolCalls(Check):
    """The `tool_calls` evaluator."""

    options = typed(ToolCallSettings)

    may_hang = False  # Importing scipy would count against its time.

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        options = self.options
        self._actual = self.expression(options.actual)
        self._path = split_path(options.expected_field)
        self._matcher = Matcher(options.arguments)
        try:
            self._forbidden = _calls_in(options.forbidden or [], "forbidden")
        except Unjudgeable as error:
            raise section.error("forbidden", *error.args) from None
        limits = (options.max_calls, options.max_repeats)
        self._has_own_rules = bool(self._forbidden) or limits != (None, None)

    def case_paths(self) -> list[tuple[str, ...]]:
        return [("expected", *self._path)]

    def applies(self, case: Case) -> bool:
        return self._has_own_rules or self._expected(case) is not None

    def check(self, answer: Answer) -> Outcome:
        self.require_observed(scope := answer.scope())
        made = _made_in(found_by(self._actual, scope, "actual", _MESSAGES))
        faults = [*self._broken_rules(made)]
        if (expected := self._expected(answer.case)) is not None:
            faults += self._mismatches(_calls_in(expected, "expected"), made)
        if not faults:
            return Outcome(True)
        return Outcome(False, note=f"{'; '.join(faults)}. It called: {_listed(made) or 'nothing'}")

    def _expected(self, case: Case) -> Any:
        found = lookup(case.expected, self._path)
        return None if found is ABSENT else items_in(found)

    def _broken_rules(self, made: list[ToolCall]) -> Iterator[str]:
        options = self.options
        if banned := [c for c in made if any(_may_be(each, c) for each in self._forbidden)]:
            yield f"{_listed(banned)} is forbidden"
        if options.max_calls is not None and len(made) > options.max_calls:
            yield f"it made {count(len(made), 'call')}, and the limit is {options.max_calls}"
        for call in made if options.max_repeats else ():
            times = sum(c.name == call.name and equal(c.arguments, call.arguments) for c in made)
            if times > (limit := options.max_repeats or 0):
                yield f"it made the same call to {call.name} {times} times; the limit is {limit}"
                break

    def _mismatches(self, expected: list[ToolCall], made: list[ToolCall]) -> Iterator[str]:
        mode = self.options.match
        absent, extra = self._matcher.unmatched(expected, made)
        if absent and mode != "only":
            yield f"it never called {_listed(absent)}{_nearest(absent[0], extra, self._matcher)}"
        if extra and mode in ("exact", "only"):
            yield f"{_listed(extra)} was not expected"
        is_ordered = mode in ("in_order", "exact") and not absent
        if is_ordered and (late := self._matcher.first_out_of_order(expected, made)):
            yield f"{late} was out of order"


def _may_be(forbidden: ToolCall, call: ToolCall) -> bool:
    """Arguments that cannot be read may have been the forbidden ones."""
    if isinstance(call.arguments, dict):
        return Matcher("subset").fits(forbidden, call)
    return forbidden.name == call.name


def _made_in(value: Any) -> list[ToolCall]:
    from oloproof.apis.transcripts import is_message, tool_calls_in

    if isinstance(value, dict):
        value = value.get("messages", [value])
    if isinstance(value, list) and any(map(is_message, value)):
        if (value := tool_calls_in(value)) is None:
            raise Unjudgeable(
                "`actual` holds messages that are incomplete, or in another form", _MESSAGES
            )
    elif not isinstance(value, list):
        raise Unjudgeable(f"`actual` is {kind_of(value)}, not a list", _MESSAGES)
    calls = enumerate(_calls_in(value, "actual"))
    return [call._replace(turn=(place,)) if call.turn is None else call for place, call in calls]


def _calls_in(value: Any, key: str) -> list[ToolCall]:
    return [_call(item, key) for item in (value if isinstance(value, list) else [value])]


def _call(item: Any, key: str) -> ToolCall:
    if isinstance(item, str) and _NAME.fullmatch(item.strip()):
        return ToolCall(item.strip())
    inner = item.get("function") if isinstance(item, dict) else None
    fields = item | inner if isinstance(inner, dict) else item
    if not (isinstance(fields, dict) and isinstance(fields.get("name"), str)):
        raise Unjudgeable(f"{brief(item)} in `{key}` is not a tool call", _FORM)
    arguments = next((fields[name] for name in _ARGUMENTS if name in fields), ABSENT)
    unknown = [name for name in fields if name not in (*_ARGUMENTS, *_INCIDENTAL)]
    if unknown and arguments is ABSENT:  # It may hold the arguments, which would go unchecked.
        raise Unjudgeable(f"a call in `{key}` has the unknown key '{unknown[0]}'", _FORM)
    if isinstance(arguments, str) and (data := parse_json(arguments or "{}")) is not ABSENT:
        arguments = data
    return ToolCall(fields["name"], ABSENT if arguments is None else arguments, fields.get("turn"))


def _nearest(absent: ToolCall, extra: list[ToolCall], matcher: Matcher) -> str:
    """Names the arguments in which a call to the right tool differed."""
    other = next((call for call in extra if call.name == absent.name), None)
    if not (other and isinstance(absent.arguments, dict) and isinstance(other.arguments, dict)):
        return ""

    def differs(name: str) -> bool:
        sides = ({n: v for n, v in c.arguments.items() if n == name} for c in (absent, other))
        return not matcher.fits(*(ToolCall("", side) for side in sides))

    names = [name for name in absent.arguments | other.arguments if differs(name)]
    return f" (its call to that tool differed in {', '.join(names)})"


def _listed(calls: list[ToolCall]) -> str:
    rest = len(calls) - _MOST_LISTED
    named = ", ".join(map(str, calls[:_MOST_LISTED]))
    return f"{named} and {rest} more" if rest > 0 else named
