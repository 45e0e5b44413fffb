"""`oloproof.run`, `evaluate`, `load` and `assert_gate`."""

import asyncio
import importlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas
import pytest

import oloproof
from tests.support.project import SAME, is_running, wait_until

ROWS = [{"id": f"c{n}", "input": n, "expected": n} for n in range(4)]
NONE_FAILS = {"rules": [{"id": "all", "metric": "same", "max_failures": 0}]}


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("CALL_LOG", str(project.log))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.syspath_prepend(project.root)
    yield
    for name in ("app", "calls"):
        sys.modules.pop(name, None)


def test_run_and_the_command_give_the_same_figures_and_share_results(project):
    project.app("return -1 if given == 2 else given")
    project.policy({"max_failures": 0}, {"min": 0.1})
    result = oloproof.run()
    assert len(project.calls()) == 4
    project("run", code=1)
    assert project.calls() == []
    printed = project("gate", "latest", "--json").json
    [figures], same = printed["metrics"], result.metrics["same"]
    assert (same.estimate, same.observed, same.missing, same.excluded) == (0.75, 4, 0, 0)
    assert {"lower": same.lower, "upper": same.upper} == figures["interval"]
    assert (result.action, result.exit_code) == ("BLOCK", 1)
    assert [(d.id, d.state) for d in result.decisions] == [("r0", "FAIL"), ("r1", "PASS")]
    assert [(case.id, case.output) for case in result.failures()] == [("c2", -1)]
    assert oloproof.load(result.id).metrics == oloproof.load("latest").metrics == result.metrics
    with pytest.raises(
        AssertionError, match=r"r0: FAIL.*\n.*\n  - c2: same: the output is -1"
    ) as raised:
        oloproof.assert_gate(result)
    assert "r1" not in str(raised.value)


def test_an_importable_function_is_cached_and_a_patched_module_is_refused(project):
    project.app("return given + SHIFT", top="SHIFT = 0")
    app = importlib.import_module("app")
    first = oloproof.evaluate(app.answer, ROWS, [SAME], NONE_FAILS)
    oloproof.assert_gate(first)
    project("build", code=0)
    assert len(project.calls()) == 4
    app.SHIFT = 1
    with pytest.raises(oloproof.ConfigError, match=r"app\.SHIFT in this process is not what"):
        oloproof.evaluate(app.answer, ROWS, [SAME], NONE_FAILS)
    with pytest.raises(oloproof.ConfigError, match=r"app\.SHIFT"):
        oloproof.evaluate(lambda given: app.answer(given), ROWS, [SAME], NONE_FAILS)
    assert oloproof.load(first.id).action == "ALLOW"


def test_a_closure_always_reruns_and_can_be_compared_with_an_earlier_result(project):
    path = project.write("shift.txt", "0")

    def answer(given):
        return given + int(os.popen(f"cat {path}").read())

    def is_small(case):
        assert case.output < 4, "too large"
        return case.verdicts["same"]

    first = oloproof.evaluate(answer, ROWS, [SAME, is_small])
    with pytest.raises(AssertionError, match="No policy"):
        oloproof.assert_gate(first)
    path.write_text("1")
    rules = {"rules": [{"id": "kept", "metric": "is_small", "max_lost": 0}]}
    second = oloproof.evaluate(answer, ROWS, [SAME, is_small], rules, baseline=first)
    assert (first.metrics["is_small"].estimate, second.exit_code) == (1, 1)
    assert "c3: is_small: too large" in second.explain()


def test_a_dataframe_goes_in_and_comes_out_and_text_stays_text():
    frame = pandas.DataFrame({"q": ["<b>a</b>", "b", "c"], "expected": ["x", "b", None]})
    result = oloproof.evaluate(lambda q: q, {"path": frame, "input": "q"}, [SAME])
    assert result.to_pandas()["same"].tolist() == [False, True, None]
    assert result.metrics["same"].excluded == 1
    assert "&lt;b&gt;a" in result._repr_html_() and "<b>" not in result._repr_html_()


def test_it_works_on_several_threads_and_inside_an_event_loop(project):
    async def in_a_loop():
        return oloproof.run(project.root)

    with ThreadPoolExecutor() as pool:
        other = pool.submit(oloproof.run, "oloproof.yaml")
        assert asyncio.run(in_a_loop()).metrics == other.result().metrics
    assert len(project.calls()) == 4


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"evaluators": [{"type": "exact_mach"}]}, "in the arguments.*\n.*exact_match"),
        ({"replicate": 2}, "Did you mean 'replicates'"),
        ({"dataset": [{"input": 1}, {"inptu": 2}]}, "in row 2 of the dataset"),
        ({"dataset": [{"input": object()}]}, "row 1 of the dataset is not JSON"),
        ({"policy": {"rules": [{"id": "r", "metric": "sane", "min": 1}]}}, "in the policy"),
        ({"policy": "nowhere.yaml"}, "there is no policy file"),
        ({"evaluators": [lambda case: True]}, "a lambda has no name"),
        ({"baseline": "git:main"}, "needs a config file"),
        ({"system": lambda given, held=(n for n in ()): given}, "cannot be sent"),
    ],
)
def test_bad_input_is_a_config_error_that_says_where(changes, words):
    arguments = {"system": lambda given: given, "dataset": ROWS, "evaluators": [SAME]} | changes
    with pytest.raises(oloproof.ConfigError, match=words):
        oloproof.evaluate(**arguments)


def test_a_secret_that_a_function_holds_reaches_no_file(project):
    lock, key = threading.Lock(), "sk-typed-into-a-cell-0123456789"

    def answer(given):
        with lock:
            return given if key else None

    assert oloproof.evaluate(answer, ROWS, [SAME]).failures() == []
    assert project.files_holding(key) == []


def test_the_build_ends_with_a_caller_that_is_killed(project):
    project.app("called(os.getppid()); time.sleep(0.2)")
    project.cases(1000)
    caller = subprocess.Popen([sys.executable, "-c", "import oloproof; oloproof.run()"])
    project.wait_for_calls(40)
    caller.kill()
    caller.wait()
    builder = max(map(int, project.calls()))
    wait_until(lambda: not is_running(builder))
    assert project.runs()[0]["status"] == "CANCELLED"


def test_importing_oloproof_loads_no_dependency():
    code = (
        "import sys, oloproof; print(*(n for n in sys.modules if 'oloproof' in n or n == 'trio'))"
    )
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert sorted(said.stdout.split()) == ["oloproof", "oloproof.sdk"]


@pytest.mark.parametrize("patch", ["PROMPT", "bot.tone", "Bot.style"])
def test_a_setting_that_was_computed_at_import_and_then_patched_is_refused(project, patch):
    project.write("prompt.txt", "good")
    project.app(
        "bot.ask()\nreturn given",
        top="""
        PROMPT = open("prompt.txt").read()
        STARTED = time.time()

        class Bot:
            style = "plain"
            def __init__(self):
                self.tone, self.asked = os.getenv("TONE", "dry"), 0
            def ask(self):
                self.asked += 1

        bot = Bot()
        """,
    )
    app = importlib.import_module("app")
    app.answer(0)
    assert oloproof.evaluate(app.answer, ROWS, [SAME], NONE_FAILS)
    exec(f"app.{patch} = 'bad'")
    with pytest.raises(oloproof.ConfigError, match=f"app.{patch} in this process"):
        oloproof.evaluate(app.answer, ROWS, [SAME], NONE_FAILS)
