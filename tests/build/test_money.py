import pytest

from tests.support.server import completion, model

PRICES = [{"model": "m", "input_per_mtok": 1000, "output_per_mtok": 2000}]


@pytest.fixture
def server(project, serve):
    """Ten cases, each of 10 tokens in and 5 out, and so of $0.02 at PRICES."""
    made = serve(lambda seen: completion(seen, "no"))
    project.cases(10)
    project.system(chat=model(made))
    project.config(concurrency={"system": 1})
    return made


def test_spent_and_saved_are_apart_and_an_unknown_price_is_unknown(project, server):
    assert "Spent: 100 tokens in, 50 out · cost unknown" in project("run", code=0)
    project.config(pricing=PRICES)
    project.cases(13)
    done = project("run", code=0)
    assert "Spent: 30 tokens in, 15 out · $0.0600" in done
    assert "Saved by the cache: 100 tokens in, 50 out · $0.200" in done
    project.cases(113)
    assert "1,500 tokens, $2.00, going by earlier runs" in project("explain", code=0)
    assert len(server.seen) == 13


@pytest.mark.parametrize("budget", [{"model_calls": 4}, {"tokens": 60}, {"usd": 0.08}])
def test_a_budget_stops_new_calls_and_the_next_run_goes_on(project, server, budget):
    project.config(pricing=PRICES, budget=budget)
    project.policy({"max_failures": 99})
    for calls, code in ((4, 5), (4, 5), (2, 0)):
        done = project("run", code=code)
        assert len(server.taken()) == calls
        assert (f"budget.{next(iter(budget))}" in done) == bool(code)


def test_a_call_budget_is_exact_at_any_concurrency(project):
    project.cases(50)
    project.config(budget={"model_calls": 5})
    assert project.build(code=5) == 5


def test_a_budget_that_cannot_see_the_spend_says_so(project, server):
    project.config(budget={"usd": 1})
    assert "budget.usd cannot see the cost of 10 calls" in project("run", code=0)
