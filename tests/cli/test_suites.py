"""Several suites in one command, `init --system`, and the choice of interpreter."""

import shutil
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from oloproof.errors import highest
from tests.support.project import Project


def suite(repository, name, body="return given", rule=None):
    made = Project(repository.root / name, repository.log).scaffold()
    made.app(body)
    made.policy(rule or {"max_failures": 0})
    return made


def test_all_runs_every_suite_and_leads_with_what_blocked(empty):
    suite(empty, "a_good")
    suite(empty, "b_broken").write("oloproof.yaml", "system: [")
    suite(empty, "c/failing", "return -1")
    for ignored in ("node_modules/x", "env/lib"):
        suite(empty, ignored, "return -1")
    empty.write("env/pyvenv.cfg", "")
    said = empty("run", "--all", "--markdown", "gate.md", "--junit", "gate.xml", code=2)
    assert len(empty.calls()) == 8
    headline = "Gate: BLOCK (exit 2), by 2 of 3 suites: b_broken, c/failing"
    assert said.out.endswith(f"{headline}\n")
    summary = (empty.root / "gate.md").read_text()
    assert summary.startswith(f"# {headline}")
    assert [line for line in summary.split("\n") if line.startswith("## ")] == [
        "## b_broken: ERROR (exit 2)",
        "## c/failing: Gate: BLOCK (exit 1)",
        "## a_good: Gate: ALLOW (exit 0)",
    ]
    root = ElementTree.parse(empty.root / "gate.xml").getroot()
    assert (len(root), root.attrib) == (3, {"tests": "3", "failures": "1", "errors": "1"})
    last = empty("run", "--config", "a_good", "--config", "c/failing", "--json", code=1).events[-1]
    assert [each["exit_code"] for each in last["suites"]] == [0, 1]
    assert "b_broken (exit 2)" in empty("check", "--all", code=2)
    shutil.rmtree(empty.root / "b_broken")
    for command in ("check", "build", "clean"):
        assert "Suite c/failing" in empty(command, "--all", code=0)
    assert empty.calls() == []


@pytest.mark.parametrize(
    ("codes", "code"), [([0, 3], 3), ([3, 4], 4), ([4, 1], 1), ([1, 5], 5), ([5, 2], 2), ([0], 0)]
)
def test_exit_codes_are_ranked(codes, code):
    assert highest(codes) == highest(reversed(codes)) == code


def test_finding_no_suite_or_naming_a_missing_one_is_no_pass(empty):
    assert "no oloproof.yaml here or below" in empty("run", "--all", code=2)
    suite(empty, "a")
    assert "by 1 of 2 suites" in empty("run", "--config", "a", "--config", "gone", code=2)
    assert "belongs to one suite" in empty("run", "--all", "--baseline", "run_01", code=2)


def test_a_removed_suite_and_one_that_nothing_compares_are_in_the_summary(empty):
    suite(empty, "a")
    suite(empty, "b")
    empty.git("init", "--quiet", "--initial-branch=main")
    empty.commit()
    shutil.rmtree(empty.root / "b")
    said = empty("run", "--all", "--baseline", "git:main", code=0)
    assert "REMOVED" in said and "no rule compares it" in said and "Gate: WARN" in said


def test_an_interrupt_stops_the_later_suites_too(empty):
    suite(empty, "a", "time.sleep(0.5)").cases(200)
    suite(empty, "b", "called('b')")
    process = empty.start("run", "--all")
    empty.wait_for_calls(1)
    process.send_signal(signal.SIGINT)
    said = empty.finish(process)
    assert (said.code, "It was not run" in said, "b" in empty.calls()) == (5, True, False)


@pytest.mark.parametrize(
    ("file", "entry", "source", "given"),
    [
        ("bot.py", "bot:ask", "def ask(question, k=3): return question", '"Hi"'),
        (
            "src/shop/bot.py",
            "shop.bot:ask",
            "async def ask(a, *, b): return a + b",
            '{"a": "H", "b": "i"}',
        ),
        ("app/bot.py", "app/bot.py:ask", "ask = lambda question: question", '"Hi"'),
    ],
)
def test_init_writes_a_project_around_the_users_function(empty, file, entry, source, given):
    empty.write(file, source)
    empty("init", "evals", "--system", entry, code=0)
    empty("run", "--config", "evals", code=1)
    empty.write("evals/cases.jsonl", f'{{"input": {given}, "expected": "Hi"}}')
    empty("run", "--config", "evals", code=0)


def test_init_refuses_a_function_that_is_not_there(empty):
    empty.write("bot.py", "def answer(question): ...\ndef main(): ...")
    assert "Did you mean 'answer'?" in empty("init", "--system", "bot:anser", code=2)
    assert "takes no argument" in empty("init", "--system", "bot:main", code=2)
    assert "there is no bat.py" in empty("init", "--system", "bat:answer", code=2)
    assert "takes module:function" in empty("init", "--system", "bot", code=2)
    assert [path.name for path in empty.root.iterdir()] == ["bot.py"]


def test_check_names_the_interpreter_that_then_runs_the_code(empty):
    project = suite(empty, "evals", "return sys.prefix")

    def environment(name):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", empty.root / name])
        return str(empty.root / name)

    def assert_runs_on(prefix, why):
        assert f"will run on {prefix}/bin/python, {why}" in project("check", code=0)
        found = project("try", "c0", "--recheck", "--json").json["results"]
        assert found[0]["output"] == prefix

    project.env |= {"CONDA_PREFIX": environment("conda"), "CONDA_DEFAULT_ENV": "base"}
    assert "on which oloproof itself runs" in project("check", code=0)
    project.env["CONDA_DEFAULT_ENV"] = "shop"
    assert_runs_on(project.env["CONDA_PREFIX"], "from the active conda environment")
    assert_runs_on(environment(".venv"), "from the project's .venv")
    project.env["VIRTUAL_ENV"] = environment("other")
    assert_runs_on(project.env["VIRTUAL_ENV"], "from the active virtualenv")
