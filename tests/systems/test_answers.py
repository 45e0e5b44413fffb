"""Answers that already exist, in a file."""

import json

import pytest

from tests.support.branches import AGAINST_MAIN, held


def answers(project, outputs, name="answers.jsonl"):
    project.write(
        name, "".join(json.dumps({"id": f"c{n}", "output": o}) + "\n" for n, o in outputs)
    )
    project.system(answers=name)


def test_only_changed_answers_are_judged_again_and_a_case_with_no_row_is_missing(project):
    project.policy({"max_failures": 0})
    answers(project, [(0, 0), (1, 1), (2, 2), (9, 9)])
    done = project("run", code=3)
    assert "answers.jsonl has no row for the case" in done
    assert 'answers 1 id that no case has, such as "c9"' in done
    answers(project, [(n, n) for n in range(4)])
    assert "judgment 3 hit/1 miss" in project("run", code=0)
    assert "execution 4 hit/0 miss" in project("run", code=0)
    answers(project, [(n, 3) for n in range(4)])
    assert "answers.jsonl changed" in project("run", code=1)


def test_rows_with_one_id_are_replicates_in_order(project):
    answers(project, [(n, n + again) for again in (0, 1) for n in range(4)][:-1])
    project("build", code=5)
    results = project("inspect", "latest", "--all", "--json").json["results"]
    assert [each["output"] for each in results] == [0, 1, 1, 2, 2, 3, 3, None]
    project.config(replicates=1)
    assert "so the later ones are ignored" in project("run", code=0)


def test_a_spreadsheets_columns_are_mapped(project):
    project.cases([{"id": "7", "input": "q", "expected": "yes"}])
    project.write("log.csv", "An export\r\n\r\nTicket;Reply;Source\r\n 7 ;yes;a.md\r\n;;\r\n")
    columns = {"id": "ticket", "output": "reply", "artifacts": {"from": "source"}}
    project.system(answers={"path": "log.csv"} | columns)
    project("run", code=0)
    assert [(r["output"], r["artifacts"]) for r in project.results().values()] == [
        ("yes", {"from": "a.md"})
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "this file has no answers"),
        ('{"output": 1}', "the answer has no 'id'"),
        ('{"id": "c0", "answer": 1}', "no answer has 'output'"),
        ('{"id": "c0", "output": NaN}', "NaN and Infinity are not JSON"),
        ('{"id": "c0", "output": 1}\n[1]', "answers.jsonl:2"),
    ],
)
def test_a_mistake_in_the_file(project, text, words):
    project.write("answers.jsonl", text)
    project.system(answers="answers.jsonl")
    assert words in project("check", code=2)


@pytest.mark.parametrize("place", ["tracked", "absolute", "ignored", "linked", "above", "outside"])
def test_a_git_baseline_reads_its_own_file_or_is_held(project, place):
    name = {
        "absolute": str(project.root / "answers.jsonl"),
        "above": "../answers.jsonl",
        "outside": str(project.root.parent / "answers.jsonl"),
    }.get(place, "answers.jsonl")
    project.write(".gitignore", {"ignored": "answers.jsonl", "linked": "runs/"}.get(place, ""))
    if place == "linked":
        (project.root / name).symlink_to(
            project.write("runs/answers.jsonl", "").relative_to(project.root)
        )
    project.policy({"max_lost": 0, "confirm": 5}, file="compare.yaml")
    answers(project, [(n, n) for n in range(4)], name)
    project.git("init", "--quiet", "--initial-branch", "main")
    project.commit()
    answers(project, [(n, 0) for n in range(4)], name)
    if place in ("tracked", "absolute"):
        assert "3 cases passed in the baseline and failed now" in project(*AGAINST_MAIN, code=1)
    else:
        held(project, "answers.jsonl")


def test_a_git_baselines_answers_follow_their_questions_when_ids_change(project):
    def rows(letters, answer):
        return [
            {"id": n, "input": x, "expected": x, "output": answer(x)} for n, x in enumerate(letters)
        ]

    project.cases(rows("abc", str))
    project.system(answers="cases.jsonl")
    project.policy({"max_lost": 0}, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch", "main")
    project.commit()
    project.cases(rows("bc", str))
    project(*AGAINST_MAIN, code=0)
    project.cases(rows("cbd", str.upper))
    assert "2 cases passed in the baseline and failed now, and 1" in project(*AGAINST_MAIN, code=1)
