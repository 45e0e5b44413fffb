"""The HTML report, in a real browser."""

import pytest

from oloproof.core.details import SideBySide
from oloproof.core.records import Case
from oloproof.report.html import answers

HOSTILE = '</script><img src="http://127.0.0.1:9/x" onerror="document.title=1"><!-- {{7*7}} {0}'


@pytest.fixture
def browse(project, tab):
    def open_report(name):
        project("report", name, "--html", "r.html", code=0)
        tab.goto((project.root / "r.html").as_uri())
        return tab

    yield open_report
    assert all(request.url.endswith("/r.html") for request in tab.asked)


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
    names, cases = page.locator("td button"), page.locator(".case > div > h3")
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
    assert page.locator(".turn.bad").inner_text().startswith("System: rude")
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


def test_a_page_that_leaves_cases_out_says_which(monkeypatch):
    monkeypatch.setattr(answers, "MOST_CHARACTERS", 2500)
    cases = (
        SideBySide(Case(f"c{n}", "x" * 1000, None, {}, None, "", "", ""), {}, frozenset())
        for n in range(9)
    )
    said = answers.cases_data([], cases, 9, None)["leftOut"]
    assert "3 of 9 cases" in said
    assert "stops after c2" in said
