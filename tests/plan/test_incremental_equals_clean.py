"""After any sequence of edits, an incremental build equals a clean one, at the predicted cost."""

import random
import shutil
import signal

import pytest

from tests.support.project import SAME, Project

APP = """
    from calls import called
    import helper, os, time
    def answer(given):
        called("system")
        time.sleep(0.01)
        late = open("late.txt").read() if given % 5 == 3 else ""
        return [given % 4, helper.WORD, late, os.getenv("STYLE") if given % 7 == 0 else ""]
"""
GRADER = """
    from calls import called
    def grade(case):
        called("judge")
        return case.output[0] > {}
"""


def apply(project, state):
    project.write("app.py", APP + "    # remark\n" * state["comment"])
    project.write("helper.py", f"WORD = {state['word']}")
    project.write("late.txt", str(state["late"]))
    project.write("grader.py", GRADER.format(state["bar"]))
    project.env["STYLE"] = str(state["style"])
    rows = [{"id": n, "input": n, "expected": [n % 4, 0, "", ""]} for n in range(9 + state["rows"])]
    rows[2]["input"] += state["input"]
    rows[4]["expected"][1] = state["expected"]
    project.cases(rows)
    graded = {"type": "python", "criterion": "graded", "callable": "grader:grade"}
    project.config(evaluators=[SAME, graded], concurrency={"system": 2})


def verdicts(project):
    return {
        name: (result["output"], {key: j["passed"] for key, j in result["judgments"].items()})
        for name, result in project.results().items()
    }


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_reverts_interrupts_and_cache_deletions(project, tmp_path, seed):
    chance = random.Random(seed)
    names = ["comment", "word", "late", "bar", "style", "rows", "input", "expected"]
    states = [dict.fromkeys(names, 0)]
    for step in range(10):
        edited = states[-1] | {name: chance.randrange(3) for name in chance.sample(names, 2)}
        states.append(chance.choice(states) if chance.random() < 0.3 else edited)
        apply(project, states[-1])
        mishap = chance.choice(["none", "cache", "interrupt", "force"])
        if mishap == "cache":
            shutil.rmtree(project.root / ".oloproof/cache", ignore_errors=True)
        elif mishap == "force":
            project("build", f"case:{chance.randrange(9)}", "--force", code=0)
        elif mishap == "interrupt":
            process = project.start("build", "--force")
            project.wait_for_calls(chance.randint(1, 6))
            process.send_signal(chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL]))
            project.finish(process)

        predicted = project("explain", "--json", code=0).json["calls"]
        project.calls()
        project("build", code=0)
        calls = project.calls()
        assert calls.count("system") == predicted["system"], (step, mishap)
        assert calls.count("judge") <= predicted["by_criterion"]["graded"], (step, mishap)

        clean = Project(tmp_path / f"clean{step}", tmp_path / "clean.log").scaffold()
        apply(clean, states[-1])
        clean("build", code=0)
        assert verdicts(project) == verdicts(clean), (step, mishap)
