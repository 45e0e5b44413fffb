import time
from html import escape
from urllib.parse import urlencode

import pytest

from tests.support.server import DROP, Status

HOSTILE = "{{7*7}} ${HOME} a/b?c=d&e#f é"


def test_templates_fill_the_request_and_data_stays_data(project, serve):
    server = serve(lambda seen: {"data": [seen.body], "used": {"in": 3, "usd": 0.5}})
    project.cases(
        [{"id": "..", "input": {"q": HOSTILE, "n": 2}, "metadata": {"lang": "en", "x": 1}}]
    )
    project.env |= {"URL": server.url, "CREDENTIAL": "first-credential"}
    http = {
        "url": "${URL}/ask/{{ id }}?q={{ input.q }}",
        "headers": {"Authorization": "Bearer ${CREDENTIAL}", "X-Lang": "{{ metadata.lang }}"},
        "body": {"n": "{{ input.n }}", "text": "Q: {{ input.q }}", "call": "{{ call_id }}"},
        "output_path": "data.0",
        "usage": {"input_tokens": "used.in", "cost_usd": "used.usd"},
    }
    project.system(http=http, version="${DEPLOYED:-7}")
    assert "depend on version '7' alone" in project("run", code=0)
    [seen] = server.taken()
    assert (
        seen.path
        == "/ask/%2E%2E?q=%7B%7B7%2A7%7D%7D%20%24%7BHOME%7D%20a%2Fb%3Fc%3Dd%26e%23f%20%C3%A9"
    )
    assert seen.body == {"n": 2, "text": f"Q: {HOSTILE}", "call": seen.headers["idempotency-key"]}
    assert (seen.headers["authorization"], seen.headers["x-lang"]) == (
        "Bearer first-credential",
        "en",
    )
    result = project.results()[".."]
    assert (result["output"], result["input_tokens"], result["cost_usd"]) == (seen.body, 3, 0.5)

    project.env["CREDENTIAL"] = "second-credential"
    project.edit("cases.jsonl", '"x": 1', '"x": 2')
    project.build()
    assert server.taken() == []
    project.edit("cases.jsonl", '"en"', '"fr"')
    project.build()
    project.env["DEPLOYED"] = "8"
    project.build()
    assert len(server.taken()) == 2


def test_every_attempt_of_a_call_has_the_same_idempotency_key(project, serve):
    server = serve(lambda seen: Status(503))
    project.cases(2)
    project.system(http={"url": server.url, "version": "1", "max_attempts": 2})
    assert "2 cases: system answered HTTP 503" in project("build", code=5)
    assert len(server.seen) == 4
    assert len({(seen.body, seen.headers["idempotency-key"]) for seen in server.seen}) == 2


def test_concurrency_is_a_limit_and_no_cookie_links_two_cases(project, serve):
    server = serve(lambda seen: time.sleep(0.1) or Status(200, seen.body, [("Set-Cookie", "a=b")]))
    project.cases(30)
    project.system(http={"url": server.url, "version": "1"})
    assert "30 / 30 observed" in project("run", "-j", "5", code=0)
    assert server.peak == 5
    assert not any("cookie" in seen.headers for seen in server.seen)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"error": "no luck"}, "200 with an error: no luck"),
        ({"other": 1}, "the reply has no 'answer'"),
        (Status(200, b"<html>Log in</html>"), "not JSON"),
        (Status(200, b'{"answer": NaN}'), "not JSON"),
        (Status(200, b"[" * 10_000), "not JSON"),
        (Status(200, b" " * 32_000_001), "over 32 MB"),
        (
            Status(200, b"{}", [("Content-Type", "text/plain; charset=base64")]),
            "not a text encoding",
        ),
        (Status(307, "", [("Location", "/elsewhere")]), "Redirects are not followed"),
    ],
    ids=range(8),
)
def test_a_reply_that_is_no_answer(project, serve, reply, cause):
    project.cases(1)
    project.system(
        http={"url": serve(lambda seen: reply).url, "version": "1", "output_path": "answer"}
    )
    assert cause in project("build", code=5)


def test_a_line_break_in_data_adds_no_header(project, serve):
    server = serve(lambda seen: 1)
    project.cases([{"input": "a\r\nX-Added: 1"}])
    project.system(http={"url": server.url, "version": "1", "headers": {"X-Text": "{{ input }}"}})
    assert "not valid HTTP" in project("build", code=5)
    assert server.seen == []


def test_a_leaked_secret_is_masked_in_the_store_yet_seen_by_a_check(project, serve):
    server = serve(lambda seen: f"your key is {seen.headers['x-api-key']}")
    project.env["SHOP_KEY"] = "sk-leaked-secret"
    project.system(
        http={"url": server.url, "version": "1", "headers": {"X-Api-Key": "${SHOP_KEY}"}}
    )
    project.config(evaluators=[{"type": "regex", "pattern": r"sk-\S+", "pass_if": "no_match"}])
    assert "0 / 4 observed" in project("run", code=0)
    assert project.outputs()["c0"] == "your key is [secret:SHOP_KEY]"
    assert project.files_holding("sk-leaked-secret") == []


BREAKOUT = 'a", "admin": true, "b": "\\ <x>&y=\n'
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    ("body", "headers", "sent"),
    [
        (
            '{"q": "Q: {{ input }}", "raw": {{ input }}}',
            {},
            {"q": f"Q: {BREAKOUT}", "raw": BREAKOUT},
        ),
        ("Q: {{ input }}", {}, f"Q: {BREAKOUT}".encode()),
        ({"q": "{{ input }}"}, FORM, urlencode({"q": BREAKOUT}).encode()),
        ("q={{ input }}", FORM, urlencode({"q": BREAKOUT}).encode()),
        ("<q>{{ input }}</q>", {"Content-Type": "text/xml"}, f"<q>{escape(BREAKOUT)}</q>".encode()),
    ],
    ids=["JSON text", "text", "a form", "a form as text", "XML"],
)
def test_data_cannot_break_out_of_a_body(project, serve, body, headers, sent):
    server = serve(lambda seen: "ok")
    project.cases([{"input": BREAKOUT, "expected": "ok"}])
    project.system(http={"url": server.url, "body": body, "headers": headers}, version="1")
    project.build()
    assert [seen.body for seen in server.seen] == [sent]


def test_a_stream_is_joined_and_one_that_breaks_is_no_answer(project, serve):
    endings = [{"sources": ["a"]}, {"error": {"message": "it broke"}}, DROP, {"t": ["c"]}]
    endings += [b'data: {"t": ""c""}\n\n', {"type": "response.failed", "response": {}}]
    server = serve(lambda s: (e for e in ({"t": "é "}, b": ping\n\n", {"t": "b"}, endings[s.body])))
    http = {"url": server.url, "stream": {"path": "t"}, "artifacts": {"found": "sources"}}
    project.cases(6)
    project.system(http=http | {"max_attempts": 1}, version="1")
    project.build(code=5)
    assert project.outputs() == {"c0": "é b"} | {f"c{n}": None for n in range(1, 6)}
    assert project.results()["c0"]["artifacts"] == {"found": ["a"]}
