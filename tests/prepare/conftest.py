import sys

import pytest

INGEST = """
import os, shutil
from calls import called

def main():
    called("ingest")
    os.makedirs("index", exist_ok=True)
    for name in os.listdir("kb"):
        shutil.copy(f"kb/{name}", "index")

if __name__ == "__main__":
    main()
"""
INSTALL = """
import pathlib, shutil, venv
from calls import called

called("install")
venv.create(".venv", symlinks=True)
version = pathlib.Path("requirements.txt").read_text().strip().partition("==")[2]
[site] = pathlib.Path(".venv").glob("lib/*/site-packages")
for old in [*site.glob("acme-*"), *site.glob("__pycache__")]:
    shutil.rmtree(old)
(site / f"acme-{version}.dist-info").mkdir()
(site / "acme.py").write_text(f"SHIFT = {int(version) // 2}")
"""


class Prepared:
    """A git repository whose system answers from index/, which a prepare step makes from kb/."""

    def __init__(self, project):
        self.project = project
        project.git("init", "--quiet", "--initial-branch=main")
        project.write(".gitignore", "index/\n.venv/\n__pycache__/\n")
        project.policy({"max_lost": 0}, file="compare.yaml")
        project.write("ingest.py", INGEST)
        project.write("install.py", INSTALL)
        project.write("requirements.txt", "acme==1")
        for number in range(4):
            project.write(f"kb/{number}", str(number))
        project.app("return int(open(p).read()) if os.path.exists(p := f'index/{given}') else None")
        self.steps(self.index())

    @staticmethod
    def index(kind="callable", **settings):
        how = {"callable": "ingest:main"}
        if kind == "command":
            how = {"command": [sys.executable, "ingest.py"], "inputs": ["kb/**"]}
        return {"name": "index", "outputs": ["index"]} | how | settings

    @staticmethod
    def packages(**settings):
        command, inputs = [sys.executable, "install.py"], ["requirements.txt"]
        step = {"name": "packages", "command": command, "inputs": inputs, "outputs": [".venv"]}
        return step | settings

    def steps(self, *steps, **system):
        self.project.system(prepare=[*steps], **system)

    def work(self, *arguments, code=0):
        """Run a command. Gives the prepare steps that ran, and how many cases did."""
        self.said = self.project(*arguments or ["build"], code=code)
        calls = self.project.calls()
        return [call for call in calls if not call.isdigit()], sum(map(str.isdigit, calls))

    def branch(self, cached):
        self.project.commit()
        if cached:
            self.work()
        self.project.git("switch", "--quiet", "--create", "change")

    def gate(self, code, *options):
        return self.work("run", "--baseline", "git:main", *options, code=code)


@pytest.fixture
def app(project):
    return Prepared(project)
