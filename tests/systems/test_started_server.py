"""An `http` system whose server oloproof starts."""

import signal
import sys
from pathlib import Path

import pytest

from tests.calls.apps import CLIENT, KEY, check, verdicts
from tests.support.project import wait_until

SERVER = """
import json, os, subprocess, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from calls import called

helper = subprocess.Popen(["sleep", "300"], start_new_session=True)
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


def started(project, answer="pass", command=(sys.executable, "server.py"), **settings):
    project.write("server.py", SERVER.replace("ANSWER", answer))
    start = {"command": command}
    project.system(http={"start": start, "url": "http://127.0.0.1:${PORT}/ask"}, **settings)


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
    wait_until(lambda: not any(map(is_running, pids(project))), 20)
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


def test_a_death_among_several_cases_is_charged_to_its_cause(project):
    started(project, "time.sleep(0.3 if given == 1 else 0.6); given == 1 and os._exit(3)")
    project.build(code=5)
    assert project.outputs() == {"c0": 0, "c1": None, "c2": 2, "c3": 3}


def test_a_reply_that_ends_because_its_server_died_is_no_answer(project):
    started(project, "self.wfile.write(b'HTTP/1.0 200 OK\\r\\n\\r\\n1'); os._exit(3)")
    project.cases(1)
    assert "the server exited with status 3" in project("build", code=5)


@pytest.mark.parametrize("command", [["sh", "start.sh"], [sys.executable, "run.py", "server:app"]])
def test_the_python_that_a_command_names_counts_whatever_inputs_says(project, command):
    project.write("start.sh", f"exec {sys.executable} server.py")
    project.write("run.py", "import sys\n__import__(sys.argv[1].partition(':')[0])")
    for answer in ("pass", "given = -1"):
        started(project, answer, command, inputs=["cases.jsonl"])
        assert project.build() == 4


def test_a_baseline_whose_script_leads_into_the_working_tree_is_held(project):
    project.write("start.sh", f"cd {project.root} && exec {sys.executable} server.py")
    started(project, command=["sh", "start.sh"])
    project.policy({"max_lost": 0}, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    project.edit("server.py", "pass", "given = -1")
    assert "start.sh holds the working tree's" in project("run", "--baseline", "git:main", code=3)


def test_a_call_that_follows_the_reply_belongs_to_the_same_case(project, vendor):
    project.env |= {"OPENAI_BASE_URL": f"{vendor.url}/v1", "OPENAI_API_KEY": KEY}
    project.write("client.py", CLIENT)
    later = "import client, threading; threading.Timer(0.05, client.ask, [f'Q{given}']).start()"
    started(project, later, replay="all")
    own = check("own", "len(model_calls) == 1 and model_calls[0].messages[0].content == expected")
    project.cases([{"id": f"c{n}", "input": n, "expected": f"Q{n}"} for n in range(3)])
    project.config(evaluators=[own], concurrency={"system": 1})
    project.build()
    assert verdicts(project, "own") == [True] * 3
