"""A workspace's packages and sources, on the real npm. Every dependency is a local tarball."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
NPM = ["npm", "--offline", "--no-audit", "--no-fund", "--no-update-notifier"]
INSTALL = {"name": "packages", "command": [*NPM, "ci"], "outputs": ["node_modules"]}


def npm(project, *arguments, folder="."):
    command = [*NPM, *arguments]
    subprocess.run(
        command, cwd=project.root / folder, env=project.env, check=True, capture_output=True
    )


def pin(project, version):
    """The root has shift 1, so any other version for the workspace is installed inside it."""
    needs = {"shift": f"file:../../vendor/shift-{version}.0.0.tgz"}
    project.write("packages/cfg/package.json", json.dumps({"name": "cfg", "dependencies": needs}))
    # npm would keep to what is installed, so the lock file is made in a copy that has nothing.
    with tempfile.TemporaryDirectory() as folder:
        left_out = shutil.ignore_patterns("node_modules", "package-lock.json", ".*")
        copy = shutil.copytree(project.root, Path(folder, "bot"), ignore=left_out)
        npm(project, "install", "--package-lock-only", folder=copy)
        shutil.copy(copy / "package-lock.json", project.root)


@pytest.fixture
def node(app, project, tmp_path):
    project.env["npm_config_cache"] = str(tmp_path / "npm")
    project.write(".gitignore", "node_modules/\ndist/\n")
    for version, shift in ((1, 0), (2, 0), (3, 1)):
        project.write(
            "vendor/package.json", json.dumps({"name": "shift", "version": f"{version}.0.0"})
        )
        project.write("vendor/index.js", f"module.exports = {shift}")
        npm(project, "pack", folder="vendor")
    root = {"workspaces": ["packages/*"], "dependencies": {"shift": "file:vendor/shift-1.0.0.tgz"}}
    project.write("package.json", json.dumps(root | {"name": "bot"}))
    project.write("packages/cfg/index.js", "module.exports = require('shift')")
    project.write("main.js", "console.log(Number(require('fs').readFileSync(0)) + require('cfg'))")
    pin(project, 2)
    step = INSTALL | {"inputs": ["package-lock.json"]}
    app.steps(step, command=["node", "main.js"], inputs=["main.js"])
    return app


def test_a_workspaces_own_packages_and_source_belong_to_each_side(node, project):
    node.branch(cached=False)
    pin(project, 3)
    for runs_steps in (True, False):
        node.gate(1)
        assert ("Running" in node.said) == runs_steps
    assert (project.root / "packages/cfg/node_modules/shift/index.js").exists()
    pin(project, 1)  # Nothing is left to install inside the workspace.
    node.gate(0)
    project.edit("packages/cfg/index.js", "require('shift')", "5")
    node.gate(1)
    assert "Running" not in node.said
    assert "the workspace package in packages/cfg changed" in node.said
    project.write("patches/shift+1.0.0.patch", "")
    assert "prepare:packages: patches/shift+1.0.0.patch added" in project("explain", code=0)


def test_a_baselines_install_leaves_the_working_trees_packages_alone(node, project):
    build = f"{' '.join(NPM)} ci && mkdir dist && cp main.js dist"
    step = {"name": "build", "command": ["sh", "-c", build], "outputs": ["dist"]}
    node.steps(step, command=["node", "dist/main.js"], shared=["vendor"])
    npm(project, "ci")
    node.branch(cached=False)
    project.write("notes.txt", "")
    node.gate(0)
    assert (project.root / "packages/cfg/node_modules/shift/index.js").exists()
