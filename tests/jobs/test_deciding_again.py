"""A blocked run stays blocked, however it is named or looked at again."""

import json
import re
import shutil
import subprocess

import pytest

from tests.support.project import PYTHON

AGAINST_LATEST = ("run", "--baseline", "latest")
BROKEN = "return given or 'wrong'"


def page(project, name="latest"):
    project("report", name, "--html", "r.html", code=0)
    return (project.root / "r.html").read_text()


def headline(project, name="latest"):
    return re.search("<title>(.*?) ·", page(project, name))[1]


@pytest.fixture
def blocked(project):
    """A good run, and then one that only compare.yaml blocks. Gives the good run's id."""
    project.policy({"max_failures": 1})
    project.policy({"max_lost": 0}, file="compare.yaml")
    project("run", code=0)
    project.app(BROKEN)
    project(*AGAINST_LATEST, code=1)
    return project.runs()[-1]["run_id"]


def test_latest_as_a_baseline_skips_blocked_comparisons(project, blocked):
    assert f"The baseline is {blocked}" in project(*AGAINST_LATEST, code=1)
    assert "skips 2 later runs" in project(*AGAINST_LATEST, code=1)
    project("run", "--baseline", "latest~1", code=2)
    project("run", "--baseline", project.runs()[0]["run_id"], code=0)
    project(*AGAINST_LATEST, code=0)


def test_latest_as_a_baseline_keeps_to_the_dataset(project):
    project.write("smoke.jsonl", '{"id": "c1", "input": 1, "expected": 1}')
    project.config(datasets={"smoke": "smoke.jsonl"})
    project.policy({"max_failures": 1})
    project.policy({"max_lost": 0}, file="compare.yaml")
    project("run", code=0)
    project.app(BROKEN)
    project("run", "--dataset", "smoke", code=0)
    done = project("gate", "latest", code=0)
    assert "the dataset `smoke`" in done and "Since this run" not in done
    project(*AGAINST_LATEST, code=1)


def test_a_run_is_decided_again_with_its_baseline(project, blocked):
    basis = f"Decided by release.yaml and compare.yaml, against the baseline {blocked}."
    assert basis in project("gate", "latest", code=1)
    assert basis in page(project)
    assert "already decided (FAIL)" in project("plan", "latest", code=0)
    alone = project("gate", "latest", "--policy", "release.yaml", code=0)
    assert "Its comparison (BLOCK) is not decided here" in alone
    assert "When first decided, the gate was BLOCK" in alone
    project("clean", "--keep", "1", code=0)
    project("gate", "latest", code=1)
    (project.root / "compare.yaml").unlink()
    assert "decided by compare.yaml, which is no longer" in project("gate", "latest", code=2)
    assert headline(project).startswith("Not decided")


def test_a_run_is_decided_again_with_its_own_policy(project):
    project.app(BROKEN)
    project.policy({"max_failures": 1})
    project.policy({"max_failures": 0}, file="strict.yaml")
    project("run", "--policy", "strict.yaml", code=1)
    assert "Decided by strict.yaml." in project("gate", "latest", code=1)
    assert headline(project) == "Gate: BLOCK (exit 1)"
    job = ["-m", "oloproof.serve.child", str(project.root / "oloproof.yaml"), "record", '"latest"']
    said = subprocess.run([PYTHON, *job], capture_output=True, env=project.env, check=True)
    assert json.loads(said.stdout)["headline"] == "Gate: BLOCK (exit 1)"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("release.yaml", "max_failures", "max_failurs"),
        ("release.yaml", '"same"', '"smae"'),
        ("compare.yaml", "max_lost", "max_lots"),
    ],
)
def test_a_typo_in_a_policy_is_an_error_with_its_line(project, blocked, file, old, new):
    project.edit(file, old, new)
    report = ("report", "latest", "--html", "r.html")
    for command in (report, ("inspect", "cmp"), ("plan", "cmp")):
        assert re.search(rf"{file}:\d+: ", project(*command, code=2).err)


def test_a_run_that_the_policy_has_outgrown_is_shown_but_not_decided(project, blocked):
    extra = {"type": "regex", "criterion": "digit", "pattern": "1"}
    project.config(evaluators=[*project.settings["evaluators"], extra])
    project.policy({"metric": "digit", "max_failures": 9})
    assert headline(project).startswith("Not decided")
    assert "When first decided, the gate was BLOCK" in page(project)


def test_suites_in_one_folder_keep_to_their_own_runs(project):
    project.policy({"max_failures": 0})
    project.policy({"max_lost": 0}, file="compare.yaml")
    shutil.copy(project.root / "oloproof.yaml", project.root / "a.yaml")
    project.write("other.py", "def answer(given): return None")
    project.system(callable="other:answer")
    shutil.copy(project.root / "oloproof.yaml", project.root / "b.yaml")
    a, b = ("--config", "a.yaml"), ("--config", "b.yaml")
    project("run", *b, code=1)
    assert "no latest run of a.yaml" in project("gate", "latest", *a, code=2)
    project("run", *a, code=0)
    project(*AGAINST_LATEST, *a, code=0)
    project("gate", "latest", *b, code=1)
    project("inspect", "cmp", *b, code=2)
    listed = project("runs", "--json", *b).json
    assert (len(listed["runs"]), listed["comparisons"]) == (1, [])
    assert project("clean", "--keep", "0", "--json", *a).json["runs"] == 2
    assert "4 hit/0 miss" in project("run", *b, code=1)


def test_gate_names_what_has_changed_and_runs_nothing(project):
    project.write("prompt.md", "old")
    project.app("return open('prompt.md').read() and given", top="called('import')")
    project.policy({"max_failures": 0})
    project("run", code=0)
    project.calls()
    assert "Since this run" not in project("gate", "latest", code=0)
    project.edit("app.py", "and given", "and None")
    project.write("prompt.md", "new")
    project.cases(5)
    changes = "app.py changed, prompt.md changed, cases.jsonl changed"
    assert f"Since this run: {changes}." in project("gate", "latest", code=0)
    project.write("oloproof.yaml", "system: [")
    assert "may be out of date" in project("gate", "latest", code=0)
    assert project.calls() == []


@pytest.mark.parametrize(
    "words",
    [
        "explain --config bad.yaml --config oloproof.yaml",
        "run --policy=release.yaml --policy release.yaml",
        "run --baseline a --baseline b",
        "build -j1 --jobs 2",
        "labels export latest --criterion a --criterion same --out s.csv",
    ],
)
def test_an_option_that_takes_one_value_is_refused_twice(project, words):
    project.policy({"max_failures": 0})
    assert "is given 2 times, but takes one value" in project(*words.split(), code=2)
    assert project.calls() == []


@pytest.mark.parametrize("command", ["run", "build"])
def test_making_a_blocked_change_again_does_not_make_it_the_baseline(project, command):
    project.policy({"max_lost": 0}, file="compare.yaml")
    project("run", code=0)
    project.app("return None")
    project("build", code=0)
    project("run", "--baseline", "latest", code=1)
    project(command, code=0)
    project("run", "--baseline", "latest", code=1)
    project("run", "--baseline", project.runs()[0]["run_id"], code=0)
    project("run", "--baseline", "latest", code=0)
