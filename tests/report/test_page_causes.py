"""The HTML report leads from a blocked rule to the cases, and from a case to its cause."""

import random

from oloproof.jobs.project import Project
from oloproof.jobs.records import reopen_any
from oloproof.report.html import cases, page, page_data, texts
from tests.support.server import completion


def listed(tab):
    return tab.locator(".case > div > h3").all_inner_texts()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).first.press("Enter")


def languages(project):
    """Spanish always crashes, and French is wrong for an odd input."""
    project.cases(
        {"id": f"c{n}", "input": n, "expected": n, "metadata": {"language": language}}
        for n, language in enumerate(["en"] * 4 + ["fr"] * 4 + ["es"] * 2)
    )
    project.app("assert given < 8\nreturn -1 if given in (5, 7) else given")
    project.config(slices=["metadata.language"], min_slice_support=2)


def test_rules_metrics_and_slices_list_their_cases_by_keyboard_and_in_the_address(project, browse):
    languages(project)
    project.policy({"id": "floor", "max_failures": 0})
    project("run", code=1)
    tab = browse("latest")
    slices = tab.locator(".card", has_text="By metadata.language")
    assert slices.locator("td:first-child").all_inner_texts() == ["es", "fr", "en"]
    whole, half = (slices.locator(".dot").nth(n).bounding_box()["x"] for n in (1, 0))
    assert half < whole
    assert slices.locator(".span").first.bounding_box()["width"] > 50

    follow(tab.locator("header"), "floor")
    assert listed(tab) == ["c8", "c9", "c5", "c7"]
    assert tab.evaluate("document.activeElement.id") == "cases-title"
    follow(slices, "fr")
    assert listed(tab) == ["c5", "c7"]
    assert "language: fr" in tab.locator(".case").first.inner_text()
    tab.locator("#search").press_sequentially(" C7 ")
    assert listed(tab) == ["c7"]
    shared = tab.url
    tab.go_back()
    assert (listed(tab), tab.input_value("#search")) == (["c5", "c7"], "")
    follow(tab, "Remove the filter Cases behind the rule floor")
    assert listed(tab) == ["c5", "c7", "c4", "c6"]
    follow(tab, "Clear all filters")
    follow(tab.locator(".card", has_text="Metrics"), "same")
    assert len(listed(tab)) == 4
    tab.goto("about:blank")
    tab.goto(shared)
    assert listed(tab) == ["c7"]
    tab.goto(shared.partition("#")[0] + "#search=pass&show=constructor&__proto__=x&sort=a")
    assert listed(tab) == []


def test_scores_sort_worst_first_where_lower_is_better(project, browse):
    languages(project)
    project.app("return given")
    project.write("judge.py", "def harm(case):\n    return case.input / 10")
    harm = {"type": "python", "criterion": "harm", "callable": "judge:harm"}
    project.config(evaluators=[harm | {"range": [0, 1]}])
    project.policy({"metric": "harm", "max": 0.99})
    project("run")
    tab = browse("latest")
    slices = tab.locator(".card", has_text="By metadata.language")
    assert slices.locator("td:first-child").all_inner_texts() == ["es", "fr", "en"]
    for end, first in (("worst", "c9"), ("best", "c0")):
        tab.select_option("#sort", label=f"harm, {end} first")
        assert listed(tab)[0] == first
    follow(tab, "Clear all filters")
    slices.locator("td:nth-child(2) a").nth(1).click()
    assert listed(tab) == ["c7", "c6", "c5", "c4"]


def test_a_cell_of_the_confusion_matrix_lists_its_cases(project, browse):
    pairs = [("cat", "cat"), ("cat", "dog"), ("dog", "dog"), ("cat", "dog"), ("dog", "cat")]
    project.cases(
        {"id": f"c{n}", "input": [said, n], "expected": truth}
        for n, (truth, said) in enumerate(pairs)
    )
    project.app("return {'label': given[0]}")
    project.config(evaluators=[{"type": "predictive_macro_f1", "criterion": "f1"}])
    project.build()
    tab = browse("latest")
    follow(tab.locator(".card", has_text="Confusion matrix"), "2")
    assert listed(tab) == ["c1", "c3"]


def test_a_comparison_shows_the_candidates_failures_and_each_criterions_regressions(
    project, browse
):
    small = {"type": "expression", "criterion": "small", "check": "output < 9"}
    project.config(evaluators=[{"type": "exact_match", "criterion": "same"}, small])
    project.app("return given or -1")
    project.build()
    project.app("return {1: 5, 2: 50}.get(given, given)")
    project.policy({"id": "kept", "metric": "small", "max_lost": 0}, file="compare.yaml")
    project("run", "--baseline", "latest", code=1)
    tab = browse("cmp")
    for label, ids in (("Failures", ["c1", "c2"]), ("Regressions of small", ["c2"])):
        tab.select_option("#show", label=label)
        assert listed(tab) == ids
    tab.select_option("#show", label="Failures")
    tab.select_option("#side", label="baseline")
    assert listed(tab) == ["c0"]
    follow(tab, "Clear all filters")
    follow(tab.locator("header"), "kept")
    assert listed(tab) == ["c2"]


AGENT = """
import httpx
from oloproof import current_case

def answer(given):
    def ask(*messages):
        body = {{"model": "m", "messages": messages}}
        return httpx.post("{url}/v1/chat/completions", json=body).json()["choices"][0]["message"]

    current_case().retrieval([{{"id": "refunds.md", "text": "Within 30 days.", "score": 0.5}}])
    current_case().artifact("plan", {{"steps": 2}})
    first = ask({{"role": "user", "content": "Find order 7"}})
    result = {{"role": "tool", "tool_call_id": "1", "content": "The order was {state} today"}}
    return ask({{"role": "user", "content": "Find order 7"}}, first, result)["content"]
"""


def test_a_case_shows_its_calls_and_documents_and_where_the_sides_part(project, browse, serve):
    def respond(seen):
        last = seen.body["messages"][-1]
        reply = completion(seen, last["content"])
        if last["role"] == "user":
            call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
            reply["choices"][0]["message"] = {"role": "assistant", "tool_calls": [call]}
        return reply

    url = serve(respond).url
    project.cases([{"id": "c", "input": 1, "expected": "The order was sent today"}])
    project.write("app.py", AGENT.format(url=url, state="sent"))
    project.build()
    project.write("app.py", AGENT.format(url=url, state="lost"))
    project("run", "--baseline", "latest")
    tab = browse("cmp")
    assert [tab.locator(tag).all_inner_texts() for tag in ("del", "ins")] == [["sent "], ["lost "]]
    now = tab.locator(".answer").last
    assert "The two sides first differ at call 2" in now.inner_text()
    assert " tokens in, " in now.inner_text()
    for title, words in (
        ("2 model calls", "Find order 7"),
        ("1 tool call", "find({})"),
        ("1 retrieved document", "refunds.md · score 0.5"),
        ("Artifact plan", "steps: 2"),
    ):
        now.get_by_text(title).press("Enter")
        now.locator("details", has_text=title).get_by_text(words).first.wait_for()
    assert now.locator(".call.parting ins").first.inner_text() == "lost "
    assert now.locator(".call.parting h4").inner_text().startswith("Call 2")


def test_every_offending_turn_is_marked_and_a_persona_is_no_json(project, browse):
    project.cases([{"id": "c", "input": {"persona": {"goal": "a refund", "facts": {"order": 7}}}}])
    project.config(evaluators=[{"type": "every_turn", "criterion": "kind", "not_contains": ["no"]}])
    turns = [{"asked": "hi", "answer": word} for word in ("no", "yes", "no")]
    project.app(f"current_case().artifact(CONVERSATION, {{'turns': {turns}}})")
    project.build()
    tab = browse("latest")
    marked = ["bad" in each.get_attribute("class") for each in tab.locator(".turn.system").all()]
    assert marked == [True, False, True]
    assert "Turn 3 · User" in tab.locator(".answer").inner_text()
    assert "persona:\n  goal: a refund\n  facts:\n    order: 7" in tab.locator(".case").inner_text()


def long_answers(project):
    for word in ("yes", "no"):
        project.app(f"return 'start ' * 2000 + '{word} %d ' % given + 'end ' * 2000")
        project("run", *(("--baseline", "latest") if word == "no" else ()))


def test_a_long_answer_shows_what_differs_and_opens_whole(project, browse):
    long_answers(project)
    now = browse("cmp").locator(".answer").last
    assert now.locator("ins").inner_text() == "no "
    assert len(now.locator(".text").inner_text()) < 1000
    now.get_by_role("button", name="Show all 20,005 characters").press("Enter")
    assert len(now.locator(".text").inner_text()) == 20_005


def test_past_the_size_limit_what_differs_is_kept_and_every_case_is_still_counted(
    project, tab, monkeypatch
):
    long_answers(project)
    monkeypatch.setattr(texts, "MOST_IN_LONG_TEXTS", 0)
    monkeypatch.setattr(cases, "MOST_CHARACTERS", 5000)
    with Project(project.root) as opened:
        project.write("r.html", page(page_data(*reopen_any(opened, "cmp", None))))
    tab.goto((project.root / "r.html").as_uri() + "#show=failed")
    first = tab.locator(".case").first
    assert "no " in first.locator("ins").all_inner_texts()
    assert "characters are left out, to keep the page small" in first.inner_text()
    assert "it has the texts of 2 of 4 cases" in tab.locator("#left-out").inner_text()
    assert tab.locator("#count").inner_text() == "4 of 4 cases match"
    assert "oloproof inspect cmp_" in tab.locator(".case").last.inner_text()


def test_the_marked_words_are_as_few_as_they_can_be(project, browse):
    project.build()
    tab, draw = browse("latest"), random.Random(1)
    pairs = [[draw.choices("abcd", k=draw.randrange(12)) for _ in "ab"] for _ in range(300)]
    found = tab.evaluate("(pairs) => pairs.map(([a, b]) => [...sharedWords(a, b)])", pairs)
    for (own, other), places in zip(pairs, found, strict=True):
        longest = [0] * (len(other) + 1)
        for word in own:
            before = longest[:]
            for n, theirs in enumerate(other):
                longest[n + 1] = before[n] + 1 if word == theirs else max(longest[n], before[n + 1])
        rest = iter(other)
        assert len(places) == longest[-1]
        assert all(own[place] in rest for place in sorted(places))


def test_a_case_that_is_missing_only_in_the_baseline_is_listed_for_the_rule_it_holds(
    project, browse
):
    project.policy({"id": "kept", "max_lost": 0}, file="compare.yaml")
    project.app("return given + 0 // (given - 2)")
    project.build(code=5)
    project.app("return -1 if given == 2 else given")
    assert "No case is known to be lost" in project("run", "--baseline", "latest", code=3)
    assert "Case c2" in project("inspect", "cmp", "--failures", code=0)
    tab = browse("cmp")
    follow(tab.locator("header"), "kept")
    assert listed(tab) == ["c2"]
