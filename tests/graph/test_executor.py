import random

import pytest

from oloproof.core.money import Budget
from oloproof.core.records import Failure, Outcome
from oloproof.graph.steps import Need, Pool, Product, Use

WIDE, NARROW = Pool("wide", 5), Pool("narrow", 2)


def test_an_answer_may_be_made_from_another_and_an_equal_one_stops_the_rebuild(bench):
    def steps(version):
        return [
            bench.step(
                "draft",
                lambda case: case.input + (case.input == 3) * version,
                pool=WIDE,
                version=str(version),
            ),
            bench.step(
                "edit", lambda a: a.output * 10, "draft", pool=NARROW, product=Product.ANSWER
            ),
            bench.step("check", lambda a: a.output < 35, "edit"),
        ]

    [run] = bench.build(steps(0))
    assert bench.column(run, "check") == [True] * 4
    [run] = bench.build(steps(1))
    assert (bench.called("draft"), bench.called("edit")) == ([0, 1, 2, 3], [3])
    assert bench.column(run, "check") == [True, True, True, False]
    bench.build(steps(1))
    assert bench.calls == []


def test_each_pool_keeps_to_its_size_whatever_steps_share_it(bench):
    bench.cases(range(40))
    bench.build(
        [
            bench.step("answer", lambda case: case.input, pool=WIDE),
            bench.step("a", bool, "answer", pool=NARROW),
            bench.step("b", bool, "answer", pool=NARROW),
        ]
    )
    assert (len(bench.calls), bench.peaks["answer"], bench.peaks["all"]) == (120, 5, 7)


def test_targets_with_one_key_share_one_call_within_and_across_lanes(bench):
    judge = bench.step("judge", bool, "answer", pool=WIDE)
    first = bench.step("answer", lambda case: case.input % 2, pool=WIDE, under_test=True)
    second = bench.step("answer", lambda case: 2, pool=WIDE, under_test=True, version="2")
    runs = bench.build([first, judge], [first, judge], [second, judge])
    assert (len(bench.called("answer")), len(bench.called("judge"))) == (8, 3)
    assert all(run.complete for run in runs)


def test_an_error_settles_its_dependants_with_no_call(bench):
    crash = Outcome(failure=Failure("broken"))
    [run] = bench.build(
        [
            bench.step("answer", lambda case: case.input or crash, pool=WIDE),
            bench.step("strict", bool, Need("answer", Use.ANSWER, False)),
            bench.step(
                "first", lambda a: crash if a.output == 1 else a.output == 2, "answer", pool=NARROW
            ),
            bench.step("second", bool, "answer", Need("first", Use.PASS, False), pool=NARROW),
        ]
    )
    assert bench.column(run, "strict") == [False, True, True, True]
    assert bench.column(run, "second") == ["ERROR", "ERROR", True, False]
    assert bench.called("second") == [2]


@pytest.mark.parametrize("stop", ["budget", "interrupt"])
def test_a_stopped_build_keeps_what_finished_and_the_next_does_the_rest(bench, stop):
    def answer(case):
        if stop == "interrupt" and case.input == 5:
            bench.interrupts.fire("SIGTERM")
        return case.input

    bench.cases(range(30))
    steps = [bench.step("answer", answer, pool=NARROW), bench.step("check", bool, "answer")]
    [run] = bench.build(steps, budget=Budget(model_calls=6) if stop == "budget" else None)
    first = bench.called("answer")
    assert (run.complete, len(first) < 30) == (False, True)
    assert ("budget.model_calls" if stop == "budget" else "SIGTERM") in run.stopped_by
    [run] = bench.build(steps)
    assert (run.complete, sorted(first + bench.called("answer"))) == (True, [*range(30)])


def test_more_rows_than_the_queues_hold(bench):
    bench.cases(range(2500))
    slow = [bench.step(name, bool, "answer", pool=Pool("many", 500)) for name in "abc"]
    [run] = bench.build([bench.step("answer", lambda case: case.input), *slow])
    assert (run.complete, len(bench.calls)) == (True, 10_000)


@pytest.mark.parametrize("seed", range(25))
def test_a_random_graph_gives_what_evaluating_it_in_order_gives(bench, seed):
    chance, inputs = random.Random(seed), range(8)
    bench.cases(inputs)
    links = {
        n: {m: chance.choice([Use.PASS, Use.VERDICT]) for m in range(n) if chance.random() < 0.4}
        for n in range(6)
    }
    pools = {n: chance.choice([None, WIDE, NARROW]) for n in (-1, *links)}
    salts = dict.fromkeys(links, 0)

    def verdict(n, output, read):
        return (output + salts[n] + n + sum(value is True for value in read.values())) % 3 > 0

    def judge(n):
        needs = (Need(str(m), use, False) for m, use in links[n].items())
        return bench.step(
            str(n),
            lambda answer: verdict(n, answer.output, answer.verdicts),
            *("answer", *needs),
            pool=pools[n],
            version=str(salts[n]),
            covers=lambda case: case.input != n,
        )

    for _ in range(3):
        judges = chance.sample([*map(judge, links)], len(links))
        [run] = bench.build([bench.step("answer", lambda c: c.input // 2, pool=pools[-1]), *judges])
        expected = {n: [] for n in links}
        for given in inputs:
            for n, needs in links.items():
                read = {m: expected[m][given] for m, use in needs.items() if use is Use.VERDICT}
                met = all(expected[m][given] for m, use in needs.items() if use is Use.PASS)
                value = met and verdict(n, given // 2, read)
                expected[n].append("NOT_APPLICABLE" if given == n else value)
        assert {n: bench.column(run, str(n)) for n in links} == expected
        salts[chance.choice([*links])] += 1
