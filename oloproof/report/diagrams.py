"""The graph for Graphviz and Mermaid. Nodes are numbered, so a case's id is only ever a label."""

import re
from collections.abc import Iterator, Sequence

from oloproof.plan.nodes import Freshness, Node
from oloproof.report.screen import one_line

_FILLS = {Freshness.FRESH: "#d9f2d9", Freshness.STALE: "#ffe0b3", Freshness.WAITING: "#dbe9f7"}


def dot(nodes: Sequence[Node]) -> Iterator[str]:
    yield 'digraph oloproof {\n  rankdir=LR;\n  node [shape=box, style="rounded,filled"];'
    for number, node in enumerate(nodes):
        lines = (re.sub(r'(["\\])', r"\\\1", line).replace("&", "&amp;") for line in _label(node))
        label = "\\n".join(lines)
        yield f'  n{number} [label="{label}", fillcolor="{_FILLS[node.state]}"];'
    yield from (f"  n{source} -> n{target};" for source, target in _edges(nodes))
    yield "}"


def mermaid(nodes: Sequence[Node]) -> Iterator[str]:
    yield "flowchart LR"
    for number, node in enumerate(nodes):
        lines = (
            re.sub(r"[^\w :/.,()-]", lambda m: f"#{ord(m[0])};", line) for line in _label(node)
        )
        yield f'  n{number}["{"<br>".join(lines)}"]:::{node.state}'
    yield from (f"  n{source} --> n{target}" for source, target in _edges(nodes))
    yield from (f"  classDef {state} fill:{fill},color:#000" for state, fill in _FILLS.items())


def _label(node: Node) -> list[str]:
    name = node.name + (f" ({node.stands_for:,})" if node.stands_for > 1 else "")
    return [one_line(name), one_line(f"{node.state}: {node.cause}".removesuffix(": "))]


def _edges(nodes: Sequence[Node]) -> Iterator[tuple[int, int]]:
    numbers = {node.name: number for number, node in enumerate(nodes)}
    return ((numbers[name], number) for number, node in enumerate(nodes) for name in node.needs)
