"""Results of format 1 stay fresh, and are stamped with what that format did not record.

stores/code/format-1.zip has five suites of two cases, each built once by the last release that
wrote format 1.
"""

import shutil
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    (sys.version_info[:2], version("python-dotenv")) != ((3, 11), "1.2.4"),
    reason="the stored results were made on other versions, so they are rightly stale",
)


@pytest.fixture
def old(empty):
    shutil.unpack_archive(Path(__file__).with_name("stores") / "code/format-1.zip", empty.root)
    empty.env["CALL_LOG"] = "../calls.log"  # The code reads this, so it is in the stored logs.
    return empty


def build(project, suite):
    return project.build("--config", f"{suite}.yaml")


@pytest.mark.parametrize("suite", ["function", "subprocess-with-inputs", "command-with-inputs"])
def test_an_unchanged_project_makes_no_call(old, suite):
    for _ in range(2):
        assert build(old, suite) == 0
        assert "execution 2 hit/0 miss" in old.said
        assert "/0 miss\n" in old.said
    old.edit(".env", "AKIA0000000000000001", "AKIA0000000000000002")
    old.edit(".env", "not-a-real-one", "another-password")
    old.write("README.md", "Words.")
    old("clean", "--keep", "1", "--config", f"{suite}.yaml", code=0)
    assert build(old, suite) == 0
    with closing(sqlite3.connect(old.root / ".oloproof/evidence.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (4,)


@pytest.mark.parametrize("suite", ["subprocess", "command"])
def test_an_opaque_step_with_no_inputs_reruns_once(old, suite):
    assert build(old, suite) == 2
    assert "2 cases: nothing records what it read" in old.said
    assert build(old, suite) == 0


EDITS = {
    "a probed file": ("function", lambda old: old.write("override.txt", ""), 4),
    "the order of an input": (
        "function",
        lambda old: old.edit("cases.jsonl", '{"b": 1, "a": 2}', '{"a": 2, "b": 1}'),
        4,
    ),
    "the order of the config": (
        "function",
        lambda old: old.edit("function.yaml", "b: 1, a: 2", "a: 2, b: 1"),
        2,
    ),
    "a setting named like a key": ("function", lambda old: old.env.update(PROMPT_KEY="b"), 2),
    "an evaluator's file": ("function", lambda old: old.write("data/rules.txt", "strict"), 2),
    "a comment": ("command-with-inputs", lambda old: old.write("rules.py", "# Be curt."), 2),
    "a variable": ("command-with-inputs", lambda old: old.env.update(TONE="curt"), 2),
}


@pytest.mark.parametrize("edit", EDITS)
def test_once_reused_a_result_must_match_what_it_was_stamped_with(old, edit):
    suite, make, calls = EDITS[edit]
    assert build(old, suite) == 0
    make(old)
    assert build(old, suite) == calls


@pytest.mark.parametrize("suite", ["function", "command-with-inputs"])
def test_a_result_that_can_be_shown_to_be_stale_is_not_stamped(old, suite):
    old.edit(".env", "TONE=kind", "TONE=curt")
    assert build(old, suite) == 2
    old.edit(".env", "TONE=curt", "TONE=kind")
    assert build(old, suite) == 0


def test_a_masked_answer_can_still_be_checked(old):
    leak = "  - {type: regex, criterion: leak, pattern: not-a-real-key}\n"
    old.write("function.yaml", (old.root / "function.yaml").read_text() + leak)
    assert build(old, "function") == 0
    done = old("inspect", "latest", "--all", "--json", "--config", "function.yaml")
    assert [each["judgments"]["leak"]["passed"] for each in done.json["results"]] == [True, True]
