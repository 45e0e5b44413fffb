"""Datasets in several files, in gzip, and inside an object."""

import gzip
import json

import pytest

ROWS = [{"id": "a", "input": "x", "expected": "x"}, {"id": "b", "input": "y", "expected": "y"}]


def test_files_and_globs_are_read_in_order_and_a_new_file_is_seen(project):
    project.write("more/b.csv.gz", gzip.compress(b"id,input,expected\nb,y,y\n"))
    project.write("more/a.yaml", "cases:\n- {id: a, input: x, expected: x}")
    project.config(dataset=["more/*", "cases.jsonl"])
    assert project.build() == 6
    assert [*project.outputs()] == ["a", "b", "c0", "c1", "c2", "c3"]
    project.write("more/c.jsonl", json.dumps({"id": "c", "input": 1, "expected": 1}))
    assert project.build() == 1
    project.write("more/d.jsonl", json.dumps(ROWS[0]))
    said = project("build", code=2)
    assert "more/d.jsonl:1" in said and "line 2 of more/a.yaml" in said
    project.write("more/d.jsonl", "")
    assert "more/d.jsonl:1: this file has no cases" in project("build", code=2)


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ({"version": 1, "tags": ["x"], "cases": ROWS}, {}),
        ({"data": {"train": ROWS[:1], "test": ROWS}}, {"list": "data.test"}),
    ],
)
@pytest.mark.parametrize("name", ["d.json", "d.yaml"])
def test_a_list_inside_an_object(project, name, data, named):
    project.write(name, json.dumps(data))
    project.config(dataset={"path": name} | named)
    project.build()
    assert project.outputs() == {"a": "x", "b": "y"}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("d.json", json.dumps({"train": ROWS, "test": ROWS}).encode(), "any of: train, test"),
        ("d.json", json.dumps({"train": ROWS, "test": []}).encode(), "any of: train, test"),
        ("d.jsonl.gz", gzip.compress(json.dumps(ROWS[0]).encode())[:-12], "gzip"),
        ("d.jsonl.gz", b"{}", "gzip"),
    ],
    ids=["two lists", "one of them empty", "cut short", "not gzipped"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(project, name, content, words):
    project.write(name, content)
    project.config(dataset=name)
    assert words in project("build", code=2)


def test_json_reads_a_list_as_pandas_and_numpy_save_it(project):
    cells = ["['one', 'two']", "['one' 'two']", '[""one"", ""two""]', "[np.str_('one'), 'two']"]
    rows = (f'{n},"{cell}"\n' for n, cell in enumerate(cells))
    project.write("d.csv", "input,expected\n" + "".join(rows))
    check = "json(expected) == ['one', 'two']"
    project.config(
        dataset="d.csv", evaluators=[{"type": "expression", "criterion": "c", "check": check}]
    )
    project.build()
    assert [r["judgments"]["c"]["passed"] for r in project.results().values()] == [True] * 4


def test_a_file_that_has_a_mapped_field_under_another_name_is_refused(project):
    project.write("a.csv", "q,answer\na,yes\n")
    project.write("b.jsonl", '{"q": "b", "gold": "no"}')
    project.config(dataset={"path": ["a.csv", "b.jsonl"], "input": "q", "expected": "answer"})
    assert "b.jsonl:1: no case has a value for 'answer'" in project("build", code=2)
