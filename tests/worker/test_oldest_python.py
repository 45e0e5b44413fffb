"""The worker's modules run on the application's Python, and no linter knows all that 3.9 lacks."""

import os
import shutil
import subprocess

import pytest

from oloproof.core.package import PACKAGE


def test_every_module_of_the_worker_imports_on_python_3_9():
    python, env = shutil.which("python3.9"), os.environ | {"PYENV_VERSION": "3.9"}
    if not python or subprocess.run([python, "-V"], env=env, capture_output=True).returncode:
        pytest.skip("Python 3.9 is not installed")
    files = (PACKAGE / "worker/child").rglob("[a-z]*.py")
    names = [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
    assert "oloproof.worker.child.traffic.for_httpx" in names
    command = [python, "-B", "-c", f"import {', '.join(names)}"]
    done = subprocess.run(command, cwd=PACKAGE.parent, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
