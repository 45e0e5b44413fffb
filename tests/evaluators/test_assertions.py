"""`type: assertions`: each case's own checks."""

import json

import pytest

from tests.support.labels import label
from tests.support.server import completion, model

ASSERTIONS = {"type": "assertions", "criterion": "same"}
POLITE = {"type": "rubric_judge", "rubric_text": "It is polite."}


def has(value, **more):
    return {"type": "contains", "value": value} | more


def given(project, *lists, **settings):
    project.cases(
        [{"id": f"c{n}", "input": f"say {n}", "assert": each} for n, each in enumerate(lists)]
    )
    project.config(evaluators=[ASSERTIONS | settings])


def verdicts(project, name="same"):
    return [each["judgments"][name]["passed"] for each in project.results().values()]


@pytest.fixture
def judge(serve):
    """It passes an output unless the rubric says never."""

    def respond(seen):
        return completion(seen, json.dumps({"pass": "never" not in seen.tag("rubric")}))

    return serve(respond)


def test_a_case_passes_if_all_its_items_do_and_the_report_shows_each(project, tab):
    given(
        project,
        [has("say"), {"type": "exact_match", "value": "say 0"}],
        [has(["x", "1"], match="any"), has("say", criterion="quiet") | {"not": True}],
        [has("say"), {"type": "todo"}],
        [{"type": "expression", "check": "number(output) > 1", "not": True}],
        [{"type": "exact_match", "value": 5, "output": "len(output)", "criterion": "quiet"}],
    )
    project.policy({"metric": "quiet", "max_failures": 0})
    assert "1 / 2 observed · 0 missing · 3 excluded" in project("run", code=1)
    assert verdicts(project) == [True, False, None, False, True]
    said = project("inspect", "latest", "--case", "c1")
    assert '1. contains ["x", "1"]: pass' in said and '2. not contains "say": fail' in said
    project("report", "latest", "--html", "report.html", code=0)
    tab.goto((project.root / "report.html").as_uri())
    assert 'not contains "say"' in tab.locator(".items").first.text_content()


def test_a_group_with_a_threshold_is_decided_by_its_weighted_scores(project):
    half = {"type": "expression", "score": "5", "range": [0, 10]}
    groups = [[has("say", weight=3), has("x")], [has("say"), has("x")], [half, has("say")]]
    groups.append([has("say", weight=9), {"type": "todo"}])
    given(project, *([{"type": "group", "threshold": 0.75, "assert": each}] for each in groups))
    project("build", code=5)
    assert verdicts(project) == [True, False, True, None]


def test_editing_one_item_reruns_only_that_one_and_moving_it_reruns_none(project, judge):
    other = POLITE | {"rubric_text": "It is short."}
    given(project, [POLITE, other], [POLITE], judge=model(judge))
    assert (project.build(), len(judge.taken())) == (2, 3)
    edited = other | {"rubric_text": "It is never long."}
    given(project, [POLITE, edited], [POLITE], judge=model(judge))
    assert (project.build(), [seen.tag("rubric") for seen in judge.taken()]) == (
        0,
        ["It is never long."],
    )
    given(
        project, [has("say"), edited, POLITE], [POLITE | {"criterion": "kind"}], judge=model(judge)
    )
    assert (project.build(), judge.taken(), verdicts(project)) == (0, [], [False, True])
    project("clean", "--keep", "1", code=0)
    project.build("metric:same", "--force")
    assert len(judge.taken()) == 3
    given(project, [POLITE], judge=model(judge, temperature=1))
    assert (project.build(), len(judge.taken())) == (0, 1)


def test_the_judge_is_validated_once_and_adding_a_case_keeps_that(project, judge):
    rows = [
        [has("say"), POLITE | {"rubric_text": f"Rule {n}.", "criterion": "kind"}] for n in range(30)
    ]
    given(project, *rows, judge=model(judge))
    project.policy({"max_failures": 0}, {"metric": "kind", "max_failures": 0})
    assert project("run", code=3).out.count("INSUFFICIENT_EVIDENCE (evaluator_not_validated)") == 2
    label(project, "same", 30, lambda row: "Rule" in row["question"])
    project("run", code=0)
    given(project, *rows, [POLITE, POLITE | {"show": ["output"]}], judge=model(judge))
    project("run", code=0)
    given(project, *rows, judge=model(judge, temperature=1))
    project("run", code=3)


def test_code_runs_only_where_the_config_allows_it_and_its_edits_are_seen(project):
    project.write("checks.py", "def ok(case): return case.config['word'] in case.output")
    items = [
        {"type": "python", "callable": "checks:ok", "config": {"word": w}} for w in ("say", "x")
    ]
    given(project, items[:1], items[1:])
    assert "cases.jsonl:1: assertion 1: a `python` item would run code" in project("build", code=2)
    given(project, items[:1], items[1:], allow_code=True)
    project.build()
    assert verdicts(project) == [True, False]
    project.write("checks.py", "def ok(case): return True")
    project.policy({"max_lost": 0}, file="compare.yaml")
    assert "its evaluator differs" in project("run", "--baseline", "latest", code=2)
    assert verdicts(project) == [True, True]


def test_a_case_whose_assertions_changed_is_not_paired(project):
    given(project, [has("say")])
    project.policy({"max_lost": 0}, file="compare.yaml")
    project.build()
    project.app("return 'other'")
    given(project, [has("say", description="Only its name is new")])
    project("run", "--baseline", "latest", code=1)
    given(project, [has("other")])
    assert "too_few_pairs" in project("run", "--baseline", "latest", code=3)


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("{type: contians}", "Did you mean 'contains'?"),
        ("{type: contains, vaule: a}", "Did you mean 'value'?"),
        ("{type: contains}", "nothing to compare with"),
        ("{type: regex, pattern: '('}", "not a regular expression"),
        ("{type: expression, score: '1', range: [0, 2]}", "needs a `threshold`"),
        ("{type: expression, check: verdicts.other}", "cannot read `verdicts`"),
        ("{type: rubric_judge, rubric_text: a}", "needs a model"),
        ("{type: rubric_judge, rubric_file: .env}", "cannot read a file"),
        ("{type: json_schema, schema: .env}", "must be a map"),
        ("{type: json_schema, schema: {$ref: 'http://127.0.0.1:1/a'}}", "none is ever fetched"),
        ("{type: similar, value: a, base_url: 'http://127.0.0.1:1'}", "cannot have 'base_url'"),
        ("{type: group, assert: [{type: command, command: [touch, ran]}]}", "would run code"),
        ("{type: contains, value: [a, b], not: true}", "needs its `match`"),
        ("{type: exact_match, value: 1, not: true}", "could not fail"),
        ("a text", "needs its `type`"),
    ],
)
def test_a_mistake_in_an_item_has_the_datasets_file_and_line(project, item, words):
    project.write("cases.yaml", f"- input: a\n  assert:\n    - {{type: todo}}\n    - {item}\n")
    project.config(dataset="cases.yaml", evaluators=[ASSERTIONS])
    said = project("run", code=2)
    assert said.err.startswith("cases.yaml:4: assertion 2") and words in said, said
    assert project.calls() == []


def test_assertions_that_would_not_be_run_are_pointed_out(project):
    project.cases([{"input": 1, "expected": 1, "assert": [has("x")]}])
    assert "lists are not run" in project("check", code=0)
    project.config(evaluators=[ASSERTIONS])
    project.cases([{"input": 1, "assert": []}, {"input": 2, "assertions": [has("x")]}])
    assert "Did you mean 'assert'?" in project("check", code=2)
    project.write("cases.csv", 'input,Assert\nsay,"[{""type"": ""contains"", ""value"": ""x""}]"\n')
    project.config(dataset="cases.csv")
    project.build()
    assert verdicts(project) == [False]
