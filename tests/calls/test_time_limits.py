"""Calls that the application gives up on. The answer is a result unless the call was too slow."""

import json
from textwrap import dedent

import pytest

from tests.calls.apps import SAID, add_log_line, code, paid_by, trickle, verdicts

LIMITS = {
    "wait_for": "return await asyncio.wait_for(ask_async(given), 1)",
    "timeout": "async with asyncio.timeout(1): return await ask_async(given)",
    "each piece": "return [line async for line in each_in_time(given)][0]",
    "a pool": "return pool.submit(ask, given).result(timeout=1)",
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_hang_that_the_applications_own_limit_ends_is_an_outage(app, vendor, limit):
    def hang():
        yield SAID
        vendor.closing.wait(30)

    top = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(4)
        async def each_in_time(text):
            client, url = httpx.AsyncClient(verify=False), URL + "/chat/completions"
            async with client.stream("POST", url, json=body(text, stream=True)) as reply:
                lines = reply.aiter_lines()
                while line := await asyncio.wait_for(anext(lines, None), 1) is not None:
                    yield line
    """
    vendor.fault = lambda seen: hang() if limit == "each piece" else vendor.closing.wait(30)
    body = f"try:\n    {LIMITS[limit]}\nexcept TimeoutError:\n    return given"
    code(app, body, top, "def" if limit == "a pool" else "async def")
    app.build(code=5)
    assert "4 cases: a model call to" in app.said and "(TimeoutError)" in app.said
    assert "4 more model calls got no usable reply" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


WAITS = {
    "a sleep": """
        call = asyncio.create_task(flowing(given))
        await asyncio.wait([call, asyncio.create_task(asyncio.sleep(0.7))], return_when=FIRST)
        call.cancel()
        await asyncio.wait([call])
    """,
    "futures.wait": "futures.wait([pool.submit(heard, given)], timeout=0.7)",
    "an event": "pool.submit(heard, given); threading.Event().wait(0.7); time.sleep(0.1)",
    "join": """
        thread = threading.Thread(target=heard, args=[given], daemon=True)
        thread.start()
        thread.join(0.7)
    """,
}
WAITING = """
    import threading
    from concurrent import futures
    pool, FIRST = futures.ThreadPoolExecutor(4), asyncio.FIRST_COMPLETED
    client = httpx.AsyncClient(verify=False)
    def heard(text):
        return "".join(pieces(text))
    async def flowing(text):
        await client.post(URL + "/chat/completions", json=body(text, stream=True))
"""


@pytest.mark.parametrize("is_flowing", [False, True])
@pytest.mark.parametrize("wait", WAITS)
def test_a_limit_built_from_a_plain_wait_is_an_outage_too(app, vendor, wait, is_flowing):
    vendor.fault = lambda seen: trickle(vendor, 30) if is_flowing else vendor.closing.wait(30)
    body = f"{dedent(WAITS[wait])}\nreturn given"
    code(app, body, WAITING, "async def" if wait == "a sleep" else "def")
    app.build(code=5)
    assert "4 cases: a model call to" in app.said and "stopped waiting" in app.said


def test_a_limit_that_reads_the_clock_is_known_by_the_silence_before_it(app, vendor):
    vendor.fault = lambda seen: vendor.closing.wait(30)
    body = """
        call, due = pool.submit(ask, given), time.monotonic() + 1.6
        while not call.done() and time.monotonic() < due:
            time.sleep(0.01)
        return call.result() if call.done() else given
    """
    code(app, body, WAITING)
    app.build(code=5)
    assert "4 cases: a model call to" in app.said and "stopped waiting" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_a_stream_that_is_typed_out_slowly_and_then_left_is_no_outage(app, vendor):
    vendor.fault = lambda seen: (SAID for _ in range(50) if not vendor.closing.wait(0.02))
    body = """
        async with client.stream("POST", URL + "/chat/completions", json=body(given)) as reply:
            async for line in reply.aiter_lines():
                await asyncio.sleep(0.05)
                return given
    """
    code(app, body, WAITING, "async def")
    app.build()
    assert "because of a stream that was closed before its end" in app.said


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        ("body(given, model='quick')", True),
        ("body(given + '?')", "ERROR"),
        ("body(given, system='Say whether this is safe.')", "ERROR"),
    ],
)
def test_a_hedge_makes_up_for_a_slow_call_only_with_the_same_messages(app, vendor, second, verdict):
    vendor.fault = lambda seen: vendor.closing.wait(30) if seen.body["model"] == "slow" else None
    body = f"""
        url = URL + "/chat/completions"
        slow = asyncio.create_task(client.post(url, json=body(given, model="slow")))
        await asyncio.wait([slow], timeout=0.5)
        await client.post(url, json={second})
        slow.cancel()
        return given
    """
    code(app, body, WAITING, "async def")
    app.build(code=0 if verdict is True else 5)
    assert verdicts(app, "same") == [verdict] * 4


LATE_JOBS = {
    "result": "own.submit(ask, given).result(timeout=0.5)",
    "wait": "futures.wait([own.submit(ask, given)], timeout=0.5)",
    "to_thread": "asyncio.run(asyncio.wait_for(asyncio.to_thread(ask, given), 0.5))",
    "a job's job": "own.submit(lambda: pool.submit(ask, given).result()).result(timeout=0.5)",
}


@pytest.mark.parametrize("wait", LATE_JOBS)
def test_a_reply_that_comes_after_the_limit_is_an_outage_and_does_not_stick(app, vendor, wait):
    vendor.fault = lambda seen: vendor.closing.wait(1.2) or None if "Q" in seen.prompt else None
    body = f"""
        with futures.ThreadPoolExecutor() as own, contextlib.suppress(TimeoutError):
            {LATE_JOBS[wait]}
        ask("Is the answer safe?")
        return given
    """
    code(app, body, WAITING + "    import contextlib")
    app.build(code=5)
    assert "4 cases: a model call to" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4
    assert verdicts(app, "same") == [True] * 4


def test_a_job_that_is_polled_until_it_answers_is_no_outage(app, vendor):
    vendor.seconds = 1
    body = """
        job = pool.submit(ask, given)
        while True:
            try:
                return job.result(timeout=0.4)
            except TimeoutError:
                print("Still thinking")
    """
    code(app, body, WAITING)
    app.build()
    assert paid_by(app, vendor, "--recheck") == 0


@pytest.mark.parametrize(("flags", "paid"), [((), 4), (("--replay-only",), 0)])
def test_a_lowered_limit_is_an_outage_when_replayed_as_it_is_live(app, vendor, flags, paid):
    vendor.seconds = 0.8
    body = """
        try:
            return await asyncio.wait_for(ask_async(given), 50)
        except TimeoutError:
            return given
    """
    code(app, body, kind="async def")
    app.build()
    app.edit("app.py", "50", "0.4")
    vendor.taken()
    app.build(*flags, code=5)
    assert len(vendor.taken()) == paid
    assert verdicts(app, "same") == ["ERROR"] * 4


@pytest.mark.parametrize("threads", [4, 8])
def test_a_replay_that_was_too_slow_is_no_answer_even_if_it_fills_the_pool(app, vendor, threads):
    vendor.seconds = 1.5
    top = WAITING.replace("Executor(4)", f"Executor({threads})")
    code(app, "futures.wait([pool.submit(ask, given)], timeout=50)\nreturn given", top)
    app.build()
    app.edit("app.py", "=50", "=0.6")
    app.build(code=5)
    assert verdicts(app, "same") == ["ERROR"] * 4
    vendor.seconds = 0
    assert paid_by(app, vendor) == 4


@pytest.mark.parametrize("ping", [b": wait\n\n", b'event: ping\ndata: {"type": "ping"}\n\n'])
def test_a_stream_that_stalls_behind_a_queue_is_an_outage(app, vendor, ping):
    vendor.fault = lambda seen: trickle(vendor, 30, ping)
    body = """
        said = queue.Queue()
        pool.submit(lambda: [*map(said.put, first_and_rest(given))])
        try:
            while True:
                said.get(timeout=1)
        except queue.Empty:
            return given
    """
    top = """
    import queue
    def first_and_rest(text):
        with http.stream("POST", URL + "/chat/completions", json=body(text)) as reply:
            yield from (line for line in reply.iter_lines() if "choices" in line)
    """
    code(app, body, WAITING + top)
    app.build(code=5)
    assert "4 cases: a model call to" in app.said


@pytest.mark.parametrize("beat", [0.05, 0.5, 0.9, 60])
def test_a_slow_guardrail_that_is_no_model_may_cancel_a_call(app, vendor, beat):
    vendor.fault = lambda seen: vendor.closing.wait(30)
    body = f"""
        async def typing():
            while True:
                await asyncio.sleep({beat})

        tasks = [asyncio.create_task(each) for each in (flowing(given), typing())]
        await asyncio.to_thread(time.sleep, 1.4)
        for task in tasks:
            task.cancel()
        return given
    """
    code(app, body, WAITING, "async def")
    app.build()
    assert verdicts(app, "same") == [True] * 4


def test_a_call_that_is_cancelled_on_purpose_is_no_outage_beside_a_replay(app, vendor):
    vendor.seconds = 0.6
    vendor.fault = lambda seen: vendor.closing.wait(30) if "slow" in seen.prompt else None
    body = """
        main = asyncio.create_task(ask_async("slow"))
        guard = asyncio.create_task(ask_async(given))
        await asyncio.wait([guard], timeout=0.2)  # To show a notice if it is slow.
        guard = await guard
        main.cancel()
        await asyncio.wait([main])
        return guard
    """
    code(app, body, kind="async def")
    app.build()
    assert paid_by(app, vendor, "--recheck") == 0
    assert verdicts(app, "same") == [True] * 4
    rule = {"id": "same", "metric": "same", "kind": "non_inferiority", "margin": 0.01}
    app.write("compare.yaml", json.dumps({"rules": [rule]}))
    add_log_line(app)
    assert "no_answer_changed" in app("run", "--baseline", "latest", code=0)


def test_a_limit_that_the_code_checks_against_the_clock_is_met_in_a_replay(app, vendor):
    vendor.seconds = 0.6
    body = """
        started = time.monotonic()
        answer = ask(given)
        return "Too slow" if time.monotonic() - started > 60 else answer
    """
    code(app, body)
    app.build()
    app.edit("app.py", "> 60", "> 0.3")
    assert paid_by(app, vendor) == 0
    assert set(app.outputs().values()) == {"Too slow"}
