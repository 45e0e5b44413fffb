"""`init --ci github`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from oloproof.jobs import scaffold


def test_the_workflows_own_script_gates_a_push_a_first_suite_and_a_pull_request(empty):
    empty.git("init", "--quiet")
    empty.git("commit", "--quiet", "--allow-empty", "--message", "Start")
    empty("init", "evals", "--ci", "github", code=0)
    empty.commit()
    workflow = YAML(typ="safe").load(empty.root / ".github/workflows/oloproof.yml")
    steps = {step.get("name"): step for step in workflow["jobs"]["gate"]["steps"]}
    assert "main" in workflow["on"]["push"]["branches"]
    assert steps["Save the results"]["if"] == "always()"
    assert steps["Save the results"]["with"]["path"] == "**/.oloproof"
    summary, gate = empty.root / "../summary.md", steps["Build and decide"]

    def run(base):
        path = f"{Path(sys.executable).parent}{os.pathsep}{empty.env['PATH']}"
        env = empty.env | {"BASE": base, "GITHUB_STEP_SUMMARY": str(summary), "PATH": path}
        return subprocess.run(
            ["bash", "-ec", gate["run"]], cwd=empty.root, env=env, capture_output=True, text=True
        )

    assert run("").returncode == 0
    assert "does not have this suite yet" in run("HEAD~1").stdout
    empty.edit("evals/starter_app.py", '"fast", ', "")
    assert run("HEAD").returncode == 1
    assert "lost: review_04" in summary.read_text()

    # Main gains a case after the pull request is opened, and the merge loses that case again.
    empty.git("checkout", "--quiet", "--force", "-B", "main")
    empty.edit("evals/starter_app.py", '"fast", ', "")
    empty.commit()
    opened_at = empty.git("rev-parse", "HEAD").strip()
    empty.git("switch", "--quiet", "--create", "change")
    with (empty.root / "evals/starter_app.py").open("a") as source:
        source.write('\n\nWORDS["positive"].discard("fast")\n')
    empty.commit()
    empty.git("switch", "--quiet", "main")
    empty.git("revert", "--no-edit", "HEAD")
    empty.git("merge", "--quiet", "--no-edit", "change")
    assert run(opened_at).returncode == 1
    assert "lost: review_04" in summary.read_text()

    empty.git("mv", "evals", "moved")
    empty.commit()
    moved = run("HEAD~1")
    assert (moved.returncode, "has moved" in moved.stderr) == (2, True)

    # The same workflow gates a suite that is added later.
    empty.git("rm", "--quiet", "-r", "moved")
    empty("init", "first", code=0)
    empty.commit()
    assert "already there" in empty("init", "second", "--ci", "github", code=0)
    empty.edit("second/starter_app.py", "def classify", "def renamed")
    assert run("HEAD").returncode == 2
    assert summary.read_text().startswith("# Gate: BLOCK (exit 2), by 1 of 2 suites: second")


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://me:token@example.com/o.git", "vcs_info": {"commit_id": "abc"}},
            "git+https://example.com/o.git@abc",
        ),
        ({"url": "https://example.com/o.whl"}, "https://example.com/o.whl"),
        ({"url": "file:///nowhere"}, f"git+{scaffold.NO_SOURCE}"),
        ({}, f"git+{scaffold.NO_SOURCE}"),
    ],
)
def test_it_installs_from_where_this_copy_came_and_never_by_bare_name(monkeypatch, origin, source):
    installed = SimpleNamespace(read_text=lambda name: json.dumps(origin))
    monkeypatch.setattr(scaffold.metadata, "distribution", lambda name: installed)
    assert scaffold.install_source() == source
