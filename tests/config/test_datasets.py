import csv
import io
import json
import random

import pytest

from oloproof.config.dataset.cases import CaseReader
from oloproof.config.dataset.source import Source
from oloproof.errors import ConfigError

CLEAN = [("a", {"q": "é, two"}, "007"), ("b", {"q": "x"}, "N/A")]
ROWS = [{"id": i, "input": given, "expected": expected} for i, given, expected in CLEAN]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
CSV = 'id,input.q,expected\na,"é, two",007\nb,x,N/A\n'


@pytest.fixture
def read(tmp_path):
    def cases(name, text, encoding="utf-8-sig", **mapping):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return [case for case, _ in CaseReader(Source((tmp_path / name,), encoding, mapping))]

    return cases


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.jsonl", JSONL),
        ("d.jsonl", "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n")),
        ("d.jsonl", JSONL.replace('"expected"', '"Expected"')),
        ("d.json", json.dumps(ROWS, indent=2)),
        (
            "d.yaml",
            '- {id: a, input: {q: "é, two"}, expected: 007}\n'
            "- {id: b, input: {q: x}, expected: N/A}",
        ),
        ("d.csv", CSV),
        ("d.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("d.csv", CSV.replace("\n", "\r")),
        ("d.csv", "id;input.q;expected\na;é, two;007\n;;\nb;x;N/A;;\n"),
        ("d.tsv", "id\tinput.q\texpected\na\té, two\t007\nb\tx\tN/A\n"),
        (
            "d.csv",
            "Support cases,,\n\n" + CSV.replace("id,input.q,expected", " ID ,INPUT.Q,Expected "),
        ),
    ],
)
def test_files_as_people_save_them_give_the_clean_cases(read, name, text):
    assert [case[:3] for case in read(name, text)] == CLEAN


def test_columns_map_by_name_or_by_list(read):
    text = "Text,Lang,Category\nhi,en,greet\nhi,en,greet\n"
    first, second = read(
        "d.csv", text, input=["text", "lang"], expected="category", metadata="lang"
    )
    assert first[1:4] == ({"text": "hi", "lang": "en"}, "greet", {"lang": "en"})
    assert second.id == f"{first.id}_2"


def test_another_encoding_is_read_only_when_named(read):
    assert read("d.csv", CSV.encode("cp1252"), "cp1252")[0].input == {"q": "é, two"}
    with pytest.raises(ConfigError, match=r"(?s)d.csv:2: this is not UTF-8.*encoding"):
        read("d.csv", CSV.encode("cp1252"))


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("d.jsonl", "\n", ":1: the dataset has no cases"),
        ("d.jsonl", '{"input": 1, "expectd": 1}\n' * 50, "Did you mean 'expected'?"),
        ("d.jsonl", '{"question": 1}', "has no 'input'"),
        ("d.jsonl", '{"input": NaN}', "NaN"),
        ("d.jsonl", '{"input": 1, "input": 2}', "given twice"),
        ("d.jsonl", '{"input": ' + "[" * 10_000 + "]" * 10_000 + "}", "nest over 100"),
        (
            "d.jsonl",
            '{"input": 1}\n{"input": "' + "x" * 16_000_001 + '"}',
            ":2: the row is over 16 MB",
        ),
        ("d.csv", "input,expected\na,b\nc, d,e\n", ":3: the row has 3 cells, and the header has 2"),
        ("d.csv", "input,expected\na\n", ":2: the row has 1 cell, and the header has 2"),
        ("d.csv", 'input,expected\n"a,b\n', "quotes do not match"),
    ],
    ids=range(10),
)
def test_bad_data_is_refused_with_its_line(read, name, text, words):
    with pytest.raises(ConfigError) as raised:
        read(name, text)
    assert words in str(raised.value)


def test_any_text_survives_both_formats(read):
    chance = random.Random(1)
    letters = "ab ,;\t\"'\n\r\\é\u2028\u2029\x85=😀0"
    texts = ["x" + "".join(chance.choices(letters, k=chance.randrange(12))) for _ in range(300)]
    lines = "".join(json.dumps({"input": text}, ensure_ascii=False) + "\n" for text in texts)
    csv.writer(sheet := io.StringIO()).writerows(
        [["input", "expected"], *([t, "y"] for t in texts)]
    )
    for name, text in (("d.jsonl", lines), ("d.csv", sheet.getvalue())):
        assert [case.input for case in read(name, text)] == texts


def test_awkward_values_survive_the_store_and_the_reports(project):
    values = ["007", 9007199254740993, "a\u2028\u2029\x85b", "\ud800", "x" * 1_000_000]
    project.cases([{"id": f"{n}\ud800", "input": v, "expected": v} for n, v in enumerate(values)])
    project.write("app.py", "def answer(given): return given")
    assert "5 / 5 observed" in project("run", code=0)
    assert list(project.outputs().values()) == values
    assert r"\ud800" in project("inspect", "latest", "--all", code=0)


def test_answers_under_another_name_are_refused_before_any_call(project):
    project.cases([{"input": 1, "answer": 1}])
    assert "Unused fields: answer" in project("run", code=2)
    assert project.calls() == []
