"""A crash is a result and is kept. An outage says nothing about the system, and is tried again."""

import pytest

from tests.support.project import script
from tests.support.server import Status

CLIENTS = """
import httpx, openai, subprocess, urllib.request
def ask(url):
    client = openai.OpenAI(base_url=url, api_key="dummy", max_retries=0)
    return client.chat.completions.create(model="m", messages=[])
def wrapped(call, *arguments):
    try:
        call(*arguments)
    except Exception:
        raise ValueError("the pipeline failed") from None
"""


def test_random_crashes_give_every_run_the_first_ones_result(project):
    project.cases(60)
    project.app("return 1 / 0 if random.random() < 0.4 else given", "import random")
    project.policy({"min": 0.8})
    first = project("run")
    assert first.code in (1, 3)
    crashed = sum(result["status"] == "ERROR" for result in project.results().values())
    assert f"Kept {crashed} crashes" in first
    project.calls()
    for _ in range(4):
        again = project("run", code=first.code)
        assert f"{crashed} cases: ZeroDivisionError" in again
        assert f"({crashed} from an earlier run)" in again
        assert "--retry-errors" in again
    assert project.calls() == []
    assert "crashed last time" in project("run", "--retry-errors")
    assert len(project.calls()) == crashed
    project("run", "--force")
    assert len(project.calls()) == 60


FAILURES = {
    "a 429 from the SDK": ("ask(URL + '/429')", True),
    "a 503 deep in the chain": ("wrapped(ask, URL + '/503')", True),
    "a refused key": ("httpx.post(URL + '/401').raise_for_status()", True),
    "a 500 from urllib": ("urllib.request.urlopen(URL + '/500')", True),
    "a refused connection": ("wrapped(httpx.get, CLOSED)", True),
    "a timeout in a group": ("raise ExceptionGroup('all', [KeyError(), TimeoutError()])", True),
    "TransientError": ("raise TransientError('busy')", True),
    "a kill from outside": ("os.kill(os.getpid(), 9)", True),
    "a 400 from the SDK": ("ask(URL + '/400')", False),
    "a bug": ("{}['missing']", False),
    "sys.exit": ("sys.exit(500)", False),
    "an abort": ("os.abort()", False),
    "a value that is no JSON": ("return object()", False),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_only_an_outage_is_tried_again(project, serve, failure):
    statement, is_outage = FAILURES[failure]
    server, closed = serve(lambda seen: Status(int(seen.path.split("/")[1]), {})), serve(None)
    closed.close()
    top = CLIENTS if "URL" in statement or "CLOSED" in statement else ""
    top += f"URL, CLOSED = '{server.url}', '{closed.url}'"
    project.app(f"if given == 3:\n    {statement}\nreturn given", top)
    project.config(concurrency={"system": 1})
    assert project.build(code=5) == 4
    assert project.build(code=5) == is_outage


def test_a_programs_exits(project):
    body = """case $given in
        1) printf 'TypeError: no\\n at f' >&2; exit 3 ;;
        2) kill -9 $$ ;;
        3) echo words ;;
        *) echo 0 ;;
        esac"""
    script(project, body)
    assert project.build(code=5) == 4
    assert 'It said: "TypeError: no". If a service was down' in project("build", code=5)
    assert project.calls() == ["2"]


def test_a_services_refusals(project, serve):
    server = serve(lambda seen: {1: Status(400), 2: Status(500)}.get(seen.body, seen.body))
    project.system(http={"url": server.url, "version": "1", "max_attempts": 1})
    project.build(code=5)
    server.taken()
    project.build(code=5)
    assert [seen.body for seen in server.taken()] == [2]


def test_a_crash_is_rebuilt_when_what_it_read_changes_even_if_that_died_with_it(project):
    project.write("late.py", "import os; os.abort()")
    project.app("if given == 3:\n    import late\nreturn given")
    project.config(concurrency={"system": 1})
    assert (project.build(code=5), project.build(code=5)) == (4, 0)
    project.write("late.py", "")
    assert project.build() == 1


def test_a_process_that_crashes_only_under_load_does_not_pass(project):
    body = """
        RUNNING.append(given); time.sleep(0.2)
        if len(RUNNING) > 1:
            os.abort()
        RUNNING.clear()
        return given
    """
    project.app(body, "RUNNING = []")
    project.policy({"max_failures": 0})
    assert "none crashed alone" in project("run", code=3)
    project("run", code=3)


def test_if_every_case_crashed_the_next_run_tries_them_all(project):
    project.app("raise KeyError('not set up')")
    for _ in range(2):
        assert project.build(code=5) == 4
        assert "The next run tries them all again" in project.said


@pytest.mark.parametrize("kind", ["callable", "command"])
def test_whether_a_secret_is_set_is_an_input_of_a_crash_alone(project, kind):
    project.app("key = os.getenv('SEARCH_API_KEY')\nreturn len(key) if given == 3 else given")
    if kind == "command":
        script(project, '[ "$given" != 3 ] || [ -n "$SEARCH_API_KEY" ] && echo 1')
    assert (project.build(code=5), project.build(code=5)) == (4, 0)
    project.env["SEARCH_API_KEY"] = "now-it-is-set"
    assert project.build() == 1
    assert "a secret was set" in project.said or "$SEARCH_API_KEY changed" in project.said


def test_an_application_that_leaks_file_descriptors(project):
    top = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)); LEAKED = []"
    project.write("a.txt", "a")
    project.write("late.txt", "a")
    project.app("LEAKED.append(open('a.txt' if given < 50 else 'late.txt')); return given", top)
    project.cases(60)
    project.config(concurrency={"system": 1})
    project.policy({"max_failures": 0})
    done = project("run", code=3)
    assert "Too many open files" in done
    statuses = [result["status"] for result in project.results().values()]
    assert statuses[0] == "OK"
    assert set(statuses[40:]) == {"ERROR"}
