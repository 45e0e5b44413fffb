"""Several suites in one summary, which leads with those that blocked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from oloproof.core.values import count
from oloproof.errors import Exit, highest
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Action
from oloproof.report import rows, sentences
from oloproof.report.screen import Screen, clipped, one_line


class SuiteOutcome(NamedTuple):
    """One suite's gate, or the error that kept it from running."""

    label: str
    exit_code: int
    assessment: Assessment | None = None
    error: str = ""  # Why it has no assessment.

    @property
    def word(self) -> str:
        if self.assessment is None:
            return "ERROR" if self.exit_code else "REMOVED"
        decision = self.assessment.decision
        return decision.action if decision else "ERROR" if self.exit_code else "NO POLICY"


def worst_first(outcomes: Sequence[SuiteOutcome]) -> Iterator[SuiteOutcome]:
    left = sorted(outcomes, key=lambda each: each.word == Action.ALLOW)
    while left:
        code = highest(each.exit_code for each in left)
        yield from (each for each in left if each.exit_code == code)
        left = [each for each in left if each.exit_code != code]


def headline(outcomes: Sequence[SuiteOutcome]) -> str:
    code, total = highest(each.exit_code for each in outcomes), count(len(outcomes), "suite")
    if blocked := [each.label for each in worst_first(outcomes) if each.exit_code]:
        return f"Gate: BLOCK (exit {code}), by {len(blocked)} of {total}: {', '.join(blocked)}"
    words = [each.word for each in outcomes]
    if (undecided := words.count("NO POLICY")) == len(words):
        return f"No policy in {total}, so nothing was decided (exit {Exit.OK})"
    action = Action.WARN if Action.WARN in words or "REMOVED" in words else Action.ALLOW
    without = f", of which {undecided} had no policy" if undecided else ""
    return f"Gate: {action} (exit {Exit.OK}), in {total}{without}"


def suites_grid(outcomes: Sequence[SuiteOutcome]) -> rows.Grid:
    lines = [[e.label, e.word, str(int(e.exit_code)), _why(e)] for e in worst_first(outcomes)]
    return rows.Grid(["Suite", "Gate", "Exit", "Why"], lines)


def show_suites(screen: Screen, outcomes: Sequence[SuiteOutcome]) -> None:
    screen.line()
    screen.table(*suites_grid(outcomes))
    is_blocked = any(each.exit_code for each in outcomes)
    screen.line(Text(one_line(headline(outcomes)), "bold red" if is_blocked else "bold green"))


def _why(outcome: SuiteOutcome) -> str:
    if (assessment := outcome.assessment) is None:
        return clipped(outcome.error.partition("\n")[0], 300)
    if not assessment.run.is_decidable:
        return sentences.unfinished(assessment.run)
    rulings = assessment.decision.rulings if assessment.decision else ()
    open_rulings = [each for each in rulings if each.action != Action.ALLOW]
    open_rulings.sort(key=lambda each: each.action != Action.BLOCK)
    words = [f"{each.rule.id}: {each.state}" for each in open_rulings]
    if outcome.exit_code and not words:
        words = [*map(sentences.error_line, assessment.run.errors[:1]), *assessment.notes]
    if assessment.comparison and not any(each.rule.kind.compares for each in rulings):
        words.append("no rule compares it with the baseline")
    return "; ".join(words)
