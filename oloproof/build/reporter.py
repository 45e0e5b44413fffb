"""Tells one lane's listener about each target."""

from oloproof.build.cells import paid_cell_of
from oloproof.build.events import Listener
from oloproof.config.dataset.blocks import Block
from oloproof.plan.plan import Plan
from oloproof.plan.targets import Row, Target


class Reporter:
    """Passes each finished target to a listener."""

    def __init__(self, plan: Plan, listener: Listener) -> None:
        self._plan = plan
        self.listener = listener
        self.is_active = False  # Set once the run has started, if the listener wants each case.

    def target_done(self, target: Target) -> None:
        """An answer is reported at once, and verdicts when their row is done."""
        if target.step.gives_answer:
            cell = paid_cell_of(target, self._plan.graph.pricing)
            self.listener.executed(target.case.id, target.replicate, cell, not target.built)

    def row_done(self, row: Row) -> None:
        first = next(filter(None, row))
        for step, target in zip(self._plan.columns, row, strict=True):
            if not (step.gives_answer or step.spec.part_of) and (target is None or target.wanted):
                cell = paid_cell_of(target, self._plan.graph.pricing)
                cached = bool(target and target.result and not target.built)
                self.listener.judged(first.case.id, first.replicate, step.name, cell, cached)
        self.listener.case_done()

    def replay(self, block: Block, chunk_digest: str) -> None:
        """Report a block that is reused whole."""
        evidence, replicates = self._plan.evidence, self._plan.graph.replicates
        cases, chunk = evidence.block(block.digest), evidence.chunk(chunk_digest)
        for index, cells in enumerate(zip(*chunk.columns, strict=True)):
            case_id, replicate = cases[index // replicates].id, index % replicates + 1
            for step, cell in zip(self._plan.columns, cells, strict=True):
                if step.gives_answer:
                    self.listener.executed(case_id, replicate, cell, True)
                elif not step.spec.part_of:
                    cached = cell.result is not None
                    self.listener.judged(case_id, replicate, step.name, cell, cached)
            self.listener.case_done()
