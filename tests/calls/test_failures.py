"""Calls that fail, hang or are cancelled, and whether the answer that follows is a result."""

from textwrap import dedent

import pytest

from tests.calls.apps import (
    SAID,
    code,
    error,
    paid_by,
    verdicts,
)
from tests.support.server import DROP, Status


@pytest.mark.parametrize(
    "ending", [(), (DROP,), ({"error": {"message": "Overloaded"}}, b"data: [DONE]\n\n")]
)
def test_a_broken_stream_is_an_outage_and_is_never_stored(app, vendor, ending):
    vendor.fault = lambda seen: (event for event in (SAID, *ending))
    code(app, "return ''.join(pieces(given))")
    app.build(code=5)
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_a_refused_call_gives_its_occurrence_back(app, vendor):
    refused = set()
    vendor.fault = lambda seen: (
        None if seen.prompt in refused else refused.add(seen.prompt) or error(429)
    )
    code(app, "try:\n    return ask(given)\nexcept httpx.HTTPError:\n    return ask(given)")
    assert paid_by(app, vendor) == 4
    assert paid_by(app, vendor, "--recheck") == 0


@pytest.mark.parametrize("fault", [error(429), error(503), error(401), error(200), DROP])
def test_an_outage_that_the_application_swallowed_is_tried_again(app, vendor, fault):
    vendor.fault = lambda seen: fault if "Q1" in seen.prompt else None
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given + ': try later'")
    app.build(code=5)
    assert "1 case: a model call to 127.0.0.1" in app.said
    assert verdicts(app, "same") == [True, "ERROR", True, True]
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 1


def test_an_outage_swallowed_at_import_or_in_a_prepare_step_is_not_built_upon(app, vendor):
    vendor.fault = lambda seen: error(503) if "input" in seen.body else None
    swallow = "try:\n    embed('a document')\nexcept Exception:\n    pass\n"
    code(app, "return ask(given)", top=swallow)
    app.build(code=5)
    assert "4 cases: a model call to" in app.said
    app.write(
        "index.py", f"from client import *\n{swallow}main = lambda: open('index', 'w').close()"
    )
    app.system(
        replay="all", prepare=[{"name": "index", "callable": "index:main", "outputs": ["index"]}]
    )
    assert "prepare:index failed: a model call to" in app("build", code=5)


def test_a_bad_request_that_the_application_handles_is_a_result(app, vendor):
    vendor.fault = lambda seen: error(400)
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build()
    assert "refused 4 model calls with HTTP 400" in app.said
    assert app.build() == 0


@pytest.mark.parametrize(
    "fault",
    [error(404), error(400, "Invalid model name passed in"), error(400, "model 'm' not found")],
)
def test_a_fallback_for_a_model_that_is_not_there_is_no_result(app, vendor, fault):
    vendor.fault = lambda seen: fault
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build(code=5)
    assert "4 cases: a call to 127.0.0.1" in app.said and "found no such model" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_an_answer_from_a_second_model_makes_up_for_one_that_is_not_there(app, vendor):
    vendor.fault = lambda seen: error(404) if seen.body["model"] == "old" else None
    code(app, "try:\n    return ask(given, model='old')\nexcept Exception:\n    return ask(given)")
    app.build()
    assert verdicts(app, "same") == [True] * 4


@pytest.mark.parametrize("page", [b"", b"<html>Back soon</html>"])
def test_a_success_with_no_answer_in_it_is_an_outage(app, vendor, page):
    vendor.fault = lambda seen: Status(200, page)
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build(code=5)
    assert "its reply was empty, or a web page" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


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
    def trickle():
        while not vendor.closing.wait(0.05):
            yield SAID

    vendor.fault = lambda seen: trickle() if is_flowing else vendor.closing.wait(30)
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


def test_a_slow_call_that_a_second_one_overtakes_is_no_outage(app, vendor):
    vendor.fault = lambda seen: vendor.closing.wait(30) if "slow" in seen.prompt else None
    body = """
        slow = asyncio.create_task(ask_async("slow"))
        await asyncio.wait([slow], timeout=0.5)
        answer = await ask_async(given)
        slow.cancel()
        await asyncio.wait([slow])
        return answer
    """
    code(app, body, kind="async def")
    app.build()
    assert verdicts(app, "same") == [True] * 4
    assert "because of a cancellation before any reply came" in app.said


def test_a_call_that_is_cancelled_on_purpose_is_no_outage_beside_a_replay(app, vendor):
    vendor.seconds = 0.3
    vendor.fault = lambda seen: vendor.closing.wait(30) if "slow" in seen.prompt else None
    body = """
        main = asyncio.create_task(ask_async("slow"))
        guard = await ask_async(given)
        main.cancel()
        await asyncio.wait([main])
        return guard
    """
    code(app, body, kind="async def")
    app.build()
    assert paid_by(app, vendor, "--recheck") == 0
    assert verdicts(app, "same") == [True] * 4


def test_a_call_that_is_cut_off_with_its_worker_is_noted(app, vendor):
    vendor.fault = lambda seen: vendor.closing.wait(30)
    body = """
        ThreadPoolExecutor().submit(ask, given)
        time.sleep(1)
        os._exit(3)
    """
    code(app, body, "from concurrent.futures import ThreadPoolExecutor")
    app.build("case:c0", code=5)
    assert "1 more model call got no usable reply" in app.said
