from oloproof.graph.steps import Graph, Need, Outputs, Product, Step, Use
from oloproof.plan.causes import Causes
from oloproof.plan.nodes import graph


def chain(bench, first="1", second="1"):
    """Three levels, listed with the last one before the one that it needs."""
    return [
        bench.step("answer", lambda case: case.input // 2, version=first),
        bench.step("agree", lambda a: a.verdicts["high"], "answer", Need("high", Use.VERDICT)),
        bench.step("high", lambda answer: answer.output > 0, "answer", version=second),
    ]


def test_levels_follow_the_needs_and_not_the_order_of_listing(bench):
    levels = Graph(tuple(chain(bench))).levels
    assert [[step.name for step in level] for level in levels] == [["answer"], ["high"], ["agree"]]


def test_a_stale_step_leaves_its_dependants_waiting(bench):
    _, cold = bench.plan(chain(bench))
    assert (cold.stale, cold.waiting) == ({"answer": 4}, {"high": 4, "agree": 4})
    bench.build(chain(bench))
    plan, warm = bench.plan(chain(bench))
    assert (warm.idle, plan.unsettled, warm.rows) == (True, [], 4)
    _, edited = bench.plan(chain(bench, second="2"))
    assert (edited.fresh, edited.stale, edited.waiting) == (
        {"answer": 4},
        {"high": 4},
        {"agree": 4},
    )
    assert ("high", "version changed (1 → 2)") in edited.causes


def test_each_level_is_looked_up_in_one_query(bench, monkeypatch):
    bench.build(chain(bench))
    bench.cases(range(5))
    find, asked = bench.evidence.results.find, []
    monkeypatch.setattr(
        bench.evidence.results, "find", lambda keys: asked.append(len(keys)) or find(keys)
    )
    bench.plan(chain(bench))
    assert asked == [5, 4, 4]


def test_a_named_target_wants_what_it_needs_and_forces_only_itself(bench):
    steps = [*chain(bench), bench.step("other", bool, "answer")]
    bench.build(steps)
    _, found = bench.plan(steps, patterns=["agree/c1"], force=True)
    assert (found.rows, found.fresh, found.stale) == (1, {"answer": 1, "high": 1}, {"agree": 1})


def test_a_step_of_the_suite_is_due_only_for_the_stale_targets_that_need_it(bench):
    action = bench.step("make", bool).action
    make = Step("make", action, Product.OUTPUTS, "make", "", outputs=Outputs(("out",)))
    answer = bench.step("answer", lambda case: 1, under_test=True)
    check = bench.step("check", bool, "answer", Need("make", Use.ORDER))
    assert bench.plan([make, answer])[1].due == {}
    assert bench.plan([make, answer], patterns=["make"])[1].due == {"make": "new"}
    assert bench.plan([make, answer, check])[1].due == {"make": "new"}
    keyed = bench.step("keyed", bool, Need("make", Use.IDENTITY), reads=("id",))
    plan, _ = bench.plan([make, answer, keyed])
    assert [step.is_pending for step in plan.columns] == [False, True]


def test_the_picture_has_the_graphs_own_edges(bench):
    plan, found = bench.plan(chain(bench))
    for grouped, suffix in ((False, "c2"), (True, "*")):
        needs = {n.name: n.needs for n in graph(plan, found, Causes(plan, None), [], grouped)}
        assert needs[f"agree/{suffix}"] == (f"answer/{suffix}", f"high/{suffix}")
        assert needs[f"answer/{suffix}"] == ("dataset",)
