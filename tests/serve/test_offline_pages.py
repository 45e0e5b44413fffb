"""The lists of runs and experiments, and the page of one that is building."""

from playwright.sync_api import expect

from tests.support.pages import press, sign_in


def waiting_app(project):
    project.app('while not os.path.exists("go"):\n    time.sleep(0.02)\nreturn given')
    project.system(inputs=["!go"])
    project.config(variants={"one": {}, "two": {"config": {"n": 2}}}, alerts={"min_drop": 5})


def test_a_build_is_still_followed_after_the_network_was_cut(gateway, tab):
    waiting_app(gateway.project)
    sign_in(tab, gateway.start(), "/experiments")
    for name in ("one", "two"):
        tab.get_by_label(name, exact=True).uncheck()
    press(tab, "Start")
    expect(tab.get_by_role("alert")).to_have_text("Tick at least one variant.")
    tab.get_by_label("one", exact=True).check()
    press(tab, "Start")
    expect(tab.get_by_role("status")).to_contain_text("0 of 4 answers")
    tab.evaluate("window.online = fetch, window.fetch = () => Promise.reject(new TypeError()), 0")
    expect(tab.get_by_role("alert")).to_contain_text("not answering")
    gateway.project.write("go", "")
    tab.evaluate("window.fetch = online, 0")
    expect(tab.locator("h1")).to_have_text("one leads")


def test_experiments_are_listed_with_their_status_even_if_the_config_is_broken(gateway, tab):
    project = gateway.project
    waiting_app(project)
    killed = project.start("experiment")
    project.wait_for_calls(1)
    killed.kill()
    killed.wait()
    project.write("go", "")
    project("experiment", code=0)
    gateway.start()
    project.config(variants={"one": {"chat": {"prompt_file": "renamed.txt"}}})
    sign_in(tab, gateway, "/experiments")
    expect(tab.locator("main")).to_contain_text("No experiment can start until this is fixed")
    rows = [row.split("\t")[2:] for row in tab.locator("tbody tr").all_inner_texts()]
    assert rows == [
        ["finished", "cases.jsonl", "one, two", "balanced", "one", "none"],
        ["cut off", "cases.jsonl", "one, two", "balanced", "–", "unknown"],
    ]
    tab.locator("tbody a").last.click()
    expect(tab.locator("h1")).to_have_text("Not finished, so nothing is ranked")

    wanted = project.runs()[-1]["run_id"]
    tab.goto(gateway.url)
    tab.get_by_label("Search").fill(f" {wanted[-10:].lower()} ")
    press(tab, "Find")
    expect(tab.locator("tbody td:first-child")).to_have_text([wanted])
