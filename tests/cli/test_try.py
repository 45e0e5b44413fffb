"""`try`, and what a partial build means for `latest`."""

import json
import signal
import subprocess
import time
import venv
from subprocess import STDOUT

import pytest

from tests.support.project import is_running, wait_until


def tried(project, *arguments, code=None):
    found = project("try", "--json", *arguments, code=code).json["results"]
    return {each["scenario_id"]: each for each in found}


def test_it_shows_what_changed_keeps_its_results_and_records_no_run(project):
    project.policy({"max_failures": 0})
    assert "c1  PASS" in project("try", "c1", code=0)
    project.app("return 7 if given == 1 else given")
    said = project("try", "c[12]", code=1)
    assert "c1  FAIL  broken since the last try" in said
    assert "before:   [-1-]" in said and "answer:   {+7+}" in said and "same: pass → fail" in said
    assert "1 of 2 passed; 0 fixed and 1 broken" in said
    assert project.runs() == []
    project.calls()
    project("run", code=1)
    assert sorted(project.calls()) == ["0", "3"]
    project.app("return given + 0")
    assert "c1  PASS  fixed since the latest run" in project("try", "--failed", code=0)
    assert project.calls() == ["1"]


def test_cases_are_chosen_by_glob_expression_and_a_sample_that_stays_the_same(project):
    project.cases(30)
    sample = [*tried(project)]
    assert len(sample) == 5 and [*tried(project)] == sample
    assert [*tried(project, "c1*", "--where", "input > 17")] == ["c18", "c19"]
    assert len(tried(project, "c2*", "--sample", "3")) == 3
    assert "Did you mean 'c12'?" in project("try", "c12x", code=2)
    assert "chooses no case" in project("try", "--where", "input > 99", code=2)
    assert "needs a finished run" in project("try", "--failed", code=2)


def test_a_crash_an_outage_and_a_missing_verdict_are_no_pass(project):
    project.app("return 1 / given")
    assert "ZeroDivisionError" in project("try", "c0", code=1)
    project.app("return given")
    project.write("checks.py", "def ok(case):\n    raise KeyError('x')\n")
    project.config(evaluators=[{"type": "python", "criterion": "ok", "callable": "checks:ok"}])
    assert "ok: missing" in project("try", "c0", code=1)


def test_a_typed_input_is_not_called_a_pass_without_a_verdict(project):
    said = project("try", "--input", "Hello there", code=0)
    assert "no verdict" in said and "0 of 1 passed" in said
    assert [*tried(project, "--input", "2")] == ["c2"]
    assert "is not JSON" in project("try", "--input", "{'a': 1}", code=2)


@pytest.mark.parametrize(
    ("name", "text", "mapping"),
    [
        ("a.jsonl", '{"input": {"q": "x"}, "expected": 1}', {}),
        ("a.json", '[\r\n {"input": {"q": "x"}, "expected": 1}\r\n]\r\n', {}),
        ("a.yaml", "# Mine\ncases:\n  - input: {q: x}\n    expected: 1\n", {}),
        ("a.csv", "\ufeffMy cases\nInput.q;Expected\nx;1\n", {}),
        ("a.csv", "name,q,answer\nfirst,x,1", {"id": "name", "input": ["q"], "expected": "answer"}),
    ],
)
def test_a_saved_input_joins_the_dataset_and_is_not_paid_for_again(project, name, text, mapping):
    path = project.write(name, text.encode())
    project.config(dataset={"path": name} | mapping)
    given = {"q": 'Né; "a",\nb'}
    [saved] = tried(project, "--input", json.dumps(given), "--save", name, code=0)
    assert path.read_bytes().startswith(text.encode().rstrip(b"]\r\n"))
    assert "already has" in project("try", "--input", json.dumps(given), "--save", name, code=0)
    project.calls()
    assert project.build() == 1
    assert project.outputs()[saved] == given


def test_an_input_that_a_file_cannot_hold_leaves_it_unchanged(project):
    path = project.write("a.csv", "input,expected\nx,1\n")
    project.config(dataset="a.csv")
    assert "Nothing was changed" in project("try", "--input", "[1]", "--save", "a.csv", code=2)
    assert path.read_text() == "input,expected\nx,1\n"


def test_a_partial_build_is_never_the_latest_that_gates_and_baselines_use(project):
    project.policy({"max_failures": 0})
    project.policy({"max_lost": 0}, file="compare.yaml")
    project("run", code=0)
    [whole] = project.runs()
    project.app("return -1")
    project("build", "case:c1", code=0)
    said = project("inspect", "latest", "--failures", code=0)
    assert "Only 1 of 4 were built" in said and "1 went unjudged" in said
    assert project("gate", "latest", "--json").json["run_id"] == whole["run_id"]
    assert f"against baseline {whole['run_id']}" in project("run", "--baseline", "latest", code=1)


class Watch:
    """`try --watch` on an application whose answer says what it read, and in which process."""

    def __init__(self, project, early="WORD = 'a'\n"):
        self.project = project
        project.write("prompt.txt", "one")
        project.write("early.py", early)
        project.app(
            "return f'{early.WORD} {PROMPT} {os.environ.get(\"MOOD\")} {os.getpid()}'",
            top="""
            import early
            PROMPT = open("prompt.txt").read()
            """,
        )
        self.process = project.start("try", "c0", "--watch", stderr=STDOUT)

    def answer(self):
        """The words of the next answer. It returns once the spare worker has been started."""
        lines = []
        while "Watching for changes" not in (line := self.process.stdout.readline()):
            assert line, lines
            lines.append(line)
        [shown] = (line for line in lines if line.startswith("  answer:"))
        return shown.replace("{+", "").replace("+}", "").split()[1:]

    def spare(self):
        command = ["pgrep", "-P", str(self.process.pid), "-f", "child/start.py"]
        [child] = subprocess.run(command, capture_output=True, text=True).stdout.split()
        time.sleep(0.3)  # Without this the test would still pass, but might prove less.
        return child


def test_a_watch_resumes_a_spare_worker_only_if_nothing_that_it_read_has_changed(project):
    watch = Watch(project)
    assert watch.answer()[:3] == ["a", "one", "None"]
    spare = watch.spare()
    project.write("prompt.txt", "two")
    assert watch.answer() == ["a", "two", "None", spare]

    spare = watch.spare()
    project.write("early.py", "WORD = 'b'\n")
    *words, process = watch.answer()
    assert (words, process != spare) == (["b", "two", "None"], True)

    watch.spare()
    project.write(".env", "MOOD=calm\n")
    assert watch.answer()[:3] == ["b", "two", "calm"]

    spare = watch.spare()
    watch.process.send_signal(signal.SIGINT)
    assert watch.process.wait() == 1
    wait_until(lambda: not is_running(spare))
    project.calls()
    assert project.build() == 3


@pytest.fixture
def site(project, tmp_path):
    """The site-packages of an empty virtualenv, in which the project's code runs."""
    venv.create(environment := tmp_path / "environment", symlinks=True)
    project.env["VIRTUAL_ENV"] = str(environment)
    [folder] = environment.glob("lib/*/site-packages")
    return folder


def test_a_watch_asks_the_interpreter_for_its_path_again_after_each_edit(project, site):
    for name in ("first", "second"):
        project.write(f"{name}/words.py", f"WORD = {name!r}\n")
    (site / "extra.pth").write_text(f"{project.root / 'first'}\n")
    watch = Watch(project, early="from words import WORD\n")
    assert watch.answer()[:2] == ["first", "one"]
    watch.spare()
    (site / "extra.pth").write_text(f"{project.root / 'second'}\n")
    project.write("prompt.txt", "two")
    assert watch.answer()[:2] == ["second", "two"]


@pytest.mark.parametrize(
    "size",
    [
        "os.path.getsize('prompt.txt')",
        "next(e for e in os.scandir() if e.name == 'prompt.txt').stat().st_size",
        "len(ThreadPoolExecutor().submit(lambda: open('prompt.txt').read()).result(0.6))",
    ],
)
def test_a_spare_worker_sees_the_edit_however_it_first_looks_at_the_file(project, size):
    imports = "import os\nfrom concurrent.futures import ThreadPoolExecutor\n"
    watch = Watch(project, early=f"{imports}WORD = {size}\n")
    assert watch.answer()[:2] == ["3", "one"]
    time.sleep(1.5)
    project.write("prompt.txt", "three")
    assert watch.answer()[:2] == ["5", "three"]


def test_the_pause_of_a_spare_worker_is_not_taken_for_a_slow_import(project):
    timed = "began = time.monotonic()\nopen('prompt.txt').close()\n"
    watch = Watch(project, early=f"import time\n{timed}WORD = time.monotonic() - began < 1\n")
    watch.answer()
    spare = watch.spare()
    time.sleep(1.5)
    project.write("prompt.txt", "two")
    assert watch.answer() == ["True", "two", "None", spare]


def test_a_spare_worker_reads_an_untracked_file_as_it_is_after_the_edit(project, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "word").write_text("old")
    watch = Watch(project, early=f"WORD = open({str(outside)!r}).read()\n")
    watch.answer()
    watch.spare()
    outside.write_text("new")
    project.write("prompt.txt", "two")
    assert watch.answer()[:2] == ["new", "two"]


def test_a_spare_worker_is_dropped_when_a_package_is_installed_again(project, site):
    (record := site / "words-1.0.dist-info").mkdir()
    (site / "words.py").write_text("WORD = 'old'\n")
    watch = Watch(project, early="from words import WORD\n")
    watch.answer()
    watch.spare()
    record.rmdir()
    record.mkdir()
    (site / "words.py").write_text("WORD = 'newer'\n")
    project.write("prompt.txt", "two")
    assert watch.answer()[:2] == ["newer", "two"]


def test_a_spare_worker_stops_before_it_writes_anything(project):
    project.write("prompt.txt", "one")
    project.app("return PROMPT", top='called("import")\nPROMPT = open("prompt.txt").read()')
    process = project.start("try", "c0", "--watch", stderr=STDOUT)
    next(line for line in process.stdout if "Watching" in line)
    time.sleep(0.5)
    assert project.calls() == ["import", "0"]
