"""`explain`: the graph, what is stale and why, and the calls to come."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rich.text import Text
from rich.tree import Tree

from oloproof.compiler.suite import Suite
from oloproof.core.calls import Replay
from oloproof.core.runs import SYSTEM, Run
from oloproof.core.values import count
from oloproof.plan.causes import Causes
from oloproof.plan.coverage import blind_spots, tracked
from oloproof.plan.estimate import Estimate, estimate
from oloproof.plan.nodes import Freshness, Node
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey
from oloproof.report import figures
from oloproof.report.causes import cause_lines, due_lines
from oloproof.report.screen import Screen, one_line
from oloproof.report.sentences import listed

_STYLES = {Freshness.FRESH: "green", Freshness.STALE: "yellow", Freshness.WAITING: "cyan"}
_MOST_CAUSES = 20
_MOST_DETAILED = 5
_UNSEEN = (
    "Not seen: files outside the repository, variables that only a program's libraries read, and "
    "the insides of a remote service. `inputs`, `env`, `fingerprint` and `version` cover those."
)


class Explanation(NamedTuple):
    """A plan, with what `explain` needs to describe it."""

    plan: Plan
    survey: Survey
    causes: Causes
    history: Sequence[Run]
    suite: Suite

    def calls(self) -> dict[str, int]:
        return {step: self.survey.at_most(step) for step in self.plan.steps}

    def estimate(self) -> Estimate:
        suite = self.suite
        return estimate(
            self.calls(), self.history, suite.system_concurrency, suite.judge_concurrency
        )

    def traces(self) -> dict[str, dict[str, int]]:
        """Where nothing is fresh, the last run still shows what the code reads."""
        last = self.history[0].traces if self.history else {}
        return {step: reach or last.get(step, {}) for step, reach in self.survey.traces.items()}


def show_work(screen: Screen, explanation: Explanation, indent: int = 0) -> None:
    survey = explanation.survey
    lines = [*due_lines(explanation.plan, survey), *cause_lines(survey)]
    screen.line("Stale:" if lines else "Everything is fresh.", "" if indent else "bold", indent)
    for line in lines[:_MOST_CAUSES]:
        screen.line(line, indent=indent + 2)
    if len(lines) > _MOST_CAUSES:
        screen.line(
            f"and {len(lines) - _MOST_CAUSES} more causes; --format json has all", indent=indent + 2
        )
    calls = explanation.calls()
    system, limit = calls.pop(SYSTEM), "at most " if survey.waiting else ""
    steps = f"{count(len(survey.due), 'prepare step')}, " if survey.due else ""
    screen.line(
        f"To come: {steps}{count(system, 'system call')}, "
        f"{limit}{count(sum(calls.values()), 'judge call')}",
        indent=indent,
    )
    if survey.idle:
        return
    found, selection = explanation.estimate(), explanation.plan.selection
    if (
        found.model_calls
        and not selection.force
        and explanation.suite.system.replay.mode != Replay.NONE
    ):
        screen.line(
            "The code will run again, and pay only for model calls whose requests have changed.",
            indent=indent,
        )
        most = f"{count(found.model_calls, 'model call')}, {estimate_words(found)}"
        screen.line(f"At most: {most}", indent=indent)
    else:
        screen.line(f"Estimate: {estimate_words(found)}", indent=indent)


def estimate_words(found: Estimate) -> str:
    if found.seconds is None:
        return "none, with no earlier run to go by"
    words = [f"about {figures.duration(found.seconds)}"]
    if found.tokens:
        words.append(f"{found.tokens:,} tokens")
    if found.cost_usd is not None or found.partly_priced:
        words.append(cost_words(found))
    return ", ".join(words) + ", going by earlier runs"


def cost_words(found: Estimate) -> str:
    if found.cost_usd is None:
        return "cost unknown"
    return figures.dollars(found.cost_usd) + (
        " plus calls of unknown price" if found.partly_priced else ""
    )


def show_explanation(
    screen: Screen,
    explanation: Explanation,
    nodes: Sequence[Node],
    variants: Mapping[str, Explanation],
) -> None:
    screen.show(_tree(nodes))
    targets = [node for node in nodes if node.target is not None]
    if explanation.plan.selection.patterns and len(targets) <= _MOST_DETAILED:
        for node in targets:
            _show_key(screen, explanation.causes, node)
    show_work(screen, explanation)
    for name, each in variants.items():
        screen.line(f"Variant {one_line(name)}, under `oloproof experiment`:", "bold")
        show_work(screen, each, indent=2)
    plan, traces = explanation.plan, explanation.traces()
    found = {kind: names for kind, names in tracked(plan, traces)._asdict().items() if names}
    screen.line(
        "Tracked:"
        if found
        else "Tracked: the config and the dataset, and what a first build reads.",
        "bold",
    )
    for kind, names in found.items():
        screen.line(f"{kind.replace('_', ' ')}: {listed(names, most=30)}", indent=2)
    screen.line(_UNSEEN, "dim")
    for warning in blind_spots(plan, traces):
        screen.line(f"Note: {warning}", "yellow")


def explanation_document(
    explanation: Explanation, variants: Mapping[str, Explanation]
) -> dict[str, Any]:
    plan, survey, calls = explanation.plan, explanation.survey, explanation.calls()
    system = calls.pop(SYSTEM)
    return {
        "calls": {"system": system, "judge": sum(calls.values()), "by_criterion": calls},
        "causes": [
            {"criterion": None if step == SYSTEM else step, "cause": text, "targets": number}
            for (step, text), number in survey.causes.most_common()
        ],
        "prepare": [
            {"target": plan.graph.by_name[step].target, "cause": cause}
            for step, cause in survey.due.items()
        ],
        "estimate": explanation.estimate()._asdict(),
        "tracked": tracked(plan, explanation.traces())._asdict(),
        "warnings": blind_spots(plan, explanation.traces()),
        "variants": {name: explanation_document(each, {}) for name, each in variants.items()},
        "targets": [],
    }


def node_document(node: Node) -> dict[str, Any]:
    return {
        "name": node.name,
        "kind": node.kind,
        "state": node.state,
        "cause": node.cause or None,
        "key": node.key,
        "needs": node.needs,
    }


def _tree(nodes: Sequence[Node]) -> Tree:
    """From the gate down to the dataset. What several targets need is spelt out once."""
    by_name, shown = {node.name: node for node in nodes}, set()

    def grow(parent: Tree, node: Node) -> None:
        label = Text(one_line(node.name))
        if node.stands_for > 1:
            label.append(
                f" ({count(node.stands_for, 'case' if node.kind == 'dataset' else 'target')})"
            )
        label.append(f"  {node.state}", _STYLES[node.state])
        if node.cause and node.name not in shown:
            label.append(f": {one_line(node.cause)}")
        branch = parent.add(label)
        if node.name not in shown:
            shown.add(node.name)
            for name in node.needs:
                if name != "dataset":
                    grow(branch, by_name[name])

    root, needed = Tree("", hide_root=True), {name for node in nodes for name in node.needs}
    for node in [*(n for n in reversed(nodes[1:]) if n.kind == "gate"), *nodes[1:], nodes[0]]:
        if node.name not in shown and (node.name not in needed or node.kind == "dataset"):
            grow(root, node)
    return root


def _show_key(screen: Screen, causes: Causes, node: Node) -> None:
    assert node.target is not None
    screen.line(
        f"{one_line(node.name)}  {node.state}  key {node.key or 'not known yet'}",
        "bold",
    )
    screen.table(
        ["Key part", "Now", "At its last build"],
        (
            [name, _short(now), "the same" if now == before else _short(before)]
            for name, now, before in causes.key_parts(node.target)
        ),
    )


def _short(part: str | None) -> str:
    if not part:
        return "(none)"
    if digest := re.fullmatch("#?([0-9a-f]{32})x?(/[0-9a-f]{4})?[0-9a-f]*", part):
        return f"#{digest[1][:12]}{digest[2] or ''}"
    return one_line(part)
