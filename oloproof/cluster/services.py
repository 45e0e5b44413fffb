"""Describes a step's action, so that a worker can make it again."""

from oloproof.cluster.orders import Place, Service, Tree
from oloproof.cluster.tree import made_on_workers, travels
from oloproof.graph.steps import Pool
from oloproof.plan.plan import Plan
from oloproof.plan.targets import PlannedStep

_ALONE = Pool("prepare", 1)


def service_of(
    step: PlannedStep, plan: Plan, tree: Tree, python: str | None, same_machine: bool
) -> Service:
    """`python` is the config's. A worker on this machine uses the interpreter that was found."""
    action, declared = step.action, step.logs.declared
    variables = [*declared.variables, *(part[1:] for part in declared.parts if part[0] == "$")]
    if action.command:  # It may read any of these, so the workers' must match.
        variables += filter(step.logs.snapshot.is_setting, action.workspace.dotenv_variables())
    unsent = (
        (
            declared.part_name(name),
            action.workspace.path_of(name) if name in declared.absolute else name,
        )
        for name in declared.files
        if not travels(declared, name)
    )
    needed = {need.step for need in step.spec.needs}
    earlier = (each for each in made_on_workers(plan) if each.name in needed)
    return Service(
        type(action),
        action.section,
        _place(step, plan, step.spec.action.workspace.python if same_machine else python),
        tree,
        *(step.spec.pool or _ALONE),
        action.extra_state(),
        tuple(variables),
        tuple(unsent),
        tuple(service_of(each, plan, tree, python, same_machine) for each in earlier),
    )


def _place(step: PlannedStep, plan: Plan, python: str | None) -> Place:
    workspace = step.action.workspace
    documents = [each.action.section.document for each in (step, plan.lead.columns[0])]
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
        tuple(workspace.named_in("\n".join(each.text for each in documents)).items()),
        workspace.outputs,
        workspace.prepared,
        workspace.placeholders,
    )
