"""A cluster gives a local build's results, and shares its cache."""

import re
import sqlite3
import sys
import threading
import time
from contextlib import closing, suppress

import psutil
import pytest

from tests.support.cluster import WORKERS_KEY
from tests.support.project import is_running, stand_in, wait_until
from tests.support.server import Status, completion, model

READS_A_PROMPT = "return f\"{open('prompts/p.md').read()} {given}\""


def verdicts(project):
    found = project.results().items()
    return {n: (r["output"], {c: j["passed"] for c, j in r["judgments"].items()}) for n, r in found}


def test_the_results_are_a_local_builds_and_an_edit_is_seen(project, cluster, there):
    project.cases([{"id": f"c{n}", "input": n, "expected": f"one {n % 150}"} for n in range(200)])
    project.write("prompts/p.md", "one")
    project.write("checks.py", "def odd(case): return case.input % 2 == 1")
    project.app(f"current_case().artifact('at', os.getcwd())\n{READS_A_PROMPT}")
    odd = {"type": "python", "criterion": "odd", "callable": "checks:odd"}
    project.config(evaluators=[*project.settings["evaluators"], odd])
    assert project.build(*there) == 200
    remote = verdicts(project)
    assert all(
        r["artifacts"]["at"].startswith(str(cluster.folder)) for r in project.results().values()
    )
    assert project.build() == 0
    assert "judgment 400 hit/0 miss" in project.said
    assert project.build("--force") == 200
    assert verdicts(project) == remote
    assert (
        project.build("--cluster", "tcp://127.0.0.1:9") == 0
    )  # With nothing stale, none is asked.
    project.write("prompts/p.md", "two")
    assert project.build(*there) == 200
    assert "prompts/p.md changed" in project.said
    assert project.outputs()["c7"] == "two 7"


def test_what_travels_and_that_it_travels_once(project, cluster, there):
    listing = "sorted(os.path.join(d, f)[2:] for d, _, files in os.walk('.') for f in files)"
    project.write("list.py", f"import json, os\nprint(json.dumps({listing}))")
    project.write("big.bin", b"\1" * 9_000_000)
    for name in (".env", ".hidden", "venv/pyvenv.cfg", "venv/x", "index/a", "index/b", "sub/.env"):
        project.write(name, "")
    project.system(command=[sys.executable, "list.py"])
    always = ["app.py", "big.bin", "calls.py", "cases.jsonl", "list.py", "oloproof.yaml"]
    project.build(*there)
    assert project.outputs()["c0"] == sorted([*always, "index/a", "index/b"])

    def big_copies():
        shelved = cluster.folder.glob("*/*/*/oloproof-files/*")
        return {(path, path.stat().st_ino) for path in shelved if path.stat().st_size == 9_000_000}

    before = big_copies()
    project.git("init")
    project.write(".gitignore", "index/\n")
    project.system(command=[sys.executable, "list.py"], inputs=["index/b"])
    project.build(*there)
    assert project.outputs()["c0"] == sorted([*always, ".gitignore", ".hidden", "index/b"])
    assert before and before <= big_copies()


def test_what_differs_on_a_worker_stops_the_build_and_is_named(project, there):
    project.git("init")
    project.write(".gitignore", "secret*\n")
    project.write("secret.md", "x")
    project.write("secretive.py", "")
    project.write("../lib/site-packages/pkg.py", "")
    project.write("../lib/site-packages/pkg-1.2.dist-info/RECORD", "pkg.py,,")
    project.env |= {"REGION": "north", "PYTHONPATH": str(project.root.parent / "lib/site-packages")}
    forgiving = "try:\n    {}\nexcept Exception:\n    pass\nreturn given"
    for body, top, words in (
        (forgiving.format("open('secret.md')"), "", "needed secret.md, which was not sent"),
        ("return given", "open('secret.md')", "needed secret.md, which was not sent"),
        ("return given", "import secretive", "needed secretive.py, which was not sent"),
        ("return len(os.listdir())", "", "needed secret.md, which was not sent"),
        ("return os.getenv('REGION')", "", "$REGION differs on the worker tcp://127.0.0.1:"),
        (forgiving.format("import pkg"), "", "the package pkg is pkg 1.2 here, and absent on"),
    ):
        project.app(body, top)
        project.build(*there, code=5)
        assert words in project.said
        assert project.build() == 4  # Nothing of the worker's was stored.
    project.app("return given")
    project.system(env=["REGION"])
    assert project.build(*there, code=5) == 0
    assert "$REGION differs" in project.said
    project.system(inputs=["secret.md"], env=["!REGION"])
    project.app("return [open('secret.md').read(), os.getenv('REGION')]")
    project.build(*there)
    assert project.outputs()["c0"] == ["x", "south"]


def test_a_mistake_in_the_code_is_found_before_any_call(project, there):
    project.app("return given", top="1 / 0")
    project.build(*there, code=2)
    assert "oloproof.yaml:" in project.said and "ZeroDivisionError" in project.said
    assert project.runs() == []


def test_keys_are_the_workers_own_and_stay_there(project, there, serve):
    server = serve(lambda seen: completion(seen, seen.headers["authorization"]))
    project.env["MODEL_URL"] = server.url
    chat = model(server, api_key_env="API_KEY", base_url="${MODEL_URL}/v1")
    project.system(chat=chat)
    leak = {"type": "regex", "criterion": "no_leak", "pattern": "a-key", "pass_if": "no_match"}
    project.config(evaluators=[leak])
    project.policy({"metric": "no_leak", "max_failures": 0})
    done = project("run", *there, code=3)
    assert {seen.headers["authorization"] for seen in server.seen} == {f"Bearer {WORKERS_KEY}"}
    assert WORKERS_KEY not in done and project.files_holding(WORKERS_KEY) == []
    project.system(chat=chat | {"api_key_env": "OTHER_KEY", "model": "other"})
    project.env["OTHER_KEY"] = "only-the-coordinator-has-it"
    assert "OTHER_KEY is not set" in project("run", *there, code=2)


def test_concurrency_retry_after_and_the_budget_hold_across_workers(project, there, serve):
    refused, lock = [], threading.Lock()

    def respond(seen):
        with lock:
            if len(server.seen) >= 30 and not refused:
                refused.append(time.time())
                return Status(429, "", [("Retry-After", 3)])
        time.sleep(0.03)
        return completion(seen, "yes")

    server = serve(respond)
    project.cases(200)
    project.system(chat=model(server))
    project.build(*there, "-j", "5")
    assert (len(server.seen), 2 <= server.peak <= 5) == (201, True)
    assert [seen for seen in server.taken() if 1 < seen.at - refused[0] < 2.9] == []
    project.config(budget={"model_calls": 7})
    project.build(*there, "--force", code=5)
    assert len(server.taken()) == 7
    server.respond = lambda seen: Status(401)
    project.config(budget=None)
    project.build(*there, "--force", code=5)
    assert len(server.taken()) <= 8


def test_an_experiment_and_a_git_baseline_are_built_there_too(project, there):
    project.app("return given + current_case().config.get('add', 0)")
    project.config(variants={"right": {}, "off": {"config": {"add": 1}}})
    ranking = project("experiment", *there, "--json", code=0).json["variants"]
    assert [(v["variant"], v["scores"]["same"]) for v in ranking] == [("right", 100), ("off", 0)]
    project.git("init", "--initial-branch", "main")
    project.app("return given")
    project.commit()
    project.app("return given if given else 'wrong'")
    project.policy({"max_lost": 0}, file="compare.yaml")
    project.calls()
    project("run", "--baseline", "git:main", *there, code=1)
    assert len(project.calls()) == 8
    project("run", "--baseline", "git:main", code=1)
    assert project.calls() == []


def test_a_local_cluster_listens_on_loopback_alone_and_ends_with_the_command(project):
    project.write(".env", "GREETING=hello")
    gate = project.root.parent / "go"
    project.app(
        f"while not os.path.exists({str(gate)!r}): time.sleep(0.02)\nreturn os.environ['GREETING']"
    )
    process = project.start("build", "--cluster", "local")
    project.wait_for_calls(1)
    family = psutil.Process(process.pid).children(recursive=True)
    listening = set()
    for each in family:
        with suppress(psutil.NoSuchProcess):
            listening |= {c.laddr.ip for c in each.net_connections() if c.status == "LISTEN"}
    gate.touch()
    assert (project.finish(process).code, listening) == (0, {"127.0.0.1"})
    assert set(project.outputs().values()) == {"hello"}
    wait_until(lambda: not any(is_running(each.pid) for each in family))


def test_a_look_for_what_stayed_behind_never_takes_another_way_quietly(project, there):
    project.git("init")
    project.write(".gitignore", "plugins/\n*.db*\n")
    project.write("plugins/a.txt", "x")
    project.write(".env", "REGION=south\nMY_KEY=only-on-the-coordinator")
    project.write(".env.local", "MODE=bad")
    project.system(inputs=["kb.db"])
    with closing(sqlite3.connect(project.root / "kb.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE only_in_the_log (a)")
        for top, words in (
            ("[*pathlib.Path('plugins').glob('*.txt')]", "needed plugins,"),
            ("os.path.isfile('plugins/a.txt')", "needed plugins/a.txt,"),
            ("dotenv.load_dotenv('.env.local')", "needed .env.local,"),
            ("dotenv.dotenv_values('.env')", "needed .env,"),
            ("sqlite3.connect('kb.db')", "needed kb.db-wal,"),
            ("os.getenv('MY_KEY')", "$MY_KEY is set here, and not on"),
        ):
            project.app("return given", f"import dotenv, pathlib, sqlite3\n{top}")
            assert project.build(*there, code=5) == 0
            assert words in project.said


def test_an_ordinary_project_is_not_stopped(project, there):
    project.git("init")
    project.write(".env", "REGION=south")
    project.write("venv/pyvenv.cfg", "")
    project.write("v2/a.txt", "a")
    project.write("v2/b.md", "b")
    (project.root / "data").symlink_to("v2")
    (project.root / "logs").mkdir()
    project.system(inputs=["data/*.txt"])
    project.app(
        """
        open("logs/a.log", "a").close()
        found = [glob.glob("*.yaml"), os.path.exists("data/b.md"), os.path.exists(".git")]
        return [*found, os.environ["REGION"]]
        """,
        top="import dotenv, glob\ndotenv.load_dotenv()",
    )
    assert project.build(*there) == 4
    assert project.outputs()["c0"] == [["oloproof.yaml"], True, True, "south"]
    assert project.build() == 0


@pytest.mark.parametrize(
    ("example", "script", "command"),
    [
        ("simulated-users", "user_server.py", "run"),
        ("experiment", "server.py", "experiment"),
        ("http", "server.py", "run"),
    ],
)
def test_conversations_judges_and_services(empty, cluster, example, script, command):
    def tables(done):
        return re.findall(r"\d+ / \d+ observed|Spent: .*", done.out)

    empty("init", "--example", example, code=0)
    with stand_in(empty, script) as url:
        empty.env |= dict.fromkeys(("MODEL_URL", "USER_MODEL_URL", "CAPITALS_URL"), url)
        remote = empty(command, *cluster.adopt(empty))
        assert re.search(r"execution \d+ hit/0 miss; judgment \d+ hit/0 miss", empty(command).out)
        local = empty(command, "--force")
    assert (remote.code, tables(remote)) == (local.code, tables(local))
    assert tables(remote)


def test_assertions_and_the_evaluators_that_run_code(project, there):
    project.write("checks.py", "def ok(case): return case.output < case.config['limit']")
    items = [{"type": "python", "callable": "checks:ok", "config": {"limit": n}} for n in (9, 0)]
    items.append({"type": "command", "command": ["sh", "-c", "echo true"], "not": True})
    project.cases([{"input": n, "assert": [item]} for n, item in enumerate(items)])
    project.config(evaluators=[{"type": "assertions", "allow_code": True}])
    project.build(*there)
    found = [each["judgments"]["assertions"]["passed"] for each in project.results().values()]
    assert found == [True, False, False]


def test_it_stops_early(project, there):
    project.cases(3000)
    project.app("time.sleep(0.02)\nreturn given")
    project.policy({"min": 0.5})
    assert "It stopped early" in project("run", "--stop-early", *there, code=0)
    assert project.runs()[0]["spent"]["(system)"]["targets"] < 1500
