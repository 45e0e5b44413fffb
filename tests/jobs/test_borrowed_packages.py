"""A git baseline never passes on packages or variables that the branch has changed."""

import json

import pytest

from tests.support.branches import (
    AGAINST_MAIN,
    add_to_system,
    branch,
    either_cache,
    held,
)
from tests.support.project import install, script, virtualenv


@either_cache
@pytest.mark.parametrize("file", ["requirements.txt", "requirements/base.txt", "uv.lock"])
def test_a_pin_whose_new_version_breaks_every_case(repo, file, cached):
    install(site := virtualenv(repo), "shift", "1.0", "BY = 0")
    repo.write(file, "shift==1.0")
    repo.app("return given + shift.BY", "import shift")
    branch(repo, cached)
    install(site, "shift", "2.0", "BY = 1")
    repo.write(file, "shift==2.0")
    held(repo, f"{file} differs")
    assert len(repo.calls()) == 4
    add_to_system(repo, shared=[file])
    repo(*AGAINST_MAIN, code=0)


@either_cache
@pytest.mark.parametrize("kind", ["callable", "command"])
def test_a_package_that_was_installed_as_a_copy_of_the_branch(repo, kind, cached):
    site = virtualenv(repo)

    def pip_install(source):
        repo.write("src/shift.py", source)
        install(site, "shift", "1.0", source, origin=repo.root)

    pip_install("BY = 0")
    repo.app("return given + shift.BY", "import shift")
    repo.write("main.py", "import shift; print(int(input()) + shift.BY)")
    if kind == "command":
        repo.system(command=["../.venv/bin/python", "main.py"])
    (repo.root / "evals").mkdir()
    for path in (*repo.root.glob("*.*l"), *repo.root.glob("*.py")):
        path.rename(repo.root / "evals" / path.name)
    repo.commit()
    if cached:
        repo.build("--config", "evals")
    repo.git("switch", "--quiet", "--create", "change")
    pip_install("BY = 1")
    done = held(repo, "The package shift", "pip install -e", options=("--config", "evals"))
    assert "shared:" not in done
    repo.edit("evals/oloproof.yaml", '"name": "app"', '"name": "app", "shared": [".."]')
    held(repo, options=("--config", "evals"))


def test_a_subprocess_imports_the_commits_package(repo):
    repo.write(virtualenv(repo) / "ours.pth", str(repo.root / "lib"))
    repo.write("lib/shift.py", "print(0)")
    command = "[sys.executable, '-B', '-m', 'shift']"
    repo.app(f"return given + int(subprocess.check_output({command}))", "import subprocess")
    branch(repo, False)
    repo.write("lib/shift.py", "print(1)")
    assert "0 gained, 4 lost" in repo(*AGAINST_MAIN, code=1)


def test_a_workspace_that_is_linked_into_node_modules_is_the_commits(repo):
    repo.write("package.json", json.dumps({"workspaces": ["packages/*"]}))
    repo.write("packages/shift/by", "0")
    (repo.root / "node_modules").mkdir()
    (repo.root / "node_modules/shift").symlink_to("../packages/shift")
    script(repo, "echo $((given + $(cat node_modules/shift/by)))")
    branch(repo, False)
    repo.write("packages/shift/by", "1")
    assert "0 gained, 4 lost" in repo(*AGAINST_MAIN, code=1)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("Dockerfile", "RUN pip install Shift=={}"),
        (".github/workflows/ci.yml", "- run: uv pip install 'shift[fast]>={}'"),
        ("patches/shift+1.0.patch", "+ BY = {}"),
        ("pyproject.toml", "[project]\ndependencies = ['shift=={}']"),
    ],
)
def test_a_package_that_is_pinned_or_patched_elsewhere(repo, file, text):
    install(virtualenv(repo), "shift", "1.0", "BY = 0")
    repo.write(file, text.format("1.0"))
    branch(repo, False)
    repo.write(file, text.format("2.0"))
    held(repo, f"{file} differs")


def test_a_linters_settings_and_a_workflows_other_lines_are_no_dependencies(repo):
    repo.write("pyproject.toml", "[project]\nname = 'app'\n")
    branch(repo, False)
    repo.write("pyproject.toml", "[project]\nname = 'app'\n[tool.ruff]\nline-length = 100\n")
    repo.write(".github/workflows/ci.yml", "- uses: actions/checkout@v5\n  env: {UNREAD: 1}")
    repo(*AGAINST_MAIN, code=0)


@either_cache
@pytest.mark.parametrize("kind", ["callable", "command"])
@pytest.mark.parametrize("file", [".github/workflows/ci.yml", ".env.example"])
def test_a_variable_that_the_branch_changes_for_both_sides(repo, file, kind, cached):
    repo.app("return given + int(os.environ['SHIFT'])")
    if kind == "command":
        script(repo, "echo $((given + SHIFT))")

    def set_shift(value):
        repo.env["SHIFT"] = value
        repo.write(file, f"SHIFT={value}" if "env" in file else f"env:\n  SHIFT: {value}")

    set_shift("0")
    branch(repo, cached)
    set_shift("1")
    held(repo, f"{file} changes $SHIFT")


def test_build_output_among_the_packages(repo):
    repo.write("node_modules/.build/bot.sh", "cat")
    repo.system(command=["sh", "node_modules/.build/bot.sh"])
    branch(repo, False)
    repo.write("src/bot.ts", "")
    held(repo, "node_modules/.build/bot.sh")


def test_a_worktree_whose_virtualenv_points_at_the_main_checkout(repo, tmp_path):
    repo.write(virtualenv(repo) / "ours.pth", str(repo.root / "lib"))
    repo.write("lib/shift.py", "BY = 0")
    repo.app("return given + shift.BY", "import shift")
    repo.commit()
    repo.git("worktree", "add", "--quiet", "-b", "change", str(tmp_path / "tree"))
    repo.env["VIRTUAL_ENV"], repo.root = str(repo.root / ".venv"), tmp_path / "tree"
    repo.write("lib/shift.py", "BY = 1")
    for arguments in (["run"], AGAINST_MAIN):
        assert "another checkout of this repository" in repo(*arguments, code=5)
    repo.config(python_path=[".", "lib"])
    repo.commit()
    repo("run", code=0)
    assert repo.outputs()["c0"] == 1


def test_a_line_of_a_prompt_that_looks_like_a_variable_is_none(repo):
    repo.write("prompt.txt", "NOTE: be kind")
    script(repo, 'grep -q NOTE prompt.txt && echo "$given"')
    branch(repo, False)
    repo.write("prompt.txt", "NOTE: be brief")
    repo(*AGAINST_MAIN, code=0)


def test_a_variable_that_the_branch_takes_out_of_the_workflow(repo):
    repo.app("return given + int(os.getenv('SHIFT', '1'))")
    repo.write(".github/workflows/ci.yml", "env:\n  SHIFT: 0\n")
    branch(repo, False)
    repo.write(".github/workflows/ci.yml", "env:\n")
    held(repo, "changes $SHIFT")
    assert len(repo.calls()) == 4
