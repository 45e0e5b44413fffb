"""An `http` system whose server oloproof starts."""

import signal
import sys
from pathlib import Path

import pytest

from tests.support.project import wait_until

SERVER = """
import json, os, subprocess, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from calls import called

helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
with open(os.environ["CALL_LOG"] + ".pids", "a") as pids:
    print(os.getpid(), helper.pid, file=pids)

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        given, status = json.loads(self.rfile.read(int(self.headers["content-length"]))), 200
        called(given)
        ANSWER
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(given).encode())

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def started(project, answer="pass"):
    project.write("server.py", SERVER.replace("ANSWER", answer))
    start = {"command": [sys.executable, "server.py"]}
    project.system(http={"start": start, "url": "http://127.0.0.1:${PORT}/ask"})


def pids(project):
    return Path(f"{project.log}.pids").read_text().split()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_it_starts_only_for_stale_cases_and_an_edit_makes_them_stale(project):
    started(project)
    assert (project.build(), project.build(), len(pids(project))) == (4, 0, 2)
    assert not any(map(is_running, pids(project)))
    project.write("prompt.txt", "Any file may matter to it.")
    assert project.build() == 4


def test_a_git_baseline_starts_a_server_from_its_own_code(project):
    started(project)
    project.cases(30)
    project.policy({"kind": "non_inferiority", "margin": 0.2}, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    started(project, "given = -1")
    project("run", "--baseline", "git:main", code=1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_server_outlives_oloproof(project, number):
    started(project, "time.sleep(300)")
    process = project.start("build")
    project.wait_for_calls(1)
    assert all(map(is_running, pids(project)))
    process.send_signal(number)
    wait_until(lambda: not any(map(is_running, pids(project))), 20)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("status = 500 if given == 1 else 200", "HTTP 500"), ("given == 1 and os._exit(3)", "3")],
)
def test_its_own_failure_is_one_cases_crash_and_is_kept(project, answer, cause):
    started(project, answer)
    project.config(concurrency={"system": 1})
    assert project.build(code=5) == 4
    assert cause in project.results()["c1"]["note"]
    assert project.outputs() == {"c0": 0, "c1": None, "c2": 2, "c3": 3}
    assert project.build(code=5) == 0


def test_a_server_that_does_not_start_is_quoted(project):
    started(project)
    project.write("server.py", "raise SystemExit('no database')")
    said = project("build", code=2)
    assert "before it answered" in said and "no database" in said
