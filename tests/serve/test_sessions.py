"""Signing in and out, and links that come from elsewhere."""

import time

from playwright.sync_api import expect

from oloproof.serve.sessions import SESSION_SECONDS, Sessions
from tests.support.pages import page_of, press, sign_in
from tests.support.server import Status


def test_a_cookie_is_worthless_once_its_user_has_signed_out(gateway, tab):
    path = gateway.start().create("canary")
    sign_in(tab, gateway, page_of(path))
    copied = tab.context.cookies()
    press(tab, "Sign out")
    tab.get_by_label("Key").wait_for()
    tab.context.add_cookies(copied)
    asked = {"method": "POST", "headers": {"X-Oloproof-Confirm": "experiments"}}
    rollback = "([url, asked]) => fetch(url, asked).then((reply) => reply.status)"
    assert tab.evaluate(rollback, [f"/v1/{path}/rollback", asked]) == 401
    assert gateway("GET", path)["status"] == "active"


def test_a_session_expires_and_ends_alone(monkeypatch):
    sessions, now = Sessions(), time.time()
    laptop, phone = sessions.start("ada"), sessions.start("ada")
    sessions.end(laptop)
    assert [sessions.user_of(each) for each in (laptop, phone, "")] == [None, "ada", None]
    monkeypatch.setattr(time, "time", lambda: now + SESSION_SECONDS + 1)
    assert sessions.user_of(phone) is None


def test_the_printed_link_works_from_another_sites_page(gateway, tab, serve):
    gateway.start(keys=[])
    link = f'<link rel="icon" href="data:,"><a href="{gateway.link}">open</a>'.encode()
    other = serve(lambda seen: Status(200, link, (("content-type", "text/html"),)))
    tab.goto(other.url.replace("127.0.0.1", "localhost"))
    tab.get_by_role("link").click()
    expect(tab.locator("h1")).to_have_text("Runs")


def test_signing_in_keeps_the_whole_address_and_pages_ignore_strange_parameters(gateway, tab):
    gateway.project.build()
    record = f"/records/{gateway.project.runs()[0]['run_id']}?from=a+b%26c#search=c2"
    sign_in(tab, gateway.start(), record)
    expect(tab.locator(".case > div > h3")).to_have_text(["c2"])
    for path in ("alerts", "audit", "live"):
        assert tab.goto(f"{gateway.url}/{path}?utm_source=slack").status == 200
    assert "no parameter 'utm_source'" in gateway.refusal("GET", "alerts?utm_source=slack")
    tab.goto(f"{gateway.url}/live/0123")
    expect(tab.locator("header")).to_contain_text("Nothing has this address")
