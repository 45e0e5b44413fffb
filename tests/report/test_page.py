"""The HTML report, in a real browser."""

import re
import signal
from itertools import permutations

from tests.support.server import Status, model

HOSTILE = '</script><img src="http://127.0.0.1:9/x" onerror="document.title=1"><!-- {{7*7}} {0}'


def test_sorting_opening_a_variant_and_filtering(project, browse):
    project.cases(
        [{"id": f"c{n}", "input": n, "expected": n} for n in range(40)]
        + [{"id": HOSTILE, "input": HOSTILE}]
    )
    project.app(f"return {HOSTILE!r} if given in current_case().config['wrong'] else given")
    wrong = {"first": [1], HOSTILE: [1, 2, 3], "best": []}
    project.config(
        project=HOSTILE, variants={name: {"config": {"wrong": w}} for name, w in wrong.items()}
    )
    project("experiment", code=0)
    page = browse("exp")
    names, cases = page.locator("td a"), page.locator(".case > div > h3")
    assert page.locator("h1").inner_text().startswith("best leads")
    assert names.all_inner_texts() == ["best", "first", HOSTILE]
    overall = page.get_by_role("button", name="overall")
    overall.click()
    overall.press("Enter")
    assert names.all_inner_texts() == [HOSTILE, "first", "best"]
    assert page.locator("th[aria-sort=ascending]").inner_text() == "overall"

    names.first.press("Enter")
    assert page.locator(".case").first.locator(".answer").count() == 1
    page.select_option("#show", label="Failures")
    assert sorted(cases.all_inner_texts()) == ["c1", "c2", "c3"]
    assert HOSTILE in page.locator(".answer").first.inner_text()
    assert "expected 2" in page.locator(".answer").first.inner_text()
    page.select_option("#show", label="Regressions")
    assert cases.all_inner_texts() == ["c2", "c3"]
    page.select_option("#show", label="All cases")
    page.click("#more")
    assert cases.count() == 41
    page.fill("#search", "C39")
    assert cases.all_inner_texts() == ["c39"]

    assert page.locator("img").count() == 0
    assert page.title().endswith(HOSTILE)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_run_and_a_comparison_lead_with_the_decision_and_show_transcripts(project, browse):
    project.config(
        evaluators=[{"type": "every_turn", "criterion": "same", "not_contains": ["rude"]}]
    )
    record = "current_case().artifact(CONVERSATION, {{'turns': [{{'asked': 'hi', 'answer': {}}}]}})"
    project.app(record.format("'kind'"))
    project.build()
    project.app(record.format("'rude' if given == 2 else 'kind'"))
    project.policy({"min": 0.5})
    project.policy({"max_lost": 0}, file="compare.yaml")
    project("run", "--baseline", "latest", code=1)
    page = browse("cmp")
    assert page.locator("h1").inner_text() == "Gate: BLOCK (exit 1)"
    assert "regressed" in page.locator(".case").first.inner_text()
    assert page.locator(".turn.bad").inner_text().startswith("System\nrude")
    page = browse("latest~1")
    assert page.locator("h1").inner_text() == "Gate: BLOCK (exit 3)"
    span, mark = (page.locator(name).bounding_box() for name in (".span", ".mark"))
    assert span["x"] < mark["x"] < span["x"] + span["width"]
    assert "INSUFFICIENT_EVIDENCE" in page.locator(".bar").inner_text()


def test_a_page_has_the_baseline_what_changed_and_a_filter_for_each_criterion(project, browse):
    small = {"type": "expression", "criterion": "small", "check": "output < 3"}
    project.config(evaluators=[{"type": "exact_match", "criterion": "same"}, small])
    project.build()
    project.app("return given or 1")
    project.policy({"max_failures": 1})
    project.policy({"max_failures": 0}, file="strict.yaml")
    project("run", "--baseline", "latest", "--policy", "strict.yaml", code=1)
    page = browse("latest")
    assert "Since the baseline: app.py changed." in page.locator("header").inner_text()
    assert "Decided by strict.yaml" in page.locator("header").inner_text()
    assert "4 / 4 observed" in page.locator(".card", has_text="Baseline's metrics").inner_text()
    for criterion, failing in (("same", ["c0"]), ("small", ["c3"])):
        page.select_option("#show", label=f"Failures of {criterion}")
        assert page.locator(".case > div > h3").all_inner_texts() == failing


def test_an_experiment_whose_judge_fails_has_no_leader(project, browse, serve):
    judge = serve(lambda seen: Status(400, {"error": {"message": "no such model"}}))
    project.config(
        variants={"large": {}, "small": {"config": {"n": 1}}}, scoring={"judge": model(judge)}
    )
    project("experiment", code=5)
    page = browse("exp")
    assert re.match("No leader|Not finished", page.locator("h1").inner_text())
    assert "0.0" not in page.locator("#tables").inner_text().split()
    assert "regressed" not in page.locator("#list").inner_text()


def test_a_variant_does_not_lead_because_its_rival_went_unscored(project):
    project.app("return [given, current_case().config['name']]")
    project.write(
        "judge.py",
        "def check(case):\n    assert case.output[1] == 'a' or 1 / 0\n    return case.input > 0",
    )
    project.config(
        evaluators=[{"type": "python", "criterion": "ok", "callable": "judge:check"}],
        variants={name: {"config": {"name": name}} for name in "ab"},
    )
    assert "No leader: b could lead, but for missing scores" in project("experiment", code=5)


def test_answers_that_were_never_built_have_not_regressed(project, browse):
    project.app("time.sleep(60 * (given > 1 and current_case().config['slow']))\nreturn given")
    project.config(variants={"first": {"config": {"slow": 0}}, "then": {"config": {"slow": 1}}})
    project("run", "--variant", "first")
    project.calls()
    building = project.start("experiment")
    project.wait_for_calls(4)
    building.send_signal(signal.SIGINT)
    building.wait()
    page = browse("exp")
    assert page.locator("h1").inner_text() == "Not finished, so nothing is ranked"
    assert "regressed" not in page.locator("#list").inner_text()
    page.select_option("#show", label="Not built")
    assert {"c2", "c3"} <= {*page.locator(".case > div > h3").all_inner_texts()}


def test_tokens_do_not_sort_as_dollars_and_no_names_overlap_in_the_plot(project, browse):
    project.app("current_case().usage(**current_case().config)\nreturn given")
    usage = {"dear": {"cost_usd": 9}, "unpriced": {"input_tokens": 1213}, "cheap": {"cost_usd": 1}}
    project.config(variants={name: {"config": each} for name, each in usage.items()})
    project("experiment")
    page = browse("exp")
    for order in (["dear", "cheap", "unpriced"], ["cheap", "dear", "unpriced"]):
        page.get_by_role("button", name=re.compile(r"^cost\W*$")).click()
        assert page.locator("td a").all_inner_texts() == order
    crowd = {f"a-rather-long-model-name-{n}": {"config": {"cost_usd": 1 + n / 9}} for n in range(8)}
    project.config(variants=crowd)
    project("experiment")
    boxes = [each.bounding_box() for each in browse("exp").locator("svg .name, circle").all()]
    assert len(boxes) == 16
    for a, b in permutations(boxes, 2):
        apart = a["x"] + a["width"] <= b["x"] or a["y"] + a["height"] <= b["y"] + 1
        back = b["x"] + b["width"] <= a["x"] or b["y"] + b["height"] <= a["y"] + 1
        assert apart or back or (a in boxes[8:] and b in boxes[8:])
