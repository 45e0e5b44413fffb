"""Cached cases and quick ones are no random sample, and must not sway an early decision."""

from dataclasses import replace

import pytest

from oloproof.core.metrics import Metric
from oloproof.core.records import Case, Cell, Chunk
from oloproof.core.rules import Rule, RuleKind, State
from oloproof.core.runs import SYSTEM, Run
from oloproof.policy.forecast import forecast, rank_of
from oloproof.policy.measurement import Query
from oloproof.policy.metrics import count_cases
from oloproof.stats.methods import Methods
from oloproof.stats.stopping import passes_needed

SIZE = 200
RULE = Rule("floor", "ok", RuleKind.INTERVAL_THRESHOLD, min=0.75)
CASES = [Case(f"c{n}", n, None, {}, None, str(n), "", "") for n in range(SIZE)]
RUN = Run("", "", "", "", None, "", "", SIZE, 1, False, (Metric("ok"),), 1, chunks=("",))


class Built:
    def __init__(self, verdicts):
        self.cells = [Cell("NOT_BUILT") if v is None else Cell("OK", value=v) for v in verdicts]

    def chunk(self, digest):
        return Chunk("", self.cells, {"ok": self.cells})

    def block(self, digest):
        return CASES


def predicted(run, verdicts):
    records, query = Built(verdicts), Query("ok")
    found = count_cases(run, records, [query])[0][query].measure(Methods())
    return forecast(RULE, found, [run], records, Methods(), None).state


@pytest.mark.parametrize("failures_done", [0, 10, 25])
def test_when_every_pass_is_cached_and_the_failures_are_slow(failures_done):
    """The suite is one pass short. All its passes are there from the start."""
    passes, wrong = passes_needed(SIZE, RULE.min, 0.95) - 1, 0
    for seed in range(500):
        run = replace(RUN, identities={SYSTEM: str(seed)})
        failing = sorted(range(passes, SIZE), key=lambda n: rank_of(run, CASES[n]))
        done = set(failing[:failures_done])
        verdicts = [True if n < passes else False if n in done else None for n in range(SIZE)]
        wrong += predicted(run, verdicts) != State.INSUFFICIENT_EVIDENCE
    assert wrong <= 1
