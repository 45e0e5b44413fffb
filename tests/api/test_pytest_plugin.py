"""`pytest --oloproof`."""

import subprocess
import sys

import pytest

from tests.support.project import Done


def run_pytest(project, *arguments):
    command = [sys.executable, "-m", "pytest", "-rA", "-p", "no:cacheprovider", *arguments]
    done = subprocess.run(
        command, cwd=project.root, env=project.env, capture_output=True, text=True
    )
    return Done(done.returncode, done.stdout, done.stderr)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_rule_is_a_test_and_the_suite_is_built_once(project, workers):
    project.app("return -1 if given == 2 else given")
    project.policy({"max_failures": 0}, {"max_failures": 1}, {"min": 0.9, "advisory": True})
    said = run_pytest(project, "--oloproof", "-n", workers)
    assert (said.code, "1 failed, 1 passed, 1 xfailed" in said) == (1, True), said
    assert "FAILED oloproof.yaml::r0" in said and "- c2: same: the output is -1" in said
    assert (len(project.calls()), len(project.runs())) == (4, 1)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_an_outage_is_never_a_pass(project, workers):
    project.app("raise TransientError('down', retry_after=0)")
    project.policy({"max_failures": 0}, {"min": 0.1}, block_on=["FAIL"])
    said = run_pytest(project, "--oloproof", "-n", workers)
    assert (said.code, "2 failed in" in said, len(project.runs())) == (1, True, 1), said


def test_a_broken_suite_and_no_suite_both_fail(project):
    project.write("release.yaml", "rules: [{id: r}]")
    assert "release.yaml:1" in (said := run_pytest(project, "--oloproof")) and said.code == 1
    project.write("tests/test_a.py", "def test_a(): pass")
    said = run_pytest(project, "--oloproof", "tests")
    assert (said.code, "found no oloproof.yaml" in said) == (1, True)


def test_a_baseline_adds_the_rules_of_compare_yaml(project):
    project.policy({"max_failures": 4})
    project.policy({"id": "kept", "max_lost": 0}, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    project.app("return -1 if given == 2 else given")
    said = run_pytest(project, "--oloproof", "--oloproof-baseline", "git:main")
    assert "FAILED oloproof.yaml::kept" in said and "1 failed, 1 passed" in said
    assert "- c2: same: the output is -1" in said and "- c1" not in said


def test_without_the_flag_nothing_is_collected_or_imported(project):
    project.write(
        "test_a.py",
        """
        import sys

        def test_a():
            own = {name for name in sys.modules if name.startswith("oloproof")}
            assert own == {"oloproof", "oloproof.sdk", "oloproof.pytest_plugin"}
        """,
    )
    assert "1 passed in" in run_pytest(project)
