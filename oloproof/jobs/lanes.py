"""Plans the lanes of one build together, and runs the prepare steps that they need."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from oloproof.build.call_account import CallAccount
from oloproof.build.events import Listener
from oloproof.build.meter import Meter
from oloproof.compiler.suite import Suite
from oloproof.core.runs import Run
from oloproof.errors import UsageError
from oloproof.graph.actions import Action
from oloproof.jobs.loading import Loaded
from oloproof.jobs.project import Project
from oloproof.jobs.sharing import pull_once
from oloproof.plan.causes import Causes
from oloproof.plan.plan import Plan
from oloproof.plan.preparation import Preparation, Shared
from oloproof.plan.selection import Selection
from oloproof.plan.survey import Survey, due_steps, survey

if TYPE_CHECKING:
    from oloproof.jobs.isolation import Isolation
    from oloproof.plan.sides import Sides

log = logging.getLogger(__name__)


class Request(NamedTuple):
    """Which targets a command asks for, and whether to rebuild fresh ones."""

    patterns: Sequence[str] = ()
    where: str | None = None
    force: bool = False
    recheck: bool = False
    fresh: bool = False
    cases: Mapping[str, str] | None = None  # Only these ids, each with the digest of its block.


class LaneSpec(NamedTuple):
    """All that is needed to plan one lane."""

    loaded: Loaded
    request: Request = Request()
    listener: Listener = Listener()
    isolation: "Isolation | None" = None  # Set for a git baseline.
    sides: "Sides | None" = None  # Set if it only compares the answers of two finished runs.
    dropped_cases: tuple[int, int] = (0, 0)  # Of a git baseline's, those removed and those changed.


class Planned(NamedTuple):
    """One lane's plan, with what is stale in it and why."""

    plan: Plan
    survey: Survey
    causes: Causes
    history: list[Run]
    suite: Suite


class Lanes:
    """Plans the lanes of one build.

    The first lane leads: Python evaluators run beside its prepare steps, for every lane.
    """

    def __init__(
        self, project: Project, specs: Sequence[LaneSpec], after: "Lanes | None" = None
    ) -> None:
        """A build that follows another shares its budget, and the outputs that it prepared."""
        self._project = project
        self.specs = specs
        self.accounts = [CallAccount(spec.loaded.suite.pricing) for spec in specs]
        runs_code = not any(spec.sides for spec in specs)
        shared = Shared.new(project.evidence, self._fingerprint if runs_code else None)
        self._made: set[object] = after._made if after else shared.made
        shared = shared._replace(made=self._made)
        self._after = after
        self._preparations = [_preparation(spec, shared) for spec in specs]

    @cached_property
    def meter(self) -> Meter:
        suite = self.specs[0].loaded.suite
        return self._after.meter if self._after else Meter(suite.budget, suite.pricing)

    def plan(self) -> list[Planned]:
        """Plan each lane, without running a prepare step.

        Cases that wait for one count as stale.
        """
        planned: list[Planned] = []
        for spec, preparation in zip(self.specs, self._preparations, strict=True):
            suite = spec.loaded.suite
            plan = Plan(preparation, spec.loaded.dataset, planned[0].plan if planned else None)
            history = self._project.history(suite.variant)
            # A try records no run, so its causes are counted from each target's newest build.
            causes = Causes(plan, history[0] if history and not spec.request.cases else None)
            history = history or self._project.history(any_variant=True)
            planned.append(each := Planned(plan, survey(plan, causes), causes, history, suite))
            if spec.isolation is not None:
                spec.isolation.review(plan, each.survey)
            counts = dict(each.survey.stale)
            log.info("planned %d rows, in %d blocks", each.survey.rows, len(plan.blocks))
            log.info("%d blocks are reused whole. Stale: %s", len(plan.manifests), counts)
        return planned

    def prepare(self, planned: list[Planned]) -> list[Planned]:
        """Do what comes before the stale targets are built, and give the plans as they then are.

        That is to pull from the team's cache, and then to run the prepare steps that they need.
        """
        lead = self.specs[0]
        is_stale = not all(each.survey.idle for each in planned)
        may_reuse = not (lead.request.fresh or (lead.request.force and not self.specs[1:]))
        if (
            is_stale
            and may_reuse
            and pull_once(self._project, lead.loaded.suite, lead.listener.notice)
        ):
            planned = self.plan()
        while any([self._prepare_lane(number, planned) for number in range(len(planned))]):  # noqa: C419
            planned = self.plan()
        self._refuse_shared_stores()
        return planned

    def _prepare_lane(self, number: int, planned: list[Planned]) -> bool:
        """Run one lane's due prepare steps, in order. Gives whether any ran."""
        spec, own = self.specs[number], planned[number]
        due = {
            name
            for each, lane in zip(planned, self.specs, strict=True)
            if not (lane.isolation and lane.isolation.has_borrowed)
            for name in (own.survey.due if each is own else _due_for(each, own))
        }
        preparation, ran = own.plan.preparation, False
        for name in [*preparation.targets]:
            if not due:
                break
            due.discard(name)
            preparation.look_up()
            target = preparation.targets[name]
            cause = preparation.why_due(target) if target.result else own.causes.of([target])[0]
            if cause is None:
                continue
            if spec.isolation is not None and not spec.isolation.may_prepare(own.plan, target):
                break
            spec.listener.preparing(own.plan, target, cause)
            self._run(spec, preparation, name, self.accounts[number])
            ran = True
        return ran

    def _run(
        self, spec: LaneSpec, preparation: Preparation, name: str, account: CallAccount
    ) -> None:
        from oloproof.build.preparing import PrepareRun
        from oloproof.build.virtualenvs import before_installing

        before_installing(preparation.targets[name].step, spec.listener.notice)
        preparation.look_up()  # That may have touched files, which is no edit during the step.
        target = preparation.targets[name]
        with spec.isolation.protecting(target) if spec.isolation else nullcontext():
            PrepareRun(
                preparation, target, spec.listener, self._project.interrupts, (self.meter, account)
            ).run()
        preparation.look_up()

    def _refuse_shared_stores(self) -> None:
        """Refuse variants whose prepare steps would overwrite each other.

        Variants run side by side, so each needs what its own steps made to stay in place.
        """
        made = [
            prepared
            for spec, preparation in zip(self.specs, self._preparations, strict=True)
            for name in preparation.targets
            if spec.isolation is None and (prepared := preparation.prepared(name))
        ]
        for one, other in combinations(made, 2):
            if not (one.identity and other.identity) or one.identity == other.identity:
                continue
            if one.variable and one.variable == other.variable:
                if not (one.namespaced and other.namespaced):
                    raise UsageError(
                        f"the variants' {one.target} steps differ, and one never reads "
                        f"${one.variable}, so they would overwrite each other. Have the step and "
                        "the system use that variable as the name of their table or collection."
                    )
            elif shared := set(one.outputs) & set(other.outputs):
                raise UsageError(
                    f"the variants make {min(shared)} from different inputs. Give each variant's "
                    "step an output of its own."
                )

    def _fingerprint(self, action: Action) -> str:
        from oloproof.build.alone import take_fingerprint

        may_pay = not self.specs[0].loaded.suite.replay_only
        return take_fingerprint(action, self._project.interrupts, may_pay)


def make_plan(project: Project, loaded: Loaded, request: Request) -> Planned:
    return Lanes(project, [LaneSpec(loaded, request)]).plan()[0]


def quiet_plan(project: Project, loaded: Loaded) -> Plan:
    """A plan that runs no user code, and so has no fingerprint in it."""
    return Plan(_preparation(LaneSpec(loaded), Shared.new(project.evidence)), loaded.dataset)


def variant_lanes(project: Project, spec: LaneSpec) -> Lanes:
    suite = spec.loaded.suite.scored()
    variants = (spec.loaded._replace(suite=suite.as_variant(name)) for name in suite.variants)
    return Lanes(project, [spec._replace(loaded=loaded) for loaded in variants])


def _preparation(spec: LaneSpec, shared: Shared) -> Preparation:
    suite = spec.loaded.suite
    if suite.replay_only and (spec.request.force or spec.request.fresh):
        flag = "--force" if spec.request.force else "--fresh"
        raise UsageError(
            f"{flag} pays for new samples, and --replay-only pays for nothing. Keep one."
        )
    selection = Selection(
        suite.graph,
        spec.loaded.rules,
        *spec.request,
        retry_errors=suite.retry_errors,
        replay_only=suite.replay_only,
        # A service that refused a placeholder may have shaped an answer.
        throwaway=bool(suite.workspace.placeholders),
        sides=spec.sides,
    )
    return Preparation(suite.graph, selection, shared, spec.isolation)


def _due_for(lane: Planned, owner: Planned) -> dict[str, str]:
    return due_steps(lane.plan, lane.survey, owner.plan, owner.causes)
