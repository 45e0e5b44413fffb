"""Usage, cost and budgets, with no instrumentation."""

from tests.calls.apps import add_log_line, check, code, paid_by, questions, verdicts

PRICES = [{"model": "m", "input_per_mtok": 1000, "output_per_mtok": 2000}]


def test_a_replayed_call_counts_towards_cost_and_not_towards_spent(app, vendor):
    app.config(pricing=PRICES, evaluators=[check("cheap", "usage.cost_usd < 0.01")])
    app.build()
    assert "Spent: 40 tokens in, 20 out · $0.08" in app.said
    add_log_line(app)
    app.build()
    assert (
        "Spent" not in app.said and "Saved by the cache: 40 tokens in, 20 out · $0.08" in app.said
    )
    assert app.results()["c0"]["cost_usd"] == 0.02
    assert verdicts(app, "cheap") == [False] * 4


def test_a_cases_own_usage_stands_and_is_not_counted_twice(app, vendor):
    code(app, "text = ask(given)\ncurrent_case().usage(input_tokens=7, cost_usd=1)\nreturn text")
    app.build()
    assert "Spent: 28 tokens in, 0 out · $4.00" in app.said
    app.build("--recheck")
    assert "Spent" not in app.said
    assert app.results()["c0"]["input_tokens"] == 7


def test_a_budget_stops_an_agent_that_loops_and_swallows_errors(app, vendor):
    code(app, "while True:\n    try:\n        ask(given)\n    except Exception:\n        pass")
    app.config(budget={"model_calls": 10})
    assert paid_by(app, vendor, code=5) == 10
    assert "budget.model_calls (10) was reached" in app.said
    assert "Spent: 100 tokens in" in app.said
    assert {result["status"] for result in app.results().values()} == {"NOT_BUILT"}


def test_a_budget_of_tokens_sees_observed_usage(app, vendor):
    code(app, "while True:\n    ask(given)")
    app.config(budget={"tokens": 45}, concurrency={"system": 1})
    assert paid_by(app, vendor, code=5) == 3


def test_replays_do_not_count_against_a_budget(app, vendor):
    app.cases(questions(20))
    app.build()
    app.cases(questions(22)[::-1])
    app.config(budget={"model_calls": 2}, concurrency={"system": 8})
    add_log_line(app)
    assert paid_by(app, vendor) == 2


def test_a_python_evaluators_calls_count_against_the_budget(app, vendor):
    app.build()
    app.write(
        "judge.py", "from client import ask\ndef judge(case):\n    return bool(ask(case.output))"
    )
    judge = {"type": "python", "criterion": "asked", "callable": "judge:judge"}
    app.config(evaluators=[judge], budget={"model_calls": 3})
    assert paid_by(app, vendor, code=5) == 3


def test_explain_says_that_code_reruns_and_gives_the_most_that_it_could_cost(app, vendor):
    app.config(pricing=PRICES)
    app.build()
    app.build()
    add_log_line(app)
    said = app("explain", code=0)
    assert "The code will run again, and pay only for model calls whose requests" in said
    assert "At most: 4 model calls, about" in said and "60 tokens, $0.08" in said
    assert app("explain", "--format", "json").json["estimate"]["model_calls"] == 4
