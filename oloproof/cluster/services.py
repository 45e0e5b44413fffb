"""Describing a system or an evaluator, so that a worker can make it again."""

from oloproof.cluster.orders import Place, Service, Tree
from oloproof.cluster.tree import travels
from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.evaluators.base import Pooled
from oloproof.plan.declared import FILE
from oloproof.plan.plan import Plan
from oloproof.systems.base import System


def service_of(what: System | Pooled, plan: Plan, tree: Tree, same_machine: bool) -> Service:
    suite, workspace = plan.suite, what.workspace
    python = workspace.python if same_machine else suite.top["python"]
    place = _place(workspace, python, what.section, suite.top)
    if not isinstance(what, System):
        return Service(type(what), what.section, place, tree, "judge", suite.judge_concurrency)
    declared = plan.declared
    return Service(
        type(what),
        what.section,
        place,
        tree,
        "system",
        suite.system_concurrency,
        what.version,
        what.user.section if what.user else None,
        tuple(part[1:] for part in declared.parts if part.startswith("$")),
        tuple(
            (FILE + name, workspace.path_of(name) if name in declared.absolute else name)
            for name in declared.files
            if not travels(plan, name)
        ),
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
