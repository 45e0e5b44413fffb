"""People's labels, and when they let a judge decide."""

import csv
import io
import json

import pytest

from tests.support.data import public
from tests.support.server import completion, model

LABELS = "oloproof.labels.jsonl"


@pytest.fixture
def judged(project, serve):
    """A judge whose verdict, or score, is the case's input's first item."""

    def start(verdicts, **settings):
        field = "score" if "range" in settings else "pass"
        server = serve(
            lambda seen: completion(seen, json.dumps({field: seen.tag("case")["input"][0]}))
        )
        project.cases(
            [{"id": f"{n:03}", "input": [v, "=é private"]} for n, v in enumerate(verdicts)]
        )
        judge = {"type": "rubric_judge", "criterion": "same", "rubric_text": "Be kind."}
        project.config(evaluators=[judge | model(server) | settings])
        project.policy({"min": 0.01})
        project("run", code=3)

    return start


def export(project, size, *more, out="s.csv"):
    project(
        "labels",
        "export",
        "latest",
        "--criterion",
        "same",
        "--sample",
        str(size),
        "--out",
        out,
        *more,
        code=0,
    )
    with (project.root / out).open(encoding="utf-8-sig", newline="") as file:
        return [*csv.DictReader(file)]


def sheet(rows, verdict, column="passed", **dialect):
    writer = csv.DictWriter(text := io.StringIO(), [*rows[0]], **dialect)
    writer.writeheader()
    writer.writerows(row | {column: verdict(int(row["scenario_id"]))} for row in rows)
    return text.getvalue()


def label(project, rows, verdict, *more, code=0, column="passed"):
    project.write("filled.csv", sheet(rows, verdict, column).encode())
    return project("labels", "import", "filled.csv", *more, code=code)


@pytest.mark.parametrize(
    ("name", "words", "code"),
    [
        ("natural_gpt4", "95 of 100 drawn cases agree with people (100 labelled), [88.7%", 0),
        ("neighbor_chatgpt", "30 of 134", 3),
    ],
)
def test_llmbar(project, judged, name, words, code):
    rows = json.loads(public(f"llmbar/{name}.json").read_text())
    judged([str(row["results"][0]["swap = False"]["winner"]) == "1" for row in rows])
    assert words in label(project, export(project, len(rows)), lambda n: int(rows[n]["label"]) == 1)
    project("gate", "latest", code=code)


def test_the_same_27_of_30_again_and_again_does_not_validate(project, judged):
    judged([True] * 30)
    rows = export(project, 30)
    label(project, rows, lambda n: n >= 3)
    before = (project.root / LABELS).read_text()
    assert export(project, 30) == export(project, 30, "--seed", "5") == rows
    assert "Imported 0 labels" in label(project, rows, lambda n: n >= 3)
    assert (project.root / LABELS).read_text() == before
    assert "27 of 30" in label(project, export(project, 20), lambda n: n >= 3, "--by", "another")
    project("gate", "latest", code=3)
    done = project("evaluators", "validate", "same", code=0)
    assert "at 97.5%" in done
    assert "│ judge: pass │ 27           │ 3            │" in done
    assert "001: judge pass, people fail" in done
    assert "always saying pass would have agreed as often" in done
    assert "private" not in before


def test_labelling_only_the_easy_rows_does_not_validate(project, judged):
    judged([True] * 60)
    done = label(project, export(project, 60), lambda n: "pass" if n < 40 else "")
    assert "40 of 60 drawn cases agree with people (40 labelled)" in done
    project("gate", "latest", code=3)


def test_an_edited_rubric_lifts_validation_and_old_labels_only_tune(project, judged):
    judged([True, False] * 15)
    label(project, export(project, 30), lambda n: n % 2 == 0)
    project("run", code=0)
    assert "validated" in project("evaluators", "list", code=0)
    assert "always saying" not in project("evaluators", "validate", "same")
    project.edit("oloproof.yaml", "Be kind.", "Be brief.")
    project("run", code=3)
    done = project("evaluators", "validate", "same", code=0)
    assert "Not validated: nothing labelled yet" in done
    assert "it agrees on 30 of 30. That is for tuning" in done
    project("clean", "--keep", "1", code=0)
    project("gate", "latest~1", code=0)


def test_a_label_belongs_to_what_was_read(project, judged):
    judged([True] * 10)
    label(project, export(project, 10), lambda n: True)
    project.app("return 'another answer'")
    project("run", code=3)
    done = label(project, export(project, 10), lambda n: True if n == 0 else "")
    assert "11 of 20 drawn" in done


def test_a_scored_judge_agrees_within_its_tolerance(project, judged):
    judged([5] * 20, range=[0, 10])
    assert "18 of 20" in label(
        project, export(project, 20), lambda n: "6,5" if n < 2 else 6, column="score"
    )
    project.edit("oloproof.yaml", '"range"', '"tolerance": 1.5, "range"')
    assert "judgment 20 hit/0 miss" in project("run", code=0)


def test_a_sheet_hides_the_verdict_and_comes_back_however_it_was_saved(project, judged):
    judged([True] * 4)
    project.app("return '=1+1'")
    project("run")
    rows = export(project, 4)
    assert {(row["output"], row["passed"]) for row in rows} == {("'=1+1", "")}
    assert "Be kind." in rows[0]["question"]
    words = ["PASS", " y ", "False", "0"]
    mangled = [row | {"scenario_id": str(int(row["scenario_id"]))} for row in reversed(rows)]
    text = "\ufeffMy labels;;\r\n\r\n" + sheet(mangled, words.__getitem__, delimiter=";").replace(
        "passed", " Passed "
    )
    project.write("s.csv", text.encode())
    refused = project(
        "labels",
        "export",
        "latest",
        "--criterion",
        "same",
        "--sample",
        "4",
        "--out",
        "s.csv",
        code=2,
    )
    assert "4 labels not yet imported" in refused
    assert "2 of 4" in project("labels", "import", "s.csv", "--by", "Ada", code=0)


def test_a_sheet_with_one_bad_row_imports_nothing(project, judged):
    judged([True] * 4)
    rows = export(project, 4)
    before = (project.root / LABELS).read_text()
    rows[0]["row_id"] = "row_made_up"
    done = label(
        project, rows, lambda n: "maybe" if n == int(rows[2]["scenario_id"]) else "y", code=2
    )
    assert "filled.csv:2: the row" in done
    assert 'filled.csv:4: "maybe" is no verdict' in done
    assert (project.root / LABELS).read_text() == before
    project.write(LABELS, "<<<<<<< HEAD\n" + before)
    assert f"{LABELS}:1: this is not a label record" in project("gate", "latest", code=2)


def test_review_asks_a_key_for_each_case_and_goes_on_where_it_stopped(project, judged):
    judged([True] * 20)
    review = ("review", "latest", "--criterion", "same")
    done = project(*review, "--sample", "19", typed="yy?sq", code=0)
    assert "2 of 19 drawn cases agree with people (2 labelled)" in done
    done = project(*review, typed="y\n" * 17, code=0)
    assert done.out.split("\n")[2].startswith("3 of 19:")
    assert "Validated" in done
    project("gate", "latest", code=0)
