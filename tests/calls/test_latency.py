"""An instant replay must never pass where the live call would not."""

import pytest

from tests.calls.apps import add_log_line, check, code, paid_by, verdicts

SECONDS = 0.4
P50 = {"id": "p50", "type": "quantile", "source": "latency_ms", "quantile": 0.5}


@pytest.fixture(autouse=True)
def slow(vendor):
    vendor.seconds = SECONDS


def latencies(app):
    return [result["latency_ms"] for result in app.results().values()]


def test_a_latency_rule_decides_the_same_replayed_as_live(app, vendor):
    app.cases([{"id": f"c{n}", "input": f"Q{n}", "expected": "Q"} for n in range(8)])
    app.config(metrics=[P50], concurrency={"system": 8})
    app.policy({"metric": "p50", "max": 300})
    app("run", code=1)
    add_log_line(app)
    assert "8 replayed, 0 paid" in app("run", code=1)
    app.policy({"metric": "p50", "max": 60_000})
    app("run", "--recheck", code=0)


def test_an_estimated_latency_is_stale_for_a_later_reader(app, vendor):
    code(app, "started = time.time()\nask(given)\nreturn [given, time.time() - started]")
    app.build()
    app.build("--recheck")
    assert min(latencies(app)) >= SECONDS * 1000
    app.config(evaluators=[check("quick", "latency_ms < 300")])
    assert paid_by(app, vendor) == 0
    assert "its latency is read, and was only estimated" in app.said
    assert verdicts(app, "quick") == [False] * 4
    assert min(seconds for _, seconds in app.outputs().values()) >= SECONDS
    assert app.build() == 0


def test_a_client_that_would_not_wait_so_long_is_not_given_the_stored_reply(app, vendor):
    code(app, "post('/chat/completions', body(given), timeout=30)\nreturn given")
    app.build()
    app.edit("app.py", "timeout=30", "timeout=0.1")
    app.build(code=5)
    assert "ReadTimeout" in app.said


def test_the_applications_own_deadline_is_met_as_it_would_be_live(app, vendor):
    body = """
        async def twice():
            return await ask_async(await ask_async(given))
        try:
            return await asyncio.wait_for(twice(), 60)
        except asyncio.TimeoutError:
            return "too slow"
    """
    code(app, body, kind="async def")
    app.build()
    app.edit("app.py", ", 60)", ", 0.6)")
    app.build(code=5)
    assert "Model calls: 4 replayed" in app.said and "(TimeoutError)" in app.said


def test_a_deadline_on_a_thread_pool_is_met_as_it_would_be_live(app, vendor):
    body = """
        future = pool.submit(ask, given)
        return future.result() if futures.wait([future], timeout=60).done else "too slow"
    """
    code(app, body, top="from concurrent import futures\npool = futures.ThreadPoolExecutor(8)")
    app.build()
    app.edit("app.py", "timeout=60", "timeout=0.1")
    assert paid_by(app, vendor) == 0
    assert verdicts(app, "same") == [False] * 4


def test_a_case_that_always_times_out_does_not_pass_by_running_again(app, vendor):
    code(app, "return [ask(given) for _ in range(3)][-1]")
    app.system(replay="all", timeout_s=1)
    for _ in range(3):
        app.build(code=5)
        assert "4 cases: timed out after 1 s" in app.said


@pytest.mark.parametrize(
    ("kind", "top", "body"),
    [
        (
            "async def",
            "",
            """
            call = asyncio.ensure_future(ask_async(given))
            timer = asyncio.ensure_future(asyncio.sleep(60))
            await asyncio.wait([call, timer], return_when=asyncio.FIRST_COMPLETED)
            return call.result() if call.done() else "too slow"
            """,
        ),
        (
            "def",
            """
            from concurrent import futures
            pool = futures.ThreadPoolExecutor(8)
            def start(given): return pool.submit(ask, given)
            def finish(future): return future.result(60)
            """,
            """
            try:
                return finish(start(given))
            except Exception:
                return "too slow"
            """,
        ),
    ],
    ids=["a race", "a wait in another function"],
)
def test_a_limit_that_is_no_timer_of_the_cases_is_met_too(app, vendor, kind, top, body):
    code(app, body, top, kind)
    app.build()
    app.edit("app.py", "(60)", "(0.2)")
    app("build")
    assert True not in verdicts(app, "same")


def test_a_lowered_timeout_makes_slower_results_stale(app, vendor):
    code(app, "answer = ask(given)\ntime.sleep(0.4)\nreturn answer")
    app.build()
    app.system(replay="all", timeout_s=30)
    assert app.build() == 0
    app.system(replay="all", timeout_s=0.7)
    assert paid_by(app, vendor, code=5) == 0
    assert "4 cases: timed out after 0.7 s" in app.said
