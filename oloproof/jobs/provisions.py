"""Says what a baseline's prepare steps make for it, so that it need not borrow those things."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from oloproof.compiler.inputs import declared_inputs
from oloproof.config.workspace import Workspace
from oloproof.core.borrowing import Borrowed, Loan
from oloproof.core.file_state import is_inside
from oloproof.core.filenames import is_for_node
from oloproof.core.prepared import Prepared
from oloproof.plan.declared import Declared
from oloproof.plan.plan import Plan
from oloproof.systems.prepare import Prepare

_FOR_PYTHON = re.compile(
    r"(?i)requirements|constraints|(^|/)(pyproject|setup\.|pipfile|pylock|\.python-version"
    r"|(uv|poetry|pdm)\.lock)"
)


class Provisions:
    """What a baseline's prepare steps provide."""

    def __init__(self, steps: tuple[Prepare, ...], today: Workspace) -> None:
        """`steps` are the baseline's."""
        self._steps = steps
        self._today = today

    @cached_property
    def inputs(self) -> dict[Prepare, set[str]]:
        """The files that each step declares, on either side."""
        return {
            step: {
                name
                for side in (step.workspace, self._today)
                for name in Declared(side, declared_inputs(step)).files
            }
            for step in self._steps
        }

    def installs_from(self, name: str, plan: Plan | None) -> bool:
        """Whether a step installs the packages that this dependency file lists.

        Only a step that has run is known to make a virtualenv. Until then, any might.
        """
        known = {each.target: each for each in prepared_in(plan)} if plan else {}
        for step in self._steps:
            listed = name in self.inputs[step]
            if not listed and declared_inputs(step).patterns:
                continue
            if is_for_node(name):
                folders = (o for o in step.outputs if os.path.basename(o) == "node_modules")
                homes = (os.path.dirname(self._today.path_of(each)) for each in folders)
                made = is_inside(self._today.path_of(name), homes)
            elif _FOR_PYTHON.search(name):
                prepared = known.get(f"prepare:{step.name}")
                on_path = set(map(os.path.normpath, step.workspace.python_path)) & {*step.outputs}
                made = not (prepared and prepared.identity) or bool(prepared.virtualenv or on_path)
            else:
                made = listed  # A compiler fetches what its manifest lists.
            if made and step.outputs:
                return True
        return False


def prepared_in(plan: Plan) -> list[Prepared]:
    return [*filter(None, map(plan.preparation.prepared, plan.preparation.targets))]


def differing_stores(plan: Plan) -> dict[str, list[Prepared]]:
    """By variable, the external steps that are not known to be the same on both sides."""
    sides: dict[str, list[Prepared]] = {}
    for each in (*prepared_in(plan), *prepared_in(plan.lead)):
        if each.variable:
            sides.setdefault(each.variable, []).append(each)
    return {v: both for v, both in sides.items() if len(both) == 1 or len({*both}) > 1}


def overwritten_stores(plan: Plan) -> Iterator[Borrowed]:
    """A step that ignores its namespace fills the one store that both sides would read."""
    for variable, sides in differing_stores(plan).items():
        if any(each.identity and not each.namespaced for each in sides):
            yield Borrowed(Loan.SHARED_STORE, sides[0].target, variable)
