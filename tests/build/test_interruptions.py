"""However a build ends, what finished is kept, no child stays, and the run cannot pass."""

import os
import resource
import signal
import subprocess
import time

import pytest

from tests.support.project import is_running, wait_until

# Absolute paths outside the project are no inputs, so the tests can signal through them.
OUTSIDE = "OUTSIDE = os.path.dirname(os.getcwd())"
HANG_FROM_SIX = (
    "while given >= 6 and not os.path.exists(f'{OUTSIDE}/go'):\n    time.sleep(0.01)\nreturn given"
)


@pytest.fixture
def halfway(project):
    """Ten cases, one at a time, of which the seventh waits for ../go."""
    project.cases(10)
    project.config(concurrency={"system": 1})
    project.policy({"min": 0.01})
    project.app(HANG_FROM_SIX, f"{OUTSIDE}; open('../pid', 'w').write(str(os.getpid()))")
    return project


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_run(halfway, number):
    process = halfway.start("run")
    halfway.wait_for_calls(7)
    process.send_signal(number)
    done = halfway.finish(process)
    assert done.code == 5
    assert "[CANCELLED/PARTIAL]" in done
    assert "6 / 6 observed · 4 missing" in done
    assert not is_running((halfway.root / "../pid").read_text())
    assert "Gate: BLOCK (exit 5)" in halfway("gate", "latest", code=5)
    halfway.calls()
    halfway.write("../go", "")
    assert halfway.build() == 4


def test_a_call_that_ends_just_after_ctrl_c_is_kept(halfway):
    process = halfway.start("run")
    halfway.wait_for_calls(7)
    process.send_signal(signal.SIGINT)
    time.sleep(0.3)
    halfway.write("../go", "")
    assert halfway.finish(process).code == 5
    halfway.calls()
    assert halfway.build() == 3


def test_kill_9_then_killing_the_resume(halfway):
    for calls in (7, 1):
        process = halfway.start("run")
        halfway.wait_for_calls(calls)
        time.sleep(0.5)
        process.kill()
        process.wait()
        halfway.calls()
        wait_until(lambda: not is_running((halfway.root / "../pid").read_text()))
    assert [run["status"] for run in halfway.runs()] == ["RUN_ERROR"] * 2
    halfway("gate", "latest", code=5)
    halfway.write("../go", "")
    assert halfway.build() == 4


def test_kill_9_at_ten_moments_loses_only_the_last_group_commit(project):
    project.cases(330)
    project.config(concurrency={"system": 2})
    project.app("time.sleep(0.04); return given")
    made = []
    for moment in range(10):
        process = project.start("build")
        project.wait_for_calls(22 + moment)
        process.kill()
        process.wait()
        made += project.calls()
    project("build", code=0)
    made += project.calls()
    assert set(made) == set(map(str, range(330)))
    # Two in flight, and at most six that end within one commit's 100 ms, with room for a busy host.
    assert len(made) - 330 <= 10 * 12
    assert project.outputs() == {f"c{n}": n for n in range(330)}


def test_two_builds_at_once_pay_once(halfway):
    first = halfway.start("run")
    halfway.wait_for_calls(7)
    second = halfway.start("run")
    assert "Another build is running" in second.stderr.readline()
    assert halfway.runs()[0]["status"] == "RUNNING"
    halfway("gate", "latest", code=5)
    halfway.write("../go", "")
    assert [halfway.finish(process).code for process in (first, second)] == [0, 0]
    assert len(halfway.calls()) == 10


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("put_back", [False, True])
def test_a_prompt_edited_during_a_build_decides_nothing(project, put_back, declared):
    """Case 1 waits while the prompt is edited, and case 3 while it may be put back."""
    project.write("p.md", "old")
    project.system(inputs=["p.md"] * declared)
    project.config(concurrency={"system": 1})
    project.policy({"max_failures": 9})
    read = "os.popen('cat p.md').read()" if declared else "open('p.md').read()"
    wait = "while given % 2 and not os.path.exists(f'{OUTSIDE}/go{given}'):\n    time.sleep(0.01)"
    project.app(f"{wait}\nreturn {read}", OUTSIDE)
    process = project.start("run")
    project.wait_for_calls(2)
    project.write("p.md", "new")
    project.write("../go1", "")
    wait_until(lambda: process.poll() is not None or project.log.read_text().count("\n") == 4)
    final = "old" if put_back else "new"
    project.write("p.md", final)
    project.write("../go3", "")
    done = project.finish(process)
    assert done.code == 5
    assert "p.md changed while it was building" in done
    assert project("explain", "--json").json["calls"]["system"] > 0
    project("run", code=0)
    assert set(project.outputs().values()) == {final}


def test_a_full_disk_keeps_what_was_stored(project):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    project.cases(200)
    project.policy({"max_failures": 999})
    project.app("time.sleep(0.05); return 'x' * 30_000")
    done = project("run", code=5, preexec_fn=limit)
    assert "cannot write to" in done
    assert "Traceback" not in done
    project("gate", "latest", code=5)
    project.calls()
    assert 0 < project.build() < 200


def test_a_closed_pipe_stops_new_calls(project):
    project.cases(120)
    project.app("time.sleep(0.05); return given")
    process = project.start("run", "--json")
    subprocess.run(["head", "-1"], stdin=process.stdout, capture_output=True, check=True)
    process.stdout.close()
    assert process.wait() == 5
    assert "Traceback" not in process.stderr.read()
    [run] = project.runs()
    assert (run["status"], run["completeness"]) == ("RUN_ERROR", "PARTIAL")
    first = len(project.calls())
    assert first < 120
    assert first + project.build() == 120


def test_memory_does_not_follow_output_bytes(project):
    def peak(cases):
        project.cases(cases)
        sizes = []
        for command in (["run", "--force"], ["inspect", "latest", "--failures", "--json"]):
            process = project.start(*command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            sizes.append(usage.ru_maxrss)
        return max(sizes)

    project.app("return str(given) + 'x' * 100_000")
    assert peak(500) * 1.3 > peak(5000)
    (project.root / ".oloproof/evidence.db").unlink()
