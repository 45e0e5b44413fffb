"""Whatever user code does costs its own case, and no other."""

import subprocess
import sys

import pytest

from tests.support.project import is_running


def statuses(project):
    return [result["status"] for result in project.results().values()]


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise ValueError('boom')", "ValueError: boom"),
        ("sys.exit(0)", "sys.exit(0)"),
        ("os._exit(0)", "exited with status 0"),
        ("os.kill(os.getpid(), 11); time.sleep(5)", "killed by signal 11"),
    ],
)
def test_a_crash_makes_one_case_missing(project, kind, fault, cause):
    project.app(f"time.sleep(0.02)\nif given == 1:\n    {fault}\nreturn given", kind=kind)
    project.policy({"max_failures": 0})
    done = project("run", code=3)
    assert "3 / 3 observed · 1 missing" in done
    assert cause in done


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_inputs_larger_than_a_pipe_arrive_whole_among_small_ones(project, kind):
    inputs = {f"c{n}": f"{n}é" * (100_000 if n % 3 == 0 else 1) for n in range(24)}
    project.cases([{"id": name, "input": text, "expected": text} for name, text in inputs.items()])
    project.config(concurrency={"system": 8})
    project.write("app.py", f"{kind} answer(given):\n    return given\n")
    project("build", code=0)
    assert project.outputs() == inputs


def test_a_traceback_is_kept_for_inspect(project):
    project.app("return 1 / given")
    assert "[RUN_ERROR/COMPLETE]" in project("run", code=5)
    assert "at app.py:" in project("inspect", "latest", "--failures", code=0)
    assert "return 1 / given" in project("inspect", "latest", "--case", "c0", code=0)


@pytest.mark.parametrize(
    ("kind", "hang", "concurrency"),
    [
        ("def", "time.sleep(999)", 1),
        ("def", "time.sleep(999)", 4),
        ("def", "import re; re.match('(a+)+$', 'a' * 99 + '!')", 4),
        ("async def", "time.sleep(999)", 4),
    ],
)
def test_code_that_never_returns_times_out_alone(project, kind, hang, concurrency):
    project.system(timeout_s=1)
    project.config(concurrency={"system": concurrency})
    project.app(
        f"if given == 1:\n    called(f'pid {{os.getpid()}}'); {hang}\nreturn given", kind=kind
    )
    assert "1 case: timed out after 1 s" in project("build", code=5)
    assert statuses(project) == ["OK", "TIMEOUT", "OK", "OK"]
    assert not any(is_running(line[4:]) for line in project.calls() if line.startswith("pid"))


def test_a_failed_import_is_exit_2_with_one_traceback_and_no_run(project):
    project.app("return given", "import nowhere")
    done = project("run", code=2)
    assert "cannot import app:answer: ModuleNotFoundError" in done
    assert done.text.count("Traceback") == 1
    assert done.text.count("oloproof.yaml:") == 1
    assert project.runs() == []


def test_a_broken_evaluator_is_found_before_the_system_is_called(project):
    project.config(evaluators=[{"type": "python", "callable": "app:nothing"}])
    assert "has no attribute 'nothing'" in project("run", code=2)
    assert project.calls() == []


def test_values_that_are_not_json_are_named_and_models_convert(project):
    top = """
        import dataclasses, pydantic
        class Model(pydantic.BaseModel):
            a: int
        Data = dataclasses.make_dataclass("Data", ["b"])
    """
    project.cases(5)
    project.app("return [{'x': float('nan')}, {1}, b'raw', Model(a=1), Data(2)][given]", top)
    project.build(code=5)
    results = project.results()
    assert "the returned value.x is NaN" in results["c0"]["note"]
    assert "{1} (set)" in results["c1"]["note"]
    assert "b'raw' (bytes)" in results["c2"]["note"]
    assert [results[name]["output"] for name in ("c3", "c4")] == [{"a": 1}, {"b": 2}]


def test_prints_go_to_stderr_and_leave_the_events_alone(project):
    project.app("print('Gate: ALLOW'); os.write(1, b'raw\\n'); return given")
    done = project("run", "--json", code=0)
    assert done.events[-1]["type"] == "run_finished"
    assert done.err.count("Gate: ALLOW") == done.err.count("raw") == 4


@pytest.mark.parametrize(
    ("kind", "pause"), [("def", "time.sleep"), ("async def", "await asyncio.sleep")]
)
def test_the_pool_is_as_wide_as_its_concurrency_and_no_wider(project, kind, pause):
    project.cases(150)
    project.config(concurrency={"system": 50})
    body = f"ACTIVE.add(given); n = len(ACTIVE); {pause}(0.4); ACTIVE.remove(given); return n"
    project.app(body, "import asyncio; ACTIVE = set()", kind)
    project.build()
    assert max(project.outputs().values()) == 50


def test_the_sdk(project):
    project.write(
        "app.py",
        """
        from oloproof import current_case, system
        @system(name="declared", config={"a": 1, "b": 1}, records=["sources"])
        def answer(given):
            case = current_case()
            case.usage(input_tokens=10, output_tokens=1, cost_usd=0.25)
            case.usage(input_tokens=5, cost_usd=0.5)
            case.artifact("sources", [given])
            return [case.id, case.config]
        """,
    )
    project.system(config={"b": 2})
    project.config(evaluators=[{"type": "expression", "check": "artifacts.sources.0 == input"}])
    assert "4 / 4 observed" in project("run", code=0)
    result = project.results()["c1"]
    assert result["output"] == ["c1", {"a": 1, "b": 2}]
    assert (result["input_tokens"], result["output_tokens"], result["cost_usd"]) == (15, 1, 0.75)


@pytest.mark.parametrize(
    ("retryable", "counts"), [(True, "30 / 30 observed"), (False, "0 / 0 observed · 30 missing")]
)
def test_a_transient_error_is_retried_only_when_it_says_so(project, retryable, counts):
    project.cases(30)
    raising = f"raise TransientError('busy', retryable={retryable})"
    project.app(
        f"if given not in SEEN:\n    SEEN.add(given); {raising}\nreturn given", "SEEN = set()"
    )
    assert counts in project("run")


def test_the_public_namespace_needs_only_the_standard_library(project):
    code = (
        "import sys, oloproof; print(oloproof.__all__, [m for m in sys.modules if "
        "'oloproof.' in m])"
    )
    out = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert out == "['CONVERSATION', 'TransientError', 'current_case', 'system'] ['oloproof.sdk']\n"


def test_an_async_function_behind_a_plain_wrapper(project):
    project.app(
        "return inner(given)",
        "async def inner(given):\n    return given if current_case().id else None",
    )
    assert "4 / 4 observed" in project("run", code=0)
