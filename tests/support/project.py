"""A real project, driven through the real command, so a test reads as config, edit and count."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from textwrap import dedent

from tests.support import forks

CALLED = """\
import os

def called(name="call"):
    with open(os.environ["CALL_LOG"], "a") as log:
        log.write(f"{name}\\n")
"""
INSTALLED = os.environ.get("OLOPROOF_TEST_PYTHON")
"""Whose oloproof the tests drive, never by a fork. `make test-release` names each clean install."""
PYTHON = INSTALLED or sys.executable
SAME = {"type": "exact_match", "criterion": "same"}
INHERITED = {
    name: os.environ[name]
    for name in ("PATH", "HOME", "LD_LIBRARY_PATH", "TMPDIR")
    if name in os.environ
}


class Done:
    def __init__(self, code, out, err):
        self.code, self.out, self.err, self.text = code, out, err, out + err
        assert "oloproof itself failed" not in self, self

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"exit {self.code}\n{self.text}"

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def events(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


class Project:
    """Starts as four cases, a system that echoes its input, and one exact_match called `same`."""

    def __init__(self, root, log):
        self.root, self.log, self._read = Path(root), Path(log), 0
        self.root.mkdir(parents=True, exist_ok=True)
        self.log.touch()
        self.env = INHERITED | {"CALL_LOG": str(self.log), "OLOPROOF_TRACEBACK": "1"}
        self.settings = {"project": "test", "dataset": "cases.jsonl", "evaluators": [SAME]}
        self.started = []

    def scaffold(self):
        self.write("calls.py", CALLED)
        self.app("return given")
        self.cases(4)
        self.system(callable="app:answer")
        return self

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return path

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def app(self, body, top="", kind="def"):
        """`answer(given)` counts its call and then runs `body`."""
        body = dedent(body).strip("\n").replace("\n", "\n    ")
        imports = "import os, sys, time\nfrom calls import called\nfrom oloproof import *\n"
        text = f"{imports}{dedent(top)}\n{kind} answer(given):\n    called(given)\n    {body}\n"
        self.write("app.py", text)

    def cases(self, rows):
        if isinstance(rows, int):
            rows = [{"id": f"c{n}", "input": n, "expected": n} for n in range(rows)]
        self.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())

    def config(self, **settings):
        self.settings = {k: v for k, v in (self.settings | settings).items() if v is not None}
        self.write("oloproof.yaml", json.dumps(self.settings, indent=1))

    def system(self, **settings):
        if not {"command", "http", "chat", "answers"} & set(settings):
            settings.setdefault("callable", "app:answer")
        self.config(system={"name": "app"} | settings)

    def policy(self, *rules, file="release.yaml", **settings):
        rules = [{"id": f"r{n}", "metric": "same"} | rule for n, rule in enumerate(rules)]
        self.write(file, json.dumps({"rules": rules} | settings, indent=1))

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        options = {"cwd": self.root, "env": self.env, "encoding": "utf-8"} | pipes | options
        process = subprocess.Popen([PYTHON, "-P", "-m", "oloproof", *arguments], **options)
        self.started.append(process)
        return process

    def finish(self, process, typed=None):
        out, err = process.communicate(typed, timeout=200)
        return Done(process.returncode, out or "", err or "")

    def __call__(self, *arguments, code=None, typed=None, **options):
        if INSTALLED or typed or options or any(name.startswith("PYTHON") for name in self.env):
            done = self.finish(self.start(*arguments, **options), typed)
        else:
            done = Done(*forks.run(arguments, self.root, self.env))
        assert code is None or done.code == code, done
        return done

    def calls(self):
        """The calls made since this was last asked."""
        lines = self.log.read_text().split("\n")[:-1]
        new, self._read = lines[self._read :], len(lines)
        return new

    def build(self, *arguments, code=0):
        """How many calls a build makes. What it said is left in `said`."""
        self.said = self("build", *arguments, code=code)
        return len(self.calls())

    def results(self, run="latest"):
        found = self("inspect", run, "--all", "--json", code=0).json["results"]
        return {result["scenario_id"]: result for result in found}

    def outputs(self, run="latest"):
        return {name: result["output"] for name, result in self.results(run).items()}

    def runs(self):
        return self("runs", "--json", code=0).json["runs"]

    def wait_for_calls(self, number):
        wait_until(lambda: self.log.read_text().count("\n") - self._read >= number)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-c", "protocol.file.allow=always", *arguments]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, env=self.env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "A change")

    def files_holding(self, text):
        files = (path for path in self.root.rglob("*") if path.is_file() and path.name != ".env")
        return [path for path in files if text.encode() in path.read_bytes()]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return bool(state.stdout.strip()) and not state.stdout.strip().startswith("Z")


@contextmanager
def stand_in(project, script="server.py"):
    """An example's own server, on a free port. Gives its address."""
    command = [sys.executable, script, "--port", "0"]
    with subprocess.Popen(
        command, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            greeting = server.stdout.readline()
            assert "not a model" in greeting
            yield greeting.split()[-1]
        finally:
            server.kill()


def script(project, body, **settings):
    """Make the system a shell script, which counts its call and has the input in `$given`."""
    project.write("bot.sh", f'read -r given\necho "$given" >> "$CALL_LOG"\n{body}\n')
    project.system(command=["sh", "bot.sh"], **settings)


def virtualenv(project):
    """Give the project an empty .venv. Returns its site-packages."""
    command = [sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"]
    subprocess.run(command, check=True)
    [site] = project.root.glob(".venv/lib/*/site-packages")
    return site


def install(site, name, version, source, origin=None):
    """Put a package of one module in place as pip would. `origin` is the folder it came from."""
    for record in site.glob(f"{name}-*.dist-info"):
        shutil.rmtree(record)
    shutil.rmtree(site / "__pycache__", ignore_errors=True)
    (record := site / f"{name}-{version}.dist-info").mkdir()
    (site / f"{name}.py").write_text(source)
    (record / "RECORD").write_text(f"{name}.py,sha256={sha256(source.encode()).hexdigest()},1\n")
    if origin is not None:
        (record / "direct_url.json").write_text(
            json.dumps({"url": origin.as_uri(), "dir_info": {}})
        )
