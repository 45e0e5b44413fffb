"""Gating a branch against a commit."""

import sys

import pytest

from tests.support.project import virtualenv

NO_LOSS = {"kind": "observed_losses", "max_lost": 0}
NO_WORSE = {"kind": "non_inferiority", "margin": 0.01}
AGAINST_MAIN = ("run", "--baseline", "git:main")


@pytest.fixture
def repo(project):
    project.git("init", "--quiet", "--initial-branch=main")
    project.policy(NO_LOSS, NO_WORSE, file="compare.yaml")
    return project


def branch(repo):
    repo.commit()
    repo.git("switch", "--quiet", "--create", "change")


def test_a_regression_blocks_and_is_named_and_a_built_main_costs_nothing(repo):
    repo.build()
    branch(repo)
    repo.app("return given if given != 2 else 'broken now'")
    before = (
        repo.git("status", "--porcelain"),
        repo.git("stash", "list"),
        repo.git("worktree", "list"),
    )
    done = repo(*AGAINST_MAIN, code=1)
    assert "lost: c2" in done
    assert "  r0  same  observed_losses  FAIL  observed_losses_exceed_limit" in done
    assert len(repo.calls()) == 4
    assert before == (
        repo.git("status", "--porcelain"),
        repo.git("stash", "list"),
        repo.git("worktree", "list"),
    )
    shown = repo("inspect", "cmp_", "--failures", code=0)
    assert "baseline:  [-2-]" in shown
    assert "candidate: {+broken now+}" in shown
    repo(*AGAINST_MAIN, code=1)
    assert repo.calls() == []


def test_a_branch_that_edits_only_the_readme_passes_and_pays_once(repo):
    branch(repo)
    repo.write("README.md", "Words.")
    assert "system_unchanged" in repo(*AGAINST_MAIN, code=0)
    assert len(repo.calls()) == 4


def test_the_baseline_meets_todays_cases_and_evaluators_and_one_exit_code_covers_both_policies(
    repo,
):
    branch(repo)
    repo.cases(6)
    repo.write("grader.py", "def grade(case): return case.output < 5")
    repo.config(evaluators=[{"type": "python", "criterion": "same", "callable": "grader:grade"}])
    repo.policy({"max_failures": 0})
    done = repo(*AGAINST_MAIN, code=1)
    assert "6 paired" in done
    assert "observed_failures_exceed_limit" in done
    assert "system_unchanged" in done


FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == "pkg":
            return importlib.util.spec_from_file_location(name, {!r})
sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize("install", ["path", "finder"])
def test_an_editable_install_runs_mains_code(repo, install):
    """The two ways in which `pip install -e .` points a virtualenv at the working tree."""
    site = virtualenv(repo)
    package = repo.write("lib/src/pkg/__init__.py", "from pkg.inner import SHIFT")
    repo.write("lib/src/pkg/inner.py", "SHIFT = 0")
    repo.write(site / "pkg_finder.py", FINDER.format(str(package)))
    repo.write(
        site / "pkg.pth", str(package.parents[1]) if install == "path" else "import pkg_finder"
    )
    repo.write(".gitignore", ".venv/\n")
    repo.app("return given + pkg.SHIFT", "import pkg")
    repo.build()
    branch(repo)
    repo.write("lib/src/pkg/inner.py", "SHIFT = 1")
    assert "0 gained, 4 lost" in repo(*AGAINST_MAIN, code=1)
    assert len(repo.calls()) == 4
    assert (
        "0 gained, 4 lost" in repo("clean", "--keep", "0").text + repo(*AGAINST_MAIN, code=1).text
    )


def test_ignored_files_come_from_the_working_tree(repo):
    repo.write(".gitignore", "weights/\n.env\n")
    repo.write("weights/w.txt", "0")
    repo.write(".env", "SHIFT=0")
    read = "int(pathlib.Path('weights/w.txt').resolve().read_text())"
    repo.app(f"return given + {read} + int(os.environ['SHIFT'])", "import pathlib")
    branch(repo)
    assert "4 / 4 observed" in repo(*AGAINST_MAIN, code=0)
    assert len(repo.calls()) == 4


def test_reading_a_tracked_file_from_the_working_tree_is_an_error_even_if_caught(repo):
    prompt = repo.write("p.md", "a")
    repo.app(f"try:\n    open({str(prompt)!r})\nexcept Exception:\n    pass\nreturn given")
    branch(repo)
    repo.write("p.md", "b")
    assert "the baseline read p.md from the working tree" in repo(*AGAINST_MAIN, code=5)
    assert "there is no latest run" in repo("run", "--baseline", "latest", code=2)


def test_a_service_uses_the_run_stored_at_that_commit(repo, serve):
    repo.system(http={"url": serve(lambda seen: seen.body).url, "version": "1"})
    branch(repo)
    assert "--baseline RUN" in repo(*AGAINST_MAIN, code=2)
    repo.build()
    repo.write("README.md", "Words.")
    repo.commit()
    assert "interval_overlaps_margin" in repo(*AGAINST_MAIN, code=3)


def test_a_ref_that_cannot_be_built_says_how_to_mend_it(repo, tmp_path):
    repo.git("commit", "--quiet", "--allow-empty", "--message", "Start")
    branch(repo)
    assert "no suite to compare with yet" in repo("run", "--baseline", "git:main~1", code=2)
    assert "git knows no commit '--all'" in repo("run", "--baseline", "git:--all", code=2)
    repo.git("clone", "--quiet", "--depth=1", f"file://{repo.root}", str(tmp_path / "shallow"))
    done = repo(*AGAINST_MAIN, cwd=tmp_path / "shallow", code=2)
    assert "git fetch --depth=1 origin main" in done
    assert "fetch-depth: 0" in done
    assert repo.calls() == []


@pytest.mark.parametrize("inputs", [[], ["lib"]])
def test_a_program_is_built_from_its_own_commit_even_where_a_helper_is_unseen(repo, inputs):
    repo.write("lib/helper.py", "SHIFT = 0")
    repo.write("main.py", "import helper; print(int(input()) + helper.SHIFT)")
    repo.env["PYTHONPATH"] = str(repo.root / "lib")
    repo.system(command=[sys.executable, "-B", "main.py"], version="1", inputs=inputs)
    branch(repo)
    repo.write("lib/helper.py", "SHIFT = 1")
    assert "0 gained, 4 lost" in repo(*AGAINST_MAIN, code=1)


def test_latest_is_never_the_baseline_and_gate_names_the_comparison(repo):
    repo.policy({"max_failures": 4})
    branch(repo)
    repo.app("return (")
    repo(*AGAINST_MAIN, code=2)
    repo("gate", "latest", code=2)
    repo.app("return None")
    repo(*AGAINST_MAIN, code=1)
    assert "Decided by release.yaml and compare.yaml" in repo("gate", "latest", code=1)
