"""No credential is stored, whether it travels in a request or in a reply."""

import pytest

from tests.calls.apps import (
    KEY,
    code,
    paid_by,
    stored_bytes,
)


def test_no_credential_is_stored_wherever_it_travels(app, vendor):
    names = (
        "x-api-key",
        "api-key",
        "x-goog-api-key",
        "x-amz-security-token",
        "cookie",
        "query",
        "body",
    )
    secrets = {name: f"hardcoded7{n}Zq81xKp0w3Lm55" for n, name in enumerate(names)}
    body = f"""
        headers = {secrets!r}
        query, in_body = headers.pop("query"), headers.pop("body")
        data = body(given + " " + os.environ["OPENAI_API_KEY"], api_key=in_body)
        reply = post("/chat/completions", data, headers=headers, params={{"key": query}})
        return reply["choices"][0]["message"]["content"]
    """
    code(app, body)
    app.build()
    shown = app("inspect", "latest", "--case", "c0", "--calls", "--json", code=0).text
    assert "[secret:OPENAI_API_KEY]" in shown
    for secret in (KEY, "a-cookie-of-the-vendors", *secrets.values()):
        assert secret.encode() not in stored_bytes(app) and secret not in shown
        assert app.files_holding(secret) in ([], [app.root / "app.py"])
    app.env["OPENAI_API_KEY"] = f"{KEY}-rotated"
    assert paid_by(app, vendor) == 0


@pytest.mark.parametrize("call", ["ask(given)", "''.join(pieces(given))"])
def test_a_reply_that_holds_a_secret_is_masked_and_never_replayed(app, vendor, call):
    vendor.say = lambda question: f"{question} {KEY} {question}"
    code(app, f"return {call}")
    app.build()
    assert "a reply that held a secret" in app.said
    assert KEY[:12].encode() not in stored_bytes(app) and KEY[-12:].encode() not in stored_bytes(
        app
    )
    assert paid_by(app, vendor, "--recheck") == 4


def test_a_password_in_a_form_and_a_token_in_its_reply_are_not_stored(app, vendor):
    app.env["SERVICE_PASSWORD"], token = "Xq7pa Zr8Kw93Lm", "ya29.Zq8LmN3pR7sT1vW5xY9aB2"
    vendor.fault = lambda seen: {"access_token": token}
    sign_in = "http.post(URL + '/token', data={'pw': os.environ['SERVICE_PASSWORD']})"
    code(app, f"{sign_in}\nreturn given")
    app.system(replay_also=["*/token"])
    app.build()
    stored = stored_bytes(app)
    assert b"pw=[secret:SERVICE_PASSWORD]" in stored and token.encode() not in stored


def test_a_key_in_a_search_source_and_a_password_for_a_tool_are_not_stored(app, vendor):
    body = """
        post("/search", {"login": {"password": "Zq81xKp0w3" + "Lm55a"}})
        source = {"authentication": {"type": "api_key", "key": "Zq81xKp0w3" + "Lm55b"}}
        return ask(given, data_sources=[{"parameters": source}])
    """
    code(app, body)
    vendor.fault = lambda seen: {"found": 1} if seen.path.endswith("/search") else None
    app.system(replay="all", replay_also=["*/search"])
    app.build()
    stored = stored_bytes(app)
    assert b"data_sources" in stored and b"login" in stored and b"Zq81xKp0w3" not in stored
