"""The pages, in a real browser."""

import re

from playwright.sync_api import expect

from tests.support.gateway import READ
from tests.support.pages import press, sign_in
from tests.support.project import Project, wait_until

HOSTILE = '</script><img src=x onerror="document.title=1">{{7*7}}'


def test_creating_a_canary_watching_it_fill_and_rolling_it_back(gateway, tab):
    tab.clock.install()
    sign_in(tab, gateway.start(), "/live")
    tab.get_by_role("link", name="New experiment").click()
    expect(tab.get_by_label("Percentage")).to_be_hidden()
    tab.get_by_label("Canary").check()
    tab.get_by_label("Percentage").fill("50")
    tab.get_by_label("Name").fill(HOSTILE)
    for side in ("baseline", "candidate"):
        tab.locator(f"[name={side}_model]").fill("old")
    press(tab, "Start")
    expect(tab.get_by_role("alert")).to_contain_text("the same as the baseline")
    tab.locator("[name=candidate_model]").fill("new")
    press(tab, "Save as a draft")
    press(tab, "Activate")
    expect(tab.locator("#evidence")).to_contain_text("Waiting for requests")
    expect(tab.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    path, answers = "experiments/" + tab.url.rpartition("/")[2], gateway.traffic(40)
    gateway.results(path, lambda found: found["units"] == 40)
    tab.clock.run_for(20_000)
    for side, name in (("baseline", "old"), ("candidate", "new")):
        expect(tab.locator(f"#{side}")).to_contain_text(f"Requests{answers.count(name)}Quality90.0")
    expect(tab.locator("#delta")).to_contain_text("Cost-75.0%")
    for choice, status in (("Keep it", "active"), ("Roll back", "rolled back")):
        press(tab, "Roll back")
        press(tab.get_by_role("dialog"), choice)
        expect(tab.locator("#status")).to_have_text(status)
        assert gateway("GET", path)["status"] == status.replace(" ", "_")
    for status, rows in (("active", 0), ("rolled back", 1)):
        tab.goto(f"{gateway.url}/live")
        tab.get_by_label("Status").select_option(label=status)
        with tab.expect_navigation():
            press(tab, "Filter")
        expect(tab.locator("tbody tr")).to_have_count(rows)
    tab.get_by_role("link", name="Audit").click()
    expect(tab.locator("tbody tr").first).to_contain_text(HOSTILE)
    assert all(request.url.startswith(gateway.url) for request in tab.asked)
    wanted = {"confirm": "experiments", "origin": "api", "actor-user-id": "ada"}
    for request in (each for each in tab.asked if "/v1/" in each.url):
        assert {name: request.headers[f"x-oloproof-{name}"] for name in wanted} == wanted


def test_polling_slows_after_ten_minutes_and_stops_in_a_hidden_tab(gateway, tab):
    path = gateway.start().create("shadow").replace("experiments", "/live")
    tab.clock.install(time=0)
    tab.clock.pause_at(1)
    tab.add_init_script(
        """const fetched = window.fetch;
        window.polls = [];
        window.fetch = (url, ...rest) => (polls.push([url, Date.now()]), fetched(url, ...rest));"""
    )
    sign_in(tab, gateway, path)

    def polls(seconds, ending="/state"):
        tab.clock.run_for(seconds * 1000)
        asked = tab.evaluate("polls.splice(0)")
        return [at // 1000 - 1 for url, at in asked if url.endswith(ending)]

    def make(state):
        """A headless tab is never hidden, so it is told what the browser would tell it."""
        tab.evaluate(
            """(value) => {
              Object.defineProperty(document, "visibilityState", { value, configurable: true });
              document.dispatchEvent(new Event("visibilitychange"));
            }""",
            state,
        )

    assert polls(790) == [*range(20, 601, 20), 660, 720, 780]
    make("hidden")
    assert polls(600, ending="") == []
    make("visible")
    assert polls(130) == [1390, 1450, 1510]


def test_starting_an_offline_experiment_sorting_it_and_opening_a_variant(gateway, tab):
    project = gateway.project
    project.app(
        """
        while not os.path.exists("go"):
            time.sleep(0.02)
        return given if given >= current_case().config["wrong"] else "wrong"
        """
    )
    project.system(inputs=["!go"])
    project.write("more.jsonl", "".join(f'{{"input": {n}, "expected": {n}}}\n' for n in range(30)))
    wrong = {"good": 0, "poor": 25, "unwanted": 1}
    variants = {name: {"config": {"wrong": number}} for name, number in wrong.items()}
    project.config(variants=variants, datasets={"more": "more.jsonl"})
    sign_in(tab, gateway.start(), "/experiments")
    tab.get_by_label("Dataset").select_option("more")
    tab.get_by_label("unwanted", exact=True).uncheck()
    tab.get_by_label("same", exact=True).fill("500")
    tab.get_by_label("Alert on a regression").check()
    press(tab, "Start")
    expect(tab.get_by_role("status")).to_contain_text("0 of 60 answers")
    assert gateway.answer() == "old"
    assert "One is building" in gateway.refusal("POST", "builds", {})
    project.write("go", "")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("good leads")
    expect(tab.locator("#notes")).to_contain_text("same 83%")
    names = tab.locator("tbody td:nth-child(2)")
    expect(names).to_have_text(["good", "poor"])
    for _ in range(2):
        tab.get_by_role("button", name="overall").click()
    expect(names).to_have_text(["poor", "good"])
    tab.locator("td").get_by_role("link", name="poor").click()
    expect(tab.locator(".case").first.locator(".answer")).to_contain_text(["wrong"])
    expect(tab.locator("#unread")).to_have_text("1 new")
    tab.get_by_role("link", name="Alerts").click()
    expect(tab.locator("article")).to_contain_text("poor: same is 83.3 points below good")
    press(tab, "Mark as read")
    expect(tab.locator("article .badge")).to_have_count(0)
    assert gateway("GET", "alerts")["unread"] == 0
    assert gateway("GET", "alerts", headers={"Authorization": f"Bearer {READ}"})["unread"] == 1


def test_a_build_names_only_what_is_declared_and_can_be_cancelled(gateway):
    gateway.project.app("time.sleep(60)")
    gateway.project.config(variants={"one": {}})
    gateway.start()
    for body, words in (
        ({"dataset": "../cases.jsonl"}, "there is no dataset"),
        ({"variants": ["two"]}, "there is no variant 'two'"),
        ({"weights": {"sane": 1}}, "Did you mean 'same'?"),
        ({"baseline": "git:main"}, "neither a variant nor a stored run"),
        ({"force": True}, "unknown key 'force'"),
    ):
        assert words in gateway.refusal("POST", "builds", body)
    path = "builds/" + gateway("POST", "builds", {}, 201)["id"]
    gateway.project.wait_for_calls(1)
    gateway("POST", f"{path}/cancel")
    wait_until(lambda: gateway("GET", path)["status"] == "stopped")
    assert gateway.project.runs()[0]["status"] == "CANCELLED"


def test_runs_comparisons_and_constraints_for_a_reader_and_a_writer(gateway, tab):
    project = gateway.project
    project.policy({"max_failures": 0})
    project("run", code=0)
    project.app(f"return {HOSTILE!r} if given == 2 else given")
    project("run", "--baseline", "latest", code=1)
    sign_in(tab, gateway.start(), key=READ)
    expect(tab.locator("tbody tr").first).to_contain_text("app.py changed")
    tab.get_by_role("link", name=re.compile("run_")).first.click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Gate: BLOCK (exit 1)")
    expect(tab.locator(".case").first).to_contain_text(HOSTILE)
    tab.go_back()
    tab.get_by_role("link", name=re.compile("cmp_")).click()
    expect(tab.locator(".case").first).to_contain_text("regressed")
    tab.get_by_role("link", name="Constraints").click()
    expect(tab.get_by_role("button", name="Save")).to_be_disabled()
    press(tab, "Sign out")
    sign_in(tab, gateway, "/constraints")
    tab.get_by_label("The drop to tolerate").fill("7")
    press(tab, "Save")
    expect(tab.get_by_role("status")).to_have_text("Saved.")
    assert gateway("GET", "constraints")["max_regression"] == {"value": 0.07}


def test_several_suites_are_listed_worst_first_and_each_run_opens(empty, tab):
    for name, body in (("a", "return given"), ("b & c", "return -1")):
        suite = Project(empty.root / name, empty.log).scaffold()
        suite.app(body)
        suite.policy({"max_failures": 0})
    empty("run", "--all", code=1)
    server = empty.start("serve", "--all", "--port", "0")
    tab.goto(next(line for line in server.stdout if line.startswith("Sign in")).split()[-1])
    assert tab.locator("tbody td:first-child").all_inner_texts() == ["b & c", "a"]
    tab.get_by_role("link", name="b & c").click()
    expect(tab.locator("h1")).to_have_text("Runs of b & c")
    tab.locator("tbody a").first.click()
    expect(tab.locator("h1")).to_contain_text("BLOCK")
