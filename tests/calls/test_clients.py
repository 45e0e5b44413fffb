"""An edit that breaks every real call must fail although its requests are stored."""

import gzip
import time
import zlib
from textwrap import dedent

import pytest

from tests.calls.apps import KEY, add_log_line, code, error, paid_by
from tests.support.server import Status
from tests.support.vendors import JSON, letters

POST = 'URL + "/chat/completions", json=body(given{})'
PLAIN, STREAMED = POST.format(""), POST.format(", stream=True")

CLOSED_CLIENT = f"""
    client = httpx.Client(headers=HEADERS, verify=False)
    reply = client.send(client.build_request("POST", {STREAMED}), stream=True)
    pass
    return reply.read().decode()
"""
CLOSED_LOOP = f"""
    new = lambda: httpx.AsyncClient(headers=HEADERS, verify=False)
    first = new()
    asyncio.run(first.post({PLAIN}))
    return asyncio.run(new().post({PLAIN})).text
"""
LEFT_OPEN = f"""
    limits, timeout = httpx.Limits(max_connections=1), httpx.Timeout(5, pool=0.1)
    client = httpx.Client(headers=HEADERS, verify=False, limits=limits, timeout=timeout)
    first = client.send(client.build_request("POST", {PLAIN}), stream=True)
    first.read()
    return client.post({PLAIN}).text
"""
IN_A_SESSION = f"""
    import aiohttp
    async with aiohttp.ClientSession(headers=HEADERS) as session:
        pass
        reply = await session.post({STREAMED})
        None
        return [line.decode() async for line in reply.content]
"""


def slowly(events):
    for event in events:
        time.sleep(0.05)
        yield event


@pytest.mark.parametrize(
    ("body", "old", "new", "cause"),
    [
        (CLOSED_CLIENT, "pass", "client.close()", "ReadError"),
        (CLOSED_LOOP, "new().post", "first.post", "RuntimeError"),
        (LEFT_OPEN, "first.read()", "pass", "PoolTimeout"),
        (IN_A_SESSION, "pass", "await session.close()", "Session is closed"),
        (IN_A_SESSION, "None", "await session.close()", "Connection closed"),
        (IN_A_SESSION, "headers=HEADERS", "headers=HEADERS, read_bufsize=16", "LineTooLong"),
    ],
    ids=["client", "loop", "pool", "session", "session in a stream", "long line"],
)
def test_a_misused_client_fails_replayed_as_it_does_live(app, vendor, body, old, new, cause):
    answer = vendor.respond
    vendor.respond = lambda seen: slowly(answer(seen)) if "stream" in seen.body else answer(seen)
    code(app, body, kind="async def" if "await" in body else "def")
    app.build()
    assert paid_by(app, vendor, "--recheck") == 0
    app.edit("app.py", old, new)
    assert paid_by(app, vendor, code=5) == 0
    assert cause in app.said
    app.build("--force", code=5)
    assert cause in app.said


@pytest.mark.parametrize(
    "unkept", [", limits=httpx.Limits(max_keepalive_connections=0)", " | {'Connection': 'close'}"]
)
def test_a_client_that_keeps_no_connection_may_move_to_another_loop(app, vendor, unkept):
    code(
        app, CLOSED_LOOP.replace("new().post", "first.post").replace("HEADERS", f"HEADERS{unkept}")
    )
    app.build()
    assert paid_by(app, vendor, "--recheck") == 0


def test_a_lower_limit_on_connections_is_tried_for_real(app, vendor):
    app.build()
    app.edit("client.py", "verify=False)\n\n", "limits=httpx.Limits(max_connections=500))\n\n")
    assert paid_by(app, vendor) == 0
    app.edit("client.py", "500", "1")
    assert paid_by(app, vendor) == 4
    assert "its client's settings" in app.said


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("json=data, **options", "content=json.dumps(data, separators=',:')"),
        ('"Bearer " + ', ""),
        ('"Bearer "', '"Bearer Bearer "'),
        ('"Bearer "', '"Bearer $"'),
        ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"),
        ('KEY"]}', 'KEY"] + "\\n"}'),
    ],
    ids=[
        "no content type",
        "no scheme",
        "two schemes",
        "a stray sign",
        "another vendor's key",
        "a line break",
    ],
)
def test_a_request_that_would_be_refused_is_not_replayed(app, vendor, old, new):
    def fault(seen):
        is_let_in = seen.headers["authorization"] == f"Bearer {KEY}"
        return None if is_let_in and "content-type" in seen.headers else error(401)

    vendor.fault, app.env["ANTHROPIC_API_KEY"] = fault, KEY[::-1]
    app.build()
    app.edit("client.py", old, new)
    app.build(code=5)
    assert "4 cases: " in app.said and "4 replayed" not in app.said


def test_a_numbered_key_stands_for_any_of_its_pool(app, vendor):
    app.env["OPENAI_API_KEY_2"] = f"{KEY}-second"
    app.build()
    app.edit("client.py", "OPENAI_API_KEY", "OPENAI_API_KEY_2")
    assert paid_by(app, vendor) == 0


RAW_READERS = {
    "httpx": """
        with http.stream("GET", url) as reply:
            return seen(reply.headers, b"".join(reply.iter_raw()))
    """,
    "urllib3": """
        import urllib3
        reply = urllib3.request("GET", url, preload_content=False, decode_content=False)
        return seen(reply.headers, reply.read())
    """,
    "urllib": """
        from urllib.request import urlopen
        return seen((reply := urlopen(url)).headers, reply.read())
    """,
    "aiohttp": """
        import aiohttp
        async with aiohttp.ClientSession(auto_decompress=False) as session:
            return seen((reply := await session.get(url)).headers, await reply.read())
    """,
}


@pytest.mark.parametrize("library", RAW_READERS)
def test_a_compressed_reply_reaches_the_application_compressed(app, vendor, library):
    headers = (JSON, ("Content-Encoding", "gzip"), ("Content-Disposition", "caf\xe9"))
    vendor.respond = lambda seen: Status(200, gzip.compress(b"Q0 Q1 Q2 Q3"), headers)
    top = """
        import gzip
        url = URL + "/page"
        def seen(headers, raw):
            is_whole = int(headers["content-length"]) == len(raw)
            return [headers["content-encoding"], is_whole, gzip.decompress(raw).decode()]
    """
    code(app, RAW_READERS[library], top, "async def" if library == "aiohttp" else "def")
    app.system(replay_also=["*/page"])
    for arguments, sent in (((), 4), (("--recheck",), 0)):
        app.build(*arguments)
        assert len(vendor.taken()) == sent
        assert app.outputs()["c0"] == ["gzip", True, "Q0 Q1 Q2 Q3"]


@pytest.mark.parametrize(
    ("encoding", "packed", "sent_again"),
    [
        ("gzip", gzip.compress(b"two ") + gzip.compress(b"words"), 4),
        ("deflate", zlib.compress(b"two words")[2:-4], 4),
        ("deflate", zlib.compress(b"two words"), 0),
        ("utf-8", b"two words", 0),
    ],
    ids=["two members", "no zlib header", "deflate", "no compression"],
)
def test_a_reply_is_replayed_only_if_all_of_it_was_decoded(
    app, vendor, encoding, packed, sent_again
):
    vendor.respond = lambda seen: Status(200, packed, (("Content-Encoding", encoding),))
    body = "return b''.join(urllib3.request('GET', URL, preload_content=False).stream()).decode()"
    code(app, body, "import urllib3")
    app.system(replay_also=["*/v1"])
    app.build()
    vendor.taken()
    app.build("--recheck")
    assert len(vendor.taken()) == sent_again
    assert ("a compression that oloproof cannot undo" in app.said) == bool(sent_again)
    assert {*app.outputs().values()} == {"two words"}


def test_brotli_is_undone_and_done_again_by_the_applications_own_library(app, vendor):
    stand_in = """
        compress = bytes.swapcase
        class Decompressor:
            process = staticmethod(compress)
    """
    app.write("brotli.py", dedent(stand_in))
    vendor.respond = lambda seen: Status(200, b"WORDS", (("Content-Encoding", "br"),))
    body = "with http.stream('GET', URL) as reply:\n    return next(reply.iter_raw()).decode()"
    code(app, body, "import brotli")
    app.system(replay_also=["*/v1"])
    app.build()
    app.build("--recheck")
    assert len(vendor.taken()) == 4 and {*app.outputs().values()} == {"WORDS"}


SENDERS = {
    "a file, by urllib3": "urllib3.request('POST', url, body=io.BytesIO(data), headers=sized)",
    "an iterator, by urllib3": "urllib3.request('POST', url, body=iter([data]), headers=sized)",
    "a file, by urllib": "urlopen(Request(url, io.BytesIO(data), sized)).read()",
    "a file, by aiohttp": "asyncio.run(send(url, io.BytesIO(data)))",
    "a form, by aiohttp": "asyncio.run(send(url, {'file': io.BytesIO(data)}))",
}


@pytest.mark.parametrize("sender", SENDERS)
def test_a_body_that_can_be_read_only_once_is_sent_whole_and_replayed(app, vendor, sender):
    top = """
        import io, aiohttp, urllib3
        from urllib.request import Request, urlopen
        url, data = URL + "/upload", b"some sound"
        sized = {"Content-Length": str(len(data))}
        async def send(url, data):
            async with aiohttp.ClientSession() as session, session.post(url, data=data) as reply:
                await reply.read()
    """
    code(app, f"{SENDERS[sender]}\nreturn given", top)
    app.system(replay_also=["*/upload"])
    assert paid_by(app, vendor, "--replay-only", code=5) == 0
    app.build()
    assert [b"some sound" in seen.body for seen in vendor.paid()] == [True] * 4
    assert paid_by(app, vendor, "--recheck") == 0
    app.edit("app.py", "some sound", "more sound")
    assert paid_by(app, vendor) == 4


def test_a_sign_in_is_made_each_time_and_only_a_chosen_cookies_value_counts(app, vendor):
    def fault(seen):
        if seen.path.endswith("/sign-in"):
            return Status(200, {}, (("Set-Cookie", f"session={letters()}"),))
        return None if "session=" in seen.headers.get("cookie", "") else error(401)

    body = """
        client = httpx.Client(cookies={"region": "us"}, verify=False)
        client.get(URL + "/sign-in")
        return [given, *(client.get(URL + "/page").raise_for_status().json() for _ in "ab")]
    """
    code(app, body)
    vendor.fault = fault
    app.system(replay_also=["*/v1/*"])
    assert paid_by(app, vendor) == 8
    add_log_line(app)
    assert paid_by(app, vendor) == 0
    assert "because of a reply that sets a cookie" in app.said and "differs" not in app.said
    app.edit("app.py", '"us"', '"de"')
    assert paid_by(app, vendor) == 8
    app.edit("app.py", 'client.get(URL + "/sign-in")', "")
    app.build(code=5)
    assert "401" in app.said


def test_a_token_from_a_listed_sign_in_is_in_no_key(app, vendor):
    def fault(seen):
        return {"access_token": f"ya29.7{letters()}X{letters()}"} if "token" in seen.path else None

    body = """
        token = post("/token", given)["access_token"]
        return post("/page", given, headers={"Authorization": "Bearer " + token})
    """
    code(app, body)
    vendor.fault = fault
    app.system(replay_also=["*/v1/*"])
    assert paid_by(app, vendor) == 4
    assert paid_by(app, vendor, "--recheck") == 0


@pytest.mark.parametrize(
    ("path", "option"),
    [
        ("/page", "headers={'X-Partition-Key': 'alpha'}"),
        ("/page", "headers={'Authorization': 'Bearer alpha7Zq81xKp0w3Lm55'}"),
        ("/page", "auth=('alpha', os.environ['OPENAI_API_KEY'])"),
        ("/chat/completions", "headers={'OpenAI-Project': 'alpha'}"),
        ("/chat/completions", "headers={'Host': 'alpha.localhost'}"),
    ],
)
def test_an_account_that_the_code_names_is_in_the_key(app, vendor, path, option):
    code(app, f"post({path!r}, body(given), {option})\nreturn given")
    app.system(replay="all", replay_also=["*/page"])
    app.build()
    app.env["OPENAI_API_KEY"] = f"{KEY}-rotated"
    assert paid_by(app, vendor, "--recheck") == 0
    app.edit("app.py", "alpha", "beta")
    assert paid_by(app, vendor) == 4


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("'Bot'", "'Bot — live'", "UnicodeEncodeError"),
        ("'Bot'", "None", "TypeError"),
        ("timeout=30", "timeout='30'", "TypeError"),
        ("'X-Title': 'Bot'", "'Accept-Encoding': 'gzip'", "UnicodeDecodeError"),
    ],
)
def test_an_edit_that_makes_the_library_raise_is_not_replayed(app, vendor, old, new, cause):
    body = """
        headers = {**HEADERS, 'Content-Type': 'application/json', 'X-Title': 'Bot'}
        request = Request(URL + "/chat/completions", json.dumps(body(given)).encode(), headers)
        return urlopen(request, timeout=30).read().decode()
    """
    vendor.gzipped = True
    code(app, body, "from urllib.request import Request, urlopen")
    app.build()
    app.edit("app.py", old, new)
    app.build(code=5)
    assert cause in app.said


def test_only_a_wrong_content_length_makes_a_call_new(app, vendor):
    body = """
        data = json.dumps(body(given)).encode()
        headers = {**HEADERS, 'Content-Type': 'application/json', 'Content-Length': str(len(data))}
        return urlopen(Request(URL + "/chat/completions", data, headers)).read().decode()
    """
    code(app, body, "from urllib.request import Request, urlopen")
    app.build()
    app.edit("app.py", "str(len(data))", "len(data)")
    assert paid_by(app, vendor, "--replay-only") == 0
    app.edit("app.py", "len(data)", "len(data) - 1")
    app.build("--replay-only", code=5)
    assert "is not stored" in app.said


@pytest.mark.parametrize(
    ("path", "options", "reason"),
    [("/moved", "", "a redirect"), ("/page", "middlewares=[passing]", "an aiohttp middleware")],
)
def test_what_aiohttp_does_unseen_is_never_replayed(app, vendor, path, options, reason):
    moved = Status(302, "", (("Location", "/v1/page"),))
    vendor.fault = lambda seen: moved if seen.path.endswith("/moved") else None
    body = f"""
        async with aiohttp.ClientSession({options}) as session:
            return [given, (await session.get(URL + {path!r})).url.path]
    """
    top = "import aiohttp\nasync def passing(request, send): return await send(request)"
    code(app, body, top, "async def")
    app.system(replay_also=["*/v1/*"])
    app.build()
    assert paid_by(app, vendor, "--recheck") == 4
    assert f"because of {reason}" in app.said and app.outputs()["c0"][1] == "/v1/page"


def test_a_reply_that_another_thread_reads_frees_its_connection(app, vendor):
    handed = "threading.Timer(0.02, first.read).start()"
    code(app, LEFT_OPEN.replace("first.read()", handed).replace("0.1", "5"), "import threading")
    app.build()
    assert paid_by(app, vendor, "--recheck") == 0
