"""Stale targets, grouped by cause."""

from oloproof.core.runs import SYSTEM
from oloproof.core.values import count
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey
from oloproof.report.screen import one_line


def cause_lines(survey: Survey) -> list[str]:
    """The system's come first. A new case's judges go without saying."""
    ordered = sorted(survey.causes.items(), key=lambda item: (item[0].step != SYSTEM, -item[1]))
    return [
        one_line(
            f"{count(n, 'case')}: {text}"
            if step == SYSTEM
            else f"judge `{step}`: {text} ({count(n, 'case')})"
        )
        for (step, text), n in ordered
    ]


def due_lines(plan: Plan, survey: Survey) -> list[str]:
    """The prepare steps that must run."""
    steps = plan.graph.by_name
    return [one_line(f"{steps[name].target}: {cause}") for name, cause in survey.due.items()]
