"""The live pages say what is so, and one person's change does not undo another's."""

import threading

from playwright.sync_api import expect

from tests.support.gateway import scoring
from tests.support.pages import page_of, press, sign_in
from tests.support.project import wait_until
from tests.support.server import Status, completion


def actions(gateway):
    return [entry["action"] for entry in gateway("GET", "audit")["items"]]


def test_saving_constraints_keeps_what_someone_else_changed(gateway, tab):
    sign_in(tab, gateway.start(), "/constraints")
    gateway("PUT", "constraints", {"require_shadow_before_live": True})
    tab.get_by_label("Judged pairs").fill("40")
    press(tab, "Save")
    expect(tab.get_by_role("status")).to_contain_text("Someone else had changed another field")
    expect(tab.get_by_label("Always")).to_be_checked()
    now = gateway("GET", "constraints")
    assert (now["require_shadow_before_live"], now["min_samples_before_promotion"]) == (True, 40)
    press(tab, "Save")
    expect(tab.get_by_role("status")).to_have_text("Saved.")
    assert actions(gateway) == ["constraints.update"] * 2
    gateway("PATCH", "constraints", {"min_samples_before_promotion": 90})
    tab.get_by_label("Judged pairs").fill("10")
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("to 90. Save again")
    assert gateway("GET", "constraints")["min_samples_before_promotion"] == 90
    press(tab, "Save")
    expect(tab.get_by_role("status")).to_have_text("Saved.")
    assert gateway("GET", "constraints")["min_samples_before_promotion"] == 10
    tab.route("**/constraints", lambda route: route.fulfill(status=400, body="?"))
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("could not be read")
    expect(tab.locator("#saved")).to_have_text("")


def test_a_canary_with_few_busy_users_shows_figures_that_agree_and_promises_nothing(gateway, tab):
    def respond(seen):
        is_poor = seen.body["model"] == "new" and seen.body["messages"][0]["content"] == "later"
        return completion(seen, "bad" if is_poor else "good")

    gateway.models.respond = respond
    path = gateway.start().create("canary")
    users = {}
    while len(users) < 8 or len({*users.values()}) < 2:
        users[name] = gateway.chat(user=(name := f"u{len(users)}")).headers["x-oloproof-model"]
    for name in users:
        gateway.traffic(3, user=name, text="later")
    gateway.results(path, lambda found: not found["judging"])
    sign_in(tab, gateway, page_of(path))
    expect(tab.locator("#candidate")).to_contain_text("by user90.0Quality of all requests30.0")
    expect(tab.locator("#baseline")).to_contain_text("by user90.0")
    expect(tab.locator("#delta")).to_contain_text("Quality by user0.0 points")
    expect(tab.locator("#by-user")).to_be_visible()
    expect(tab.locator("header")).to_contain_text(f"rollback yet: with {len(users)} users")
    gateway.results(
        path, lambda _: gateway.traffic(40) and gateway("GET", path)["summary"]["guarded"]
    )
    tab.reload()
    expect(tab.locator("header")).to_contain_text("it is rolled back at once")
    gateway("POST", f"{path}/rollback")
    tab.reload()
    expect(tab.locator("#interval")).to_contain_text("not settled when it ended")
    tab.goto(gateway.url + page_of(gateway.create("canary", traffic_pct=100)))
    expect(tab.locator("header")).to_contain_text("At 100% the baseline has no traffic")
    expect(tab.locator("main")).not_to_contain_text("rolled back at once")


def test_a_judge_that_is_down_is_said_at_the_top_and_alerts_once(gateway, tab):
    gateway.judge.respond = lambda seen: Status(401, {"error": {"message": "bad key"}})
    tab.clock.install()
    sign_in(tab, gateway.start(), "/alerts")
    path = gateway.create("canary")
    gateway.traffic(20)
    gateway.results(path, lambda found: found["missing"] and not found["judging"])
    tab.clock.run_for(20_000)
    expect(tab.locator("article")).to_contain_text(["the judge is down"])
    press(tab, "Mark as read")
    expect(tab.locator("article .badge")).to_have_count(0)
    assert gateway("POST", "alerts/read", {"up_to": 0}) == {"unread": 0}
    tab.get_by_role("link", name="canary experiment").click()
    expect(tab.locator("header")).to_contain_text("poor quality, since the judge is down")


def slow_judge(gateway):
    go = threading.Event()
    gateway.judge.respond = lambda seen: go.wait(60) and scoring(seen)
    return go


def test_a_completed_shadow_shows_its_queue_and_goes_on_refreshing(gateway, tab):
    go = slow_judge(gateway)
    gateway.start()("PUT", "constraints", {"max_regression": {"value": 0.5}})
    path = gateway.create("shadow")
    gateway.traffic(40)
    gateway.results(path, lambda found: found["candidate"]["samples"] == 40)
    tab.clock.install()
    sign_in(tab, gateway, page_of(path))
    press(tab, "Complete")
    expect(tab.locator("#summary")).to_contain_text("The judge has 40 requests left to score")
    expect(tab.locator("#evidence")).to_contain_text("40 waiting for the judge")
    gateway("GET", f"{path}/results")  # It is cached from now on, and the page must not use that.
    go.set()
    gateway.results(path, lambda found: found["units"] == 40)
    tab.clock.run_for(20_000)
    expect(tab.locator("#summary")).to_have_text("It validates its pair.")
    expect(tab.locator("#evidence")).to_contain_text("40 judged pairs")

    tab.goto(gateway.url + page_of(gateway.create("canary", status="draft")))
    press(tab, "Discard")
    press(tab.get_by_role("dialog"), "Discard")
    expect(tab.locator("#status")).to_have_text("rolled back")
    completed = gateway("GET", path)
    assert completed["summary"]["validated"]

    gateway.create("canary", name="the real one")
    tab.goto(gateway.url + page_of(path))
    press(tab, "Roll back")
    expect(tab.get_by_role("dialog")).to_contain_text("The canary the real one goes on serving")
    press(tab.get_by_role("dialog"), "Roll back")
    expect(tab.locator("header")).to_contain_text("The canary the real one goes on serving")
    gateway.kill()
    after = gateway.start()("GET", path)
    assert after["ended_at"] == completed["ended_at"] < after["rolled_back_at"]


def test_a_regression_found_after_completion_raises_an_alert(gateway):
    go = slow_judge(gateway)
    path = gateway.start().create("shadow", "bad")
    gateway.traffic(40)
    gateway.results(path, lambda found: found["candidate"]["samples"] == 40)
    gateway("POST", f"{path}/complete")
    go.set()
    wait_until(lambda: gateway("GET", "alerts")["items"])
    assert "found after it had been completed" in gateway("GET", "alerts")["items"][0]["text"]


def test_calls_that_a_restart_cut_off_are_lost_and_not_awaited(gateway, tab):
    gateway.models.respond = lambda seen: (
        threading.Event().wait(5 * (seen.body["model"] == "new")) or completion(seen, "good")
    )
    path = gateway.start().create("shadow")
    gateway.traffic(3)
    gateway.results(path, lambda found: found["awaited"] == 3)
    gateway("PUT", "constraints", {})  # This commits the counts.
    gateway.kill()
    sign_in(tab, gateway.start(), page_of(path))
    expect(tab.locator("#evidence")).to_contain_text("3 lost when the server stopped")
    expect(tab.locator("#evidence")).not_to_contain_text("not answered")


def test_the_form_takes_a_model_with_its_provider_and_a_double_click_makes_one(gateway, tab):
    long = "a-model-with-a-very-long-name-" * 6
    sign_in(tab, gateway.start(), "/live/new")
    tab.locator("[name=baseline_model]").fill("p/old")
    tab.locator("[name=candidate_model]").fill(f"a/{long}")
    expect(tab.locator("#baseline-route")).to_have_text("That is p/old.")
    tab.evaluate(
        """const [start, draft] = document.querySelectorAll("#new-live button");
        draft.click(), start.click(), setInterval(() => draft.click(), 1)"""
    )
    expect(tab.locator("#status")).to_have_text("draft")
    [made] = gateway("GET", "experiments")["items"]
    assert made["baseline"] == {"provider": "p", "model": "old"}
    assert made["candidate"] == {"provider": "a", "model": long}
    gateway.create("shadow", name="the first")
    press(tab, "Activate")
    expect(tab.get_by_role("alert")).to_contain_text('active shadow, "the first" (open it).')
    tab.goto(f"{gateway.url}/live")
    assert tab.locator(".wide").evaluate("(box) => box.scrollWidth <= box.clientWidth")
