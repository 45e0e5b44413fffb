"""Describing a system or an evaluator, so that a worker can make it again."""

from oloproof.cluster.orders import Place, Service, Tree
from oloproof.cluster.tree import travels
from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.evaluators.base import Pooled
from oloproof.plan.plan import Plan
from oloproof.systems.base import System
from oloproof.systems.command import CommandSystem


def service_of(
    what: System | Pooled, plan: Plan, step: str, tree: Tree, same_machine: bool
) -> Service:
    suite, workspace, declared = plan.suite, what.workspace, plan.traces[step].declared
    python = workspace.python if same_machine else suite.top["python"]
    variables = [part[1:] for part in declared.parts if part.startswith("$")]
    if isinstance(what, CommandSystem):  # It may read any of these, so the workers' must match.
        variables += filter(plan.traces[step].snapshot.is_setting, workspace.dotenv_variables())
    service = Service(
        type(what),
        what.section,
        _place(workspace, python, what.section, suite.top),
        tree,
        "judge",
        suite.judge_concurrency,
        variables=tuple(variables),
        unsent=tuple(
            (
                declared.part_name(name),
                workspace.path_of(name) if name in declared.absolute else name,
            )
            for name in declared.files
            if not travels(declared, name)
        ),
    )
    if not isinstance(what, System):
        return service
    return service._replace(
        pool="system",
        concurrency=suite.system_concurrency,
        version=what.version,
        user=what.user.section if what.user else None,
    )


def _place(workspace: Workspace, python: str | None, *sections: Section) -> Place:
    named = workspace.named_in("\n".join(section.document.text for section in sections))
    return Place(
        str(workspace.root),
        str(workspace.repository),
        str(workspace.original or workspace.repository),
        python,
        workspace.python_path,
        str(workspace.env_file),
        workspace.secrets.named,
        workspace.ignored_paths,
        workspace.ignored_variables,
        tuple(named.items()),
    )
