"""Installs a checkout's packages: links to the public libraries under .apps/, and acme-text.

As a script, it is the prepare step that does so from a manifest, as `uv sync` or `npm ci` would.
"""

import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[2])

from tests.apps import library

INSTALLED = Path(__file__).parents[2] / ".apps"


def make_virtualenv(root):
    venv.create(root / ".venv", symlinks=True)
    [libraries] = INSTALLED.glob("python/lib/*/site-packages")
    [site] = root.glob(".venv/lib/*/site-packages")
    (site / "libraries.pth").write_text(f"{libraries}\n")
    if (root / "src").is_dir():
        # This is an editable install. Its path is relative, so that it is right in every copy.
        (site / "project.pth").write_text("../../../../src\n")


def install_wheel(root, version):
    with tempfile.TemporaryDirectory() as wheels:
        library.build_wheel(version, Path(wheels))
        options = ["--quiet", "--offline", "--no-cache", "--no-index", "--find-links", wheels]
        options += ["--python", root / ".venv/bin/python"]
        command = [INSTALLED / "uv/bin/uv", "pip", "install", *options, f"acme-text=={version}"]
        subprocess.run(command, cwd=wheels, check=True)


def make_node_modules(root):
    (root / "node_modules").mkdir()
    for package in (INSTALLED / "node/node_modules").iterdir():
        (root / "node_modules" / package.name).symlink_to(package)


def install_module(root, version):
    (folder := root / "node_modules/acme-text").mkdir(exist_ok=True)
    for name, text in library.npm_files(version).items():
        (folder / name).write_text(text)


def main(manifest):
    with open(os.environ["CALL_LOG"], "a") as log:
        log.write("install\n")
    version = re.search(r"acme-text\W+([\d.]+)", Path(manifest).read_text())[1]
    if manifest == "package.json":
        make_node_modules(Path.cwd())
        install_module(Path.cwd(), version)
    else:
        make_virtualenv(Path.cwd())
        install_wheel(Path.cwd(), version)


if __name__ == "__main__":
    main(*sys.argv[1:])
