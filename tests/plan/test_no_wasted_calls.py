"""What cannot change an answer costs no call."""

import shutil
import subprocess
import sys

from tests.support.project import SAME, virtualenv

GRADER = "from calls import called\ndef grade(case):\n    called('judge')\n    return {}\n"
PYTHON = {"type": "python", "criterion": "graded", "callable": "grader:grade"}


def test_harmless_changes(project, tmp_path):
    project.write(".env", "MY_API_KEY=first-secret-value\nMODEL=m")
    top = "import dotenv; dotenv.load_dotenv('.env')"
    project.app(
        "os.getenv('MY_API_KEY'), os.getenv('HOME'); open('out.log', 'w'); return given", top
    )
    assert project.build() == 4
    rows = (project.root / "cases.jsonl").read_text().splitlines(keepends=True)
    changes = {
        "nothing": lambda: None,
        "a comment": lambda: project.edit(
            "app.py", "def answer(given)", "# Why.\ndef answer( given )"
        ),
        "name and timeout": lambda: project.system(name="other", timeout_s=5),
        "concurrency": lambda: project.config(concurrency={"system": 2}, project="renamed"),
        "a key in .env": lambda: project.edit(".env", "first-secret", "second-secret"),
        "a real key": lambda: project.env.update(
            MY_API_KEY="third-secret-value", HOME=str(tmp_path)
        ),
        "an unread file": lambda: project.write("report.py", "x = 1"),
        "the order of rows": lambda: project.write("cases.jsonl", "".join(reversed(rows))),
        "the policy": lambda: project.policy({"min": 0.1}),
        "a move": lambda: setattr(project, "root", shutil.move(project.root, tmp_path / "moved")),
    }
    for name, change in changes.items():
        change()
        assert project.build() == 0, name
        assert "judgment 4 hit/0 miss" in project.said, name


def test_one_edited_input_is_one_call_and_an_edited_expectation_is_none(project):
    assert project.build() == 4
    project.edit("cases.jsonl", '"input": 1', '"input": 9')
    assert project.build() == 1
    assert "1 case: input changed" in project.said
    project.edit("cases.jsonl", '"expected": 1', '"expected": 9')
    assert project.build() == 0
    assert "judge `same`: expected changed (1 case)" in project.said
    assert "execution 4 hit/0 miss; judgment 3 hit/1 miss" in project.said
    assert "4 / 4 observed" in project("run", code=0)


def test_an_evaluators_module_reruns_only_it_and_the_same_answer_reruns_no_judge(project):
    project.write("grader.py", GRADER.format("True"))
    project.config(evaluators=[SAME, PYTHON])
    assert project.build() == 8
    project.write("grader.py", GRADER.format("False"))
    done = project("build", code=0)
    assert project.calls() == ["judge"] * 4
    assert "judge `graded`: grader.py changed" in done
    project.app("return given if given else 'new'")
    project("build", code=0)
    assert sorted(project.calls()) == ["0", "1", "2", "3", "judge"]


def test_more_replicates_call_only_the_new_ones_and_equal_answers_share_a_verdict(project):
    project.write("grader.py", GRADER.format("True"))
    project.cases(2)
    project.config(replicates=3, evaluators=[PYTHON])
    assert project.build() == 6 + 2
    project.config(replicates=5)
    assert project.build() == 4


def test_an_outage_is_never_reused_and_costs_only_its_own_case(project):
    down = project.write("../down", "").resolve()
    project.app(
        f"if given == 2 and os.path.exists('{down}'):\n    raise TimeoutError\nreturn given"
    )
    assert project.build(code=5) == 4
    down.unlink()
    assert project.build() == 1
    assert "1 case: failed last time" in project.said


def test_forcing_a_branch_keeps_the_results_of_main(project):
    assert project.build() == 4
    project.edit("app.py", "return given", "return [given]")
    assert project.build("--force") == 4
    project.edit("app.py", "return [given]", "return given")
    assert project.build() == 0


def test_another_build_of_the_same_python(project):
    """One build has `_socket` as a file of the standard library, and another has it built in."""
    site = virtualenv(project)
    project.app("return given", "import socket, json, decimal")
    assert project.build() == 4
    built_in = """
        import importlib.machinery, sys
        folders = [folder for folder in sys.path if folder.endswith("lib-dynload")]
        sys.path[:] = [folder for folder in sys.path if folder not in folders]
        class BuiltIn:
            def find_spec(name, path=None, target=None):
                return None if path else importlib.machinery.PathFinder.find_spec(name, folders)
        sys.meta_path.append(BuiltIn)
    """
    project.write(site / "built_in.py", built_in)
    project.write(site / "built_in.pth", "import built_in")
    assert project.build() == 0
    assert project.build("--force") == 4


def test_a_forced_result_stands_after_an_edit_is_undone(project):
    project.app("return time.time_ns()")
    project.build()
    project.edit("cases.jsonl", '"input": 1', '"input": 9')
    assert project.build() == 1
    assert project.build("case:c2", "--force") == 1
    forced = project.outputs()["c2"]
    project.edit("cases.jsonl", '"input": 9', '"input": 1')
    assert project.build() == 0
    assert project.outputs()["c2"] == forced


def test_an_unchanged_run_imports_nothing_heavy(project):
    project.config(evaluators=[SAME, {"type": "expression", "check": "output >= 0"}])
    project.policy({"min": 0.1, "where": "input >= 0"})
    project("run", code=0)
    code = (
        "import sys, oloproof.cli; oloproof.cli.main(['run'], standalone_mode=False); "
        "print({'scipy', 'numpy', 'trio', 'httpx', 'lark', 'jsonschema', 'ruamel'} & "
        "set(sys.modules))"
    )
    out = subprocess.check_output(
        [sys.executable, "-c", code], cwd=project.root, env=project.env, text=True
    )
    assert out.endswith("Gate: ALLOW (exit 0)\nset()\n")
