"""Edits to the headers of a model call, such as those that a gateway needs."""

import pytest

from oloproof.core.secrets import Secrets
from oloproof.worker.calls.requirements import meets, requirements_of
from tests.calls.apps import KEY, code, paid_by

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
