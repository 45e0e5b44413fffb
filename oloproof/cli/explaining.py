"""`explain`, in each of its formats."""

import sys
from itertools import chain
from pathlib import Path
from typing import Any

import click

from oloproof.cli import options

_MOST_IN_A_TREE = 40
_MOST_IN_A_DIAGRAM = 200


@click.command(epilog="Example: oloproof explain case:refund_07")
@click.argument("targets", nargs=-1)
@options.config
@options.policy
@options.variant
@options.dataset
@options.where
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "dot", "mermaid"]),
    default="text",
    help="dot and mermaid draw the graph.",
)
@options.as_json
def explain(
    targets: tuple[str, ...],
    config: Path | None,
    policy: Path | None,
    where: str | None,
    form: str,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Show what is stale and why, without building anything.

    Name a target, such as case:refund_07, to see what it depends on and what has changed since its
    last build.
    """
    from oloproof.cli.output import stream_json
    from oloproof.jobs.lanes import LaneSpec, Request, make_plan, variant_lanes
    from oloproof.jobs.loading import Overrides, load
    from oloproof.jobs.project import Project
    from oloproof.jobs.sharing import has_remote
    from oloproof.plan.nodes import graph, variant_nodes
    from oloproof.report import diagrams
    from oloproof.report.explanation import (
        Explanation,
        explanation_document,
        node_document,
        show_explanation,
    )
    from oloproof.report.screen import Screen

    with Project(config) as project:
        overrides = Overrides(**chosen, needs_system=False)
        loaded = load(project, [policy or project.beside("release.yaml")], overrides)
        variants = {}
        if not (targets or where or overrides.variant):
            plans = variant_lanes(project, LaneSpec(loaded)).plan()
            variants = {each.suite.variant or "": Explanation(*each) for each in plans}
        plan, survey, causes, _, _ = planned = make_plan(project, loaded, Request(targets, where))
        size = sum(survey.fresh[step] + survey.at_most(step) for step in plan.steps)
        most = _MOST_IN_A_TREE if form == "text" else _MOST_IN_A_DIAGRAM
        as_json = as_json or form == "json"
        nodes = graph(plan, survey, causes, loaded.rules, grouped=size > most and not as_json)
        nodes = chain(nodes, variant_nodes({name: each.survey for name, each in variants.items()}))
        if as_json:
            document = explanation_document(Explanation(*planned), variants)
            stream_json(document, "targets", map(node_document, nodes))
        elif form == "text":
            show_explanation(Screen(sys.stdout), Explanation(*planned), [*nodes], variants)
            if has_remote(loaded.suite) and not survey.idle:
                click.echo("The team's cache may have some of these. A build pulls from it first.")
        else:
            click.echo("\n".join((diagrams.dot if form == "dot" else diagrams.mermaid)([*nodes])))


COMMANDS = (explain,)
