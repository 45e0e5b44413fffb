"""Edits to the headers of a model call, such as those that a gateway needs."""

import sys

import pytest

from oloproof.core.secrets import Secrets
from oloproof.worker.calls.requirements import meets, requirements_of
from tests.calls.apps import KEY, code, paid_by
from tests.support.vendors import letters

GATEWAY_KEY = "gw-83jd92kd0a8s7d6f5"
MODEL = ("Authorization", f"Bearer {KEY}")
GATEWAY = ("Helicone-Auth", f"Bearer {GATEWAY_KEY}")


def bearer(key):
    return "Authorization", f"Bearer {key}"


def sent(*headers, **environ):
    secrets = Secrets({"OPENAI_API_KEY": KEY, "GATEWAY_API_KEY": GATEWAY_KEY} | environ)
    return requirements_of(headers, "https://models.example/v1/chat/completions", secrets)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([MODEL, GATEWAY], [MODEL]),
        ([MODEL, GATEWAY], [MODEL, ("Helicone-Auth", GATEWAY_KEY)]),
        ([MODEL, GATEWAY], [("Authorization", GATEWAY[1]), ("Helicone-Auth", MODEL[1])]),
        ([MODEL, ("x-api-key", GATEWAY_KEY)], [MODEL]),
        ([MODEL, ("CF-Access-Client-Id", "abc.access")], [MODEL]),
        ([MODEL, ("X-Cost-Centre", "7")], [MODEL]),
        ([MODEL, ("X-Cost-Centre", "7")], [MODEL, ("X-Cost-Centre", "")]),
        ([MODEL, ("X-Gateway", GATEWAY_KEY)], [MODEL, ("X-Gateway", KEY)]),
        ([bearer(f"app:{GATEWAY_KEY}")], [bearer(GATEWAY_KEY)]),
        ([bearer("sk-0ne7Zq81xKp0w3")], [bearer("sk-2Zq81xKp0w3")]),
    ],
)
def test_a_request_that_lacks_what_the_stored_one_had_is_not_replayed(before, after):
    assert not meets(sent(*after), sent(*before))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([MODEL], [MODEL, GATEWAY, ("X-Cost-Centre", "7")]),
        ([MODEL, ("api-key", KEY)], [("api-key", KEY)]),
        ([MODEL, ("X-Session", "1")], [MODEL, ("X-Session", "2")]),
        ([MODEL, ("X-Request-Id", "1"), ("X-Stainless-Lang", "js"), ("Accept", "*/*")], [MODEL]),
        ([bearer("ya29.Zq81xKp0w3")], [bearer("ya29.Lm55xKp0w3")]),
        ([bearer("sk-0ne7Zq81xKp0w3")], [MODEL]),
    ],
)
def test_other_changes_to_the_headers_are_replayed(before, after):
    assert meets(sent(*after), sent(*before))


def test_a_gateways_key_may_be_rotated_and_older_stores_still_replay():
    rotated = sent(MODEL, ("Helicone-Auth", "Bearer gw-77"), GATEWAY_API_KEY="gw-77")
    assert meets(rotated, sent(MODEL, GATEWAY))
    assert meets(rotated, ["$OPENAI_API_KEY", "authorization"])


@pytest.mark.parametrize(
    ("old", "new", "paid"),
    [
        ("'X-Cost-Centre': '7', ", "", 4),
        ("'gr1'", "'gr2'", 4),
        ("'red'", "'blue'", 4),
        ("'7'", "'7', 'Helicone-LLM-Security-Enabled': 'true'", 4),
        ("'7'", "str(time.time()), 'X-Feature': 'help'", 0),
    ],
)
def test_a_header_that_may_change_the_reply_is_paid_for(app, vendor, old, new, paid):
    headers = "{'X-Cost-Centre': '7', 'X-Amzn-Bedrock-GuardrailIdentifier': 'gr1', 'X-Team': 'red'}"
    code(app, f"post('/chat/completions', body(given), headers={headers})\nreturn given")
    app.build()
    app.edit("app.py", old, new)
    assert paid_by(app, vendor) == paid


def test_any_key_of_a_pool_in_one_variable_will_do():
    keys = ["sk-0ne7Zq81xKp0w3", "sk-2Zq81xKp0w3"]
    first, second = (sent(bearer(key), OPENAI_API_KEYS=",".join(keys)) for key in keys)
    assert first == second == ["authorization $OPENAI_API_KEYS"]


def test_a_request_keeps_its_own_reply_when_one_with_fewer_headers_is_paid_for(app, vendor):
    vendor.say = lambda question: letters()
    body = (
        "return post('/chat/completions', body(given), headers={'X-Profile': 'cheap'})['choices']"
    )
    code(app, body)
    app.build()
    own = app.outputs()
    app.edit("app.py", "{'X-Profile': 'cheap'}", "{ }")
    assert paid_by(app, vendor) == 4
    assert "it lacks a credential or a header" in app.said and app.outputs() != own
    app.edit("app.py", "{ }", "{'X-Profile':  'cheap'}")
    assert paid_by(app, vendor) == 0
    assert app.outputs() == own


def test_replay_only_fills_in_a_key_that_only_a_programs_calls_have_shown(app, vendor):
    headers = "{'Helicone-Auth': 'Bearer ' + os.environ['GATEWAY_TOKEN']}"
    call = f"post('/chat/completions', body(json.load(sys.stdin)), headers={headers})"
    app.write("bot.py", f"from client import *\nprint(json.dumps({call}))\n")
    app.system(command=[sys.executable, "bot.py"], replay="all")
    app.env["GATEWAY_TOKEN"] = GATEWAY_KEY
    app.build()
    del app.env["GATEWAY_TOKEN"]
    assert paid_by(app, vendor, "--recheck", "--replay-only") == 0
