"""Generated projects, edits, commits and cache states, checked against clean clones.

OLOPROOF_TEST_SEEDS=500 runs more than the usual 20.
"""

import os
import random
import shutil
import sys
from contextlib import closing

import pytest

from oloproof.jobs.inspection import all_cases
from oloproof.store.evidence import Evidence
from tests.support.project import Project, install, virtualenv

CASES = 4
KINDS = (
    *("callable", "command", "subprocess", "probe", "ignored output", "compiled command"),
    *("prepared callable", "prepared command"),
)

# Case n is right unless some source that the system reads has the digit n in it.
CORE = """
import os
import helper, library

def wrong_cases():
    text = helper.TEXT + library.TEXT + open(HERE + "prompt.txt").read()
    if PROBES and os.path.exists(HERE + "override.txt"):
        text += "3"
    for name in sorted(os.listdir(DOCUMENTS)):
        text += open(os.path.join(DOCUMENTS, name)).read()
    return text

def answer(given):
    return -1 if str(given) in wrong_cases() else given

if __name__ == "__main__":
    print(answer(int(input())))
"""
THROUGH_A_SUBPROCESS = """
import subprocess, sys

def answer(given):
    command = [sys.executable, "-B", "{}core.py"]
    return int(subprocess.run(command, input=str(given), capture_output=True, text=True).stdout)
"""
PREPARE = """
import pathlib, shutil, venv
ROOT = pathlib.Path(__file__).parent

def index():
    shutil.copytree(ROOT / "kb", ROOT / "index")

if __name__ == "__main__":
    venv.create(ROOT / ".venv", symlinks=True)
    [site] = ROOT.glob(".venv/lib/*/site-packages")
    version = (ROOT / "requirements.txt").read_text().partition("==")[2]
    shutil.rmtree(site / "__pycache__", ignore_errors=True)
    (site / "library.py").write_text(f"TEXT = '{version}'")
"""


class Application:
    """One generated design, which can be written to a folder and built there."""

    def __init__(self, chance, kind):
        self.kind = kind
        self.suite = chance.choice(["", "evals/"])
        self.is_built = kind in ("ignored output", "compiled command")
        self.is_prepared = kind.startswith("prepared")
        self.is_opaque = "command" in kind or kind == "subprocess"
        self.declares = chance.random() < 0.4
        self.shares = self.is_built and chance.random() < 0.4
        self.probes = kind == "probe" or chance.random() < 0.3

    def write(self, project):
        up = "../" if self.suite else ""
        documents = up + ("index" if self.is_built or self.is_prepared else "kb")
        project.write(".gitignore", "index/\n.venv/\n__pycache__/\n")
        project.write("core.py", f"HERE, DOCUMENTS, PROBES = {up, documents, self.probes}{CORE}")
        project.write("outer.py", THROUGH_A_SUBPROCESS.format(up))
        project.write("helper.py", "TEXT = ''")
        project.write("prompt.txt", "")
        project.write("kb/first", "")
        project.write("requirements.txt", "library==9")
        system = {"callable": "outer:answer" if self.kind == "subprocess" else "core:answer"}
        if "command" in self.kind:
            system = {"command": [f"{up}.venv/bin/python", "-B", f"{up}core.py"]}
        if self.declares:
            system["inputs"] = [up + name for name in ("*.py", "[po]*.txt", "kb")]
        if self.shares:
            system["shared"] = [documents]
        if self.is_prepared:
            project.write("prepare.py", PREPARE)
            install = {"command": [sys.executable, f"{up}prepare.py"], "outputs": [f"{up}.venv"]}
            system["prepare"] = [
                install | {"name": "packages", "inputs": [f"{up}requirements.txt"]},
                {"name": "index", "callable": "prepare:index", "outputs": [documents]},
            ]
        project.cases(CASES)
        project.config(system={"name": "app"} | system, python_path=[up or "."])
        project.policy({"max_lost": 0}, file="compare.yaml")
        for name in ("cases.jsonl", "oloproof.yaml", "compare.yaml") if self.suite else ():
            project.write(self.suite + name, (project.root / name).read_text())
            (project.root / name).unlink()

    def build(self, project):
        """What a CI job does before it runs the suite: install, and make the index."""
        if self.is_prepared:
            return
        sites = [*project.root.glob(".venv/lib/*/site-packages")] or [virtualenv(project)]
        version = (project.root / "requirements.txt").read_text().partition("==")[2]
        install(sites[0], "library", version, f"TEXT = '{version}'")
        if self.is_built:
            shutil.rmtree(project.root / "index", ignore_errors=True)
            shutil.copytree(project.root / "kb", project.root / "index")

    def edit(self, project, chance):
        digit = chance.choice("0123999")
        edits = {
            "prompt.txt": digit,
            "helper.py": f"TEXT = '{digit}'",
            "override.txt": "",
            "requirements.txt": f"library=={digit}",
            "notes.md": digit,
            "README.md": digit,
        }
        if not self.shares:  # `shared` is the user's word that the index is the same everywhere.
            edits |= {"kb/first": digit, "kb/second": digit}
        name = chance.choice(sorted(edits))
        if name in ("override.txt", "kb/second", "notes.md") and (project.root / name).exists():
            (project.root / name).unlink()
        else:
            project.write(name, edits[name])

    def really_borrowed(self, changed, untracked):
        """The paths, from the repository's root, for which a baseline may rightly be held."""
        borrowed = set() if self.is_prepared else {"requirements.txt"} & changed
        if self.is_built and not self.shares and changed - {"README.md"}:
            borrowed.add("index")
        if self.declares and not self.is_opaque:
            borrowed |= {name for name in changed if self.is_built and name.startswith("kb/")}
            borrowed |= {"override.txt"} & changed
        if self.probes and not self.is_opaque:
            borrowed |= {"override.txt"} & untracked  # The commit's code looks for it in vain.
        return borrowed

    def run(self, project, *arguments):
        """The command's result, and the stored runs that it made, newest first, with answers."""
        done = project(*arguments, "--config", f"{self.suite}oloproof.yaml")
        with closing(Evidence(project.root / self.suite / ".oloproof/evidence.db")) as evidence:
            runs = [*map(evidence.runs.load, evidence.runs.ids()[:2])]
            answers = [[c.execution.payload.output for c in all_cases(evidence, r)] for r in runs]
        return done, runs, answers

    def clean_answers(self, project, folder):
        """Of the working tree's files, in a fresh copy that is built from nothing."""
        left_out = shutil.ignore_patterns(".oloproof", ".venv", "index", "__pycache__")
        clone = Project(shutil.copytree(project.root, folder, ignore=left_out), project.log)
        self.build(clone)
        done, _, answers = self.run(clone, "build")
        assert done.code == 0, done
        return answers[0]


@pytest.mark.parametrize("seed", range(int(os.environ.get("OLOPROOF_TEST_SEEDS", "20"))))
def test_incremental_runs_and_git_baselines_agree_with_clean_clones(empty, tmp_path, seed):
    chance, project = random.Random(seed), empty
    app = Application(chance, KINDS[seed % len(KINDS)])
    project.git("init", "--quiet", "--initial-branch=main")
    app.write(project)
    for _ in range(chance.randrange(3)):
        app.edit(project, chance)
    project.commit()
    app.build(project)
    main = app.clean_answers(project, tmp_path / "main")
    if chance.random() < 0.5:
        assert app.run(project, "build")[2][0] == main
    project.git("switch", "--quiet", "--create", "change")

    for step in range(2):
        for _ in range(chance.randint(1, 2)):
            app.edit(project, chance)
        project.git("add", "--all")
        changed = set(
            project.git("diff", "--cached", "--name-only", "--no-renames", "main").split()
        )
        project.git("reset", "--quiet")
        if chance.random() < 0.5:
            project.git("add", "--all")
            project.git("commit", "--quiet", "--allow-empty", "--message", "A change")
        app.build(project)
        lost = chance.choice(["", "", "", ".oloproof/cache", ".oloproof"])
        if lost:
            shutil.rmtree(project.root / app.suite / lost, ignore_errors=True)
        forced = ["--force"] if chance.random() < 0.15 else []

        done, (_, baseline), answers = app.run(project, "run", "--baseline", "git:main", *forced)
        branch = app.clean_answers(project, tmp_path / f"branch{step}")
        assert answers[0] == branch, done
        if baseline.borrowed:
            paths = {os.path.normpath(app.suite + each.path) for each in baseline.borrowed}
            untracked = set(project.git("ls-files", "--others", "--exclude-standard").split())
            assert paths <= app.really_borrowed(changed, untracked), done
            assert done.code == 3, done
        else:
            assert answers[1] == main, done
            any_lost = any(new < old for new, old in zip(branch, main, strict=True))
            assert done.code == any_lost, done

    project.git("checkout", "--quiet", "--force", "main")
    project.git("clean", "--quiet", "--force", "-d")
    app.build(project)
    assert app.run(project, "build")[2][0] == main
