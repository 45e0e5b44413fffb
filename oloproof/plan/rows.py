"""Makes a case's targets, and gives each its key once the results that it needs are known."""

from collections.abc import Iterator, Sequence
from typing import Any

from oloproof.core.canonical import compact, digest, order_of
from oloproof.core.records import NOT_JUDGED, Case, Cell, Outcome, Parts, Result, Status
from oloproof.graph.steps import Use
from oloproof.plan.selection import Selection
from oloproof.plan.targets import PlannedStep, Row, Target

_MISSING = Cell(Status.ERROR)
_OK, _ANSWER = Status.OK, Use.ANSWER  # Looking an enum's member up is slow.


def link_columns(steps: Sequence[PlannedStep]) -> None:
    """Give each step its column, and those of the steps that it needs."""
    columns = {step.name: column for column, step in enumerate(steps)}
    for column, step in enumerate(steps):
        step.column = column
        in_row = (n for n in step.spec.needs if n.step in columns and n.use is not Use.BASELINE)
        step.needs = [(columns[need.step], need) for need in in_row]
        for needed in dict.fromkeys(needed for needed, _ in step.needs):
            steps[needed].dependants.append(step)


def rows_of(
    cases: list[Case], steps: Sequence[PlannedStep], selection: Selection, replicates: range
) -> Iterator[Row]:
    """A target is wanted if it is named, or is needed by one that is wanted."""
    forced = {step.name for step in steps if selection.rebuilds(step.spec)}
    usable = [None if s.needs_baseline and selection.sides is None else s for s in steps]
    for case in cases:
        named = wanted = selection.named(case)
        covering = [step if step and step.action.covers(case) else None for step in usable]
        if not selection.whole:
            wanted = _with_needs([s for s in covering if s and s.name in named], covering)
        for replicate in replicates:
            yield [
                Target(s, case, replicate, s.name in wanted, s.name in forced and s.name in named)
                if s
                else None
                for s in covering
            ]


def give_key(target: Target, row: Row) -> bool:
    """Give a target its key. False if it must wait for another target, or that one had an error."""
    step, case = target.step, target.case
    answer: Any = None
    for column, need in step.needs:
        if (needed := row[column]) is None:
            continue
        if needed.result is None and needed.implied is None:
            return False
        if need.use is _ANSWER:
            answer = needed.result
            if answer is None or answer.status != _OK:
                failed = need.fallback is not None
                target.implied = Cell(_OK, value=need.fallback) if failed else _MISSING
                return False
    replicate = target.replicate
    own = {}
    for name, read in step.readers:
        if part := read(case, replicate, answer):
            own[name] = part
    own |= step.action.case_parts(case)
    if step.observed_names:
        own |= _observed_parts(step, answer)
    if step.needs_baseline:
        if (other := target.baseline) is None or other.status != _OK:
            target.implied = _MISSING
            return False
        theirs = {name: read(case, replicate, other) for name, read in step.readers}
        theirs |= _observed_parts(step, other)
        own["the baseline's answer"] = digest(theirs)
    if len(step.needs) > (answer is not None):
        if (verdicts := _verdict_parts(target, row)) is None:
            target.implied = _MISSING
            return False
        own |= verdicts
    target.key = step.key(case, replicate, own)
    return True


def _observed_parts(step: PlannedStep, answer: Result) -> Parts:
    values = step.observed_values(answer)
    return {name: digest(value) + order_of(value) for name, value in values.items()}


def _verdict_parts(target: Target, row: Row) -> Parts | None:
    """None if a verdict that it needs is missing. A requirement that is met adds no part."""
    parts, missing = {}, False
    for column, need in target.step.needs:
        needed, value = row[column], None
        if need.use is Use.FINDING:
            if needed is not None:
                found = needed.result
                parts[need.step] = compact([found.value, found.output_digest] if found else None)
            continue
        if needed is not None and need.use is not Use.ANSWER:
            value = needed.value
            missing = missing or value is None
        if need.use is Use.PASS and value is False:
            note = f"it was not judged, because it requires `{need.step}`, which failed"
            target.shortcut = Outcome(need.fallback, note=note)
            return {NOT_JUDGED: compact([need.step, need.fallback])}
        if need.use is Use.VERDICT:
            parts[f"verdicts.{need.step}"] = compact(value)
    return None if missing else parts


def _with_needs(pending: list[PlannedStep], covering: list[PlannedStep | None]) -> set[str]:
    found = set()
    while pending:
        if (step := pending.pop()).name not in found:
            found.add(step.name)
            pending += filter(None, (covering[column] for column, _ in step.needs))
    return found
