"""Hand-made graphs, planned and built in this process, with no compiler and no user code."""

from contextlib import asynccontextmanager, closing

import pytest
import trio

from oloproof.build.builder import Builder, Work
from oloproof.build.call_account import CallAccount
from oloproof.build.events import Listener
from oloproof.build.interrupts import Interrupts
from oloproof.build.meter import Meter
from oloproof.config.dataset.blocks import Block, Dataset
from oloproof.config.document import Document
from oloproof.config.workspace import Workspace
from oloproof.core.canonical import compact, digest
from oloproof.core.money import Budget
from oloproof.core.records import Case, Outcome
from oloproof.core.runs import Run, new_id
from oloproof.core.secrets import Secrets
from oloproof.graph.actions import Action
from oloproof.graph.steps import Graph, Need, Product, Step, Use
from oloproof.plan.causes import Causes
from oloproof.plan.plan import Plan
from oloproof.plan.preparation import Preparation, Shared
from oloproof.plan.selection import Selection
from oloproof.plan.survey import survey
from oloproof.store.cache import ActionCache
from oloproof.store.evidence import Evidence


class Function(Action):
    """Calls a function of the test. Its `version` is all of its identity."""

    paid = True

    def __init__(self, bench, name, function, version, covers):
        super().__init__(bench.section, bench.workspace)
        self._bench, self._name, self._function, self._version = bench, name, function, version
        self.covers = covers

    def identity(self):
        return {"name": self._name, "version": self._version}

    def run_inline(self, argument):
        self._bench.calls.append((self._name, getattr(argument, "case", argument).input))
        given = self._function(argument)
        return given if isinstance(given, Outcome) else Outcome(given)

    @asynccontextmanager
    async def connect(self, runtime):
        async def call(argument):
            running, peaks = self._bench.running, self._bench.peaks
            running[self._name] = running.get(self._name, 0) + 1
            peaks[self._name] = max(peaks.get(self._name, 0), running[self._name])
            peaks["all"] = max(peaks.get("all", 0), sum(running.values()))
            await trio.sleep(0.001)
            running[self._name] -= 1
            return self.run_inline(argument)

        yield call


class Bench:
    def __init__(self, root, evidence, cache):
        self.evidence = evidence
        self.section = Document(root / "oloproof.yaml", "", {}, {(): 1}, {}).top
        self.workspace = Workspace(
            root=root,
            repository=root,
            python="",
            python_path=(),
            env_file=root / ".env",
            environ={},
            secrets=Secrets({}),
            cache=cache,
        )
        self.interrupts = Interrupts()
        self.calls, self.running, self.peaks = [], {}, {}
        self.cases(range(4))

    def cases(self, inputs):
        cases = [Case(f"c{n}", v, None, {}, None, digest(v), "", "") for n, v in enumerate(inputs)]
        block = Block(self.evidence.add_block(map(compact, cases)), len(cases), 1)
        self.dataset = Dataset((block,), False, False, [], 0, [], {})

    def step(self, name, function, *needs, pool=None, version="1", covers=lambda _: True, **more):
        """A step with no need of an answer, or one that is told to, gives an answer."""
        needs = tuple(Need(n, Use.ANSWER) if isinstance(n, str) else n for n in needs)
        reads = ("output",) if needs else ("id", "input", "replicate")
        fields = {"product": Product.VERDICT if needs else Product.ANSWER, "reads": reads} | more
        action = Function(self, name, function, version, covers)
        return Step(name, action, target=f"{name}/", title=name, needs=needs, pool=pool, **fields)

    def plan(self, steps, lead=None, replicates=1, **selected):
        graph = Graph(tuple(steps), replicates=replicates)
        shared = lead.preparation.shared if lead else Shared.new(self.evidence)
        plan = Plan(Preparation(graph, Selection(graph, **selected), shared), self.dataset, lead)
        return plan, survey(plan, Causes(plan, None))

    def build(self, *lanes, budget=None, **options):
        """Gives each lane's run. The calls that were made are left in `calls`."""
        self.calls, work = [], []
        for steps in lanes:
            plan, surveyed = self.plan(steps, work[0].plan if work else None, **options)
            run = Run(new_id("run"), "", "", "", None, "", "", 0, 1, False, (), 0)
            work.append(Work(plan, surveyed, run, Listener(), CallAccount(plan.graph.pricing)))
        meter = Meter(budget or Budget(), work[0].plan.graph.pricing)
        return Builder(work, meter, self.interrupts).build()

    def column(self, run, name):
        cells = self.evidence.chunk(run.chunks[0]).judgments[name]
        return [cell.value if cell.status == "OK" else cell.status for cell in cells]

    def called(self, name):
        return sorted(given for step, given in self.calls if step == name)


@pytest.fixture
def bench(tmp_path):
    with (
        closing(Evidence(tmp_path / "evidence.db")) as evidence,
        closing(ActionCache(tmp_path / "cache")) as cache,
    ):
        yield Bench(tmp_path, evidence, cache)
