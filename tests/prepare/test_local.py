"""A prepare step runs when a stale target needs it and its outputs do not match its identity."""

import json
import shutil
import signal

import pytest

from tests.support.project import wait_until

either_kind = pytest.mark.parametrize("kind", ["callable", "command"])
NOTHING, ALL = ([], 0), (["ingest"], 4)


@either_kind
def test_it_runs_once_and_again_when_an_input_changes(app, project, kind):
    app.steps(app.index(kind))
    assert app.work() == ALL
    assert "Running prepare:index: new" in app.said
    assert app.work() == NOTHING
    (project.root / "kb/2").unlink()
    assert app.work() == ALL
    assert "4 cases: prepare:index changed" in app.said
    assert project.outputs() == {"c0": 0, "c1": 1, "c2": None, "c3": 3}
    project.edit("ingest.py", '"index")\n', 'f"index/{name}")\n')
    assert app.work() == ALL
    assert "Running prepare:index: ingest.py changed" in app.said


def test_it_does_not_run_while_no_stale_target_needs_it(app, project):
    app.work()
    project.write("kb/1", "7")
    app.work()
    project.write("kb/1", "1")
    assert app.work() == NOTHING
    assert (project.root / "index/1").read_text() == "7"
    project.config(evaluators=[{"type": "contains", "criterion": "same"}])
    assert app.work() == NOTHING
    project.cases(5)
    assert app.work() == (["ingest"], 1)
    assert "index was made from other inputs" in app.said


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda root: shutil.rmtree(root / "index"), "index is absent"),
        (lambda root: (root / "index/4").write_text("9"), "index was changed by something else"),
    ],
)
def test_outputs_that_someone_changed_are_made_again_and_no_case_reruns(app, project, spoil, cause):
    app.work()
    spoil(project.root)
    project.cases(5)
    assert cause in project("explain", code=0)
    assert app.work() == (["ingest"], 1)
    assert project.outputs()["c4"] is None


def test_outputs_that_the_system_rewrites_or_that_differ_each_time_rerun_nothing(app, project):
    project.edit(
        "ingest.py",
        "    for name",
        "    open('index/id', 'w').write(os.urandom(8).hex())\n    for name",
    )
    project.app("open('index/id', 'a').write(open('index/id').read()[:1]); return given")
    assert app.work() == ALL
    project.cases(5)
    assert app.work() == ([], 1)
    shutil.rmtree(project.root / "index")
    project.cases(6)
    assert app.work() == (["ingest"], 1)


def test_an_incremental_step_keeps_its_outputs_and_is_never_taken_at_its_reads(app, project):
    project.edit("ingest.py", "        shutil", "        os.path.exists(f'index/{name}') or shutil")
    app.steps(app.index(incremental=True))
    app.work()
    project.write("kb/4", "4")
    (project.root / "kb/0").unlink()
    assert app.work() == ALL
    assert (project.root / "index/0").exists()
    project.write("kb/1", "7")  # The last run never opened it.
    assert app.work() == ALL


def test_outputs_that_oloproof_did_not_make_are_kept(app, project):
    project.write("index/precious", "by hand")
    app.work()
    [kept] = project.root.glob(".oloproof/replaced/*/precious")
    assert str(kept.parent.relative_to(project.root)) in app.said
    project.write("kb/1", "7")
    app.work()
    assert kept.read_text() == "by hand"
    assert not [*project.root.glob(".oloproof/aside/*")]


@either_kind
def test_a_step_that_fails_is_exit_5_and_the_old_outputs_come_back(app, project, kind):
    app.steps(app.index(kind))
    app.work()
    project.env["STORE_TOKEN"] = "hunter2-is-not-a-real-token"
    failing = "    print('using', os.environ['STORE_TOKEN'])\n    1 / 0\n    for name"
    project.edit("ingest.py", "    for name", failing)
    assert app.work("run", code=5) == (["ingest"], 0)
    for words in ("prepare:index failed", "using", "ZeroDivisionError"):
        assert words in app.said
    assert "hunter2" not in app.said
    project.edit("ingest.py", failing, "    for name")
    project.cases(5)
    assert app.work() == ([], 1)


def test_a_step_that_makes_nothing_or_takes_too_long_is_exit_5(app):
    app.steps(app.index(outputs=["index", "dist"]))
    app.work(code=5)
    assert "prepare:index failed: it did not make dist" in app.said
    app.steps({"name": "slow", "command": ["sleep", "60"], "outputs": ["x"], "timeout_s": 0.2})
    app.work(code=5)
    assert "timed out after 0.2 s" in app.said


@pytest.mark.parametrize("incremental", [False, True])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_step_that_is_killed_half_way_runs_again(app, project, number, incremental):
    pause = "    while os.path.exists(os.environ['CALL_LOG'] + '.pause'): open('index/3', 'w')\n"
    project.edit("ingest.py", "    for name", f"{pause}    for name")
    app.steps(app.index("command", incremental=incremental))
    app.work()
    (paused := project.log.with_suffix(".log.pause")).touch()
    process = project.start("build", "prepare:index", "--force")
    wait_until(lambda: (half := project.root / "index/3").exists() and not half.read_text())
    process.send_signal(number)
    assert project.finish(process).code != 0
    paused.unlink()
    project.calls()
    project.cases([{"id": "again", "input": 3, "expected": 3}])
    steps, _ = app.work()
    assert steps == ([] if number == signal.SIGTERM and not incremental else ["ingest"])
    assert project.outputs() == {"again": 3}


@either_kind
def test_an_input_that_changes_while_it_runs_is_exit_5(app, project, kind):
    project.edit("ingest.py", '"index")\n', '"index")\n    os.system("echo 5 >> kb/1")\n')
    app.steps(app.index(kind))
    assert app.work(code=5) == (["ingest"], 0)
    assert "kb/1 changed while prepare:index was running" in app.said


def test_naming_it_builds_it_alone_and_forcing_it_makes_its_dependants_stale(app):
    assert app.work("build", "prepare:index") == (["ingest"], 0)
    assert app.work("build", "prepare:*") == NOTHING
    assert "prepare:index is up to date." in app.said
    assert app.work() == ([], 4)
    assert app.work("build", "case:*", "--force") == ([], 4)
    assert app.work("build", "prepare:index", "--force") == (["ingest"], 0)
    assert app.work() == ([], 4)
    assert app.work("run", "--force") == ALL
    assert app.work() == NOTHING
    app.work("build", "prepare:indx", code=2)
    assert "Did you mean 'prepare:index'?" in app.said


def test_clean_keeps_the_identity_of_a_kept_run(app):
    app.work("build", "prepare:index", "--force")
    app.work()
    app.work()
    app.work("clean", "--keep", "1")
    assert app.work() == NOTHING


def test_a_step_that_writes_outside_its_outputs_gets_a_note(app, project):
    project.edit("ingest.py", "    for name", "    open('state.json', 'w')\n    for name")
    project.write("tsconfig.tsbuildinfo", "Says that all is compiled.")
    app.work()
    assert "prepare:index wrote state.json, outside its outputs" in app.said
    assert not (project.root / "tsconfig.tsbuildinfo").exists()


def test_a_python_evaluator_depends_on_the_outputs_that_it_reads(app, project):
    project.write(
        "checks.py",
        "import calls\ndef one(case): calls.called('judge'); return open('index/1').read() == '1'",
    )
    project.app("return 0")
    project.cases(1)
    project.config(evaluators=[{"type": "python", "criterion": "same", "callable": "checks:one"}])
    assert app.work() == (["ingest", "judge"], 1)
    shutil.rmtree(project.root / "index")
    assert app.work() == NOTHING
    project.write("kb/1", "7")
    assert app.work() == (["ingest", "judge"], 1)
    assert project.results()["c0"]["judgments"]["same"]["passed"] is False


def test_explain_shows_the_steps_in_each_format_and_says_why_one_is_stale(app, project):
    app.steps(app.packages(), app.index(needs=["packages"]))
    app.work()
    project.write("kb/1", "7")
    text = project("explain", code=0)
    for words in (
        "prepare:index  stale: kb/1 changed",
        "prepare:packages  fresh",
        "4 cases: prepare:index changed",
        "To come: 1 prepare step, 4 system calls, at most 4 judge calls",
    ):
        assert words in text
    document = project("explain", "--json", code=0).json
    assert document["prepare"] == [{"target": "prepare:index", "cause": "kb/1 changed"}]
    needs = {target["name"]: target["needs"] for target in document["targets"]}
    assert needs["prepare:index"] == ["prepare:packages"]
    assert needs["case:c0"] == ["dataset", "prepare:packages", "prepare:index"]
    for form, edge in (("dot", "n1 -> n2"), ("mermaid", "n1 --> n2")):
        drawn = project("explain", "--format", form, code=0)
        assert "prepare:index" in drawn
        assert edge in drawn
    assert "file kb/1" in project("explain", "prepare:index", code=0)
    assert "prepare:index: kb/1 changed" in project("build", "--dry-run", code=0)
    assert "kb/1 changed" in project("gate", "latest", "--policy", policy(project), code=0)
    assert project.calls() == []


def policy(project):
    project.policy({"max_failures": 0})
    return "release.yaml"


def test_watch_runs_it_after_an_edit_and_outlasts_a_failure(app, project):
    process = project.start("build", "--watch")

    def until_watching():
        assert any("Watching" in line for line in process.stderr)

    until_watching()
    project.calls()
    project.edit("ingest.py", "    for name", "    1 / 0\n    for name")
    assert any("prepare:index failed" in line for line in process.stderr)
    until_watching()
    assert project.calls() == ["ingest"]
    project.edit("ingest.py", "    1 / 0\n", "")
    project.write("kb/1", "7")
    wait_until(lambda: project.runs()[0]["status"] == "BUILT" and project.outputs().get("c1") == 7)
    process.send_signal(signal.SIGINT)
    project.finish(process)


def test_variants_share_a_step_or_have_their_own(app, project):
    project.write(
        "other.py",
        "import calls\ndef main(): calls.called('other'); open('more', 'w')",
    )
    own = {
        "prepare": [app.index(), {"name": "more", "callable": "other:main", "outputs": ["more"]}]
    }
    project.config(variants={"a": {}, "b": {"config": {"k": 1}}, "c": own})
    assert app.work("experiment") == (["ingest", "other"], 12)
    assert app.work("experiment") == NOTHING
    assert app.work("run", "--variant", "c") == NOTHING
    project.config(variants={"a": {}, "b": {"prepare": [app.index(version="2")]}})
    app.work("experiment", code=2)
    assert "overlaps 'index', which is made by a different step, in the variant 'a'" in app.said


MISTAKES = {
    "is tracked by git": [{"outputs": ["kb"]}],
    "is outside the repository": [{"outputs": ["../index"]}],
    "holds more than the step makes": [{"outputs": ["."]}],
    "is a glob": [{"outputs": ["index/*.bin"]}],
    "this step makes nothing": [{"outputs": []}],
    "an external step has no outputs": [{"external": True}],
    "'command' and 'callable' are both given": [{"command": ["true"]}],
    "Did you mean 'index'?": [{}, {"name": "b", "outputs": ["b"], "needs": ["indx"]}],
    "need one another: index → index": [{"needs": ["index"]}],
    "overlaps 'index'": [{}, {"name": "b", "outputs": ["index/inner"]}],
    "is already used": [{}, {"name": "INDEX", "outputs": ["b"]}],
    "is read before any step runs": [{"outputs": [".env"]}],
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_exit_2_with_its_line(app, project, words):
    project.commit()
    app.steps(*(app.index(**settings) for settings in MISTAKES[words]))
    assert app.work("run", code=2) == NOTHING
    assert words in app.said
    assert app.said.err.startswith("oloproof.yaml:")


@pytest.mark.parametrize("spelling", ["index/", "./index", "index/**"])
def test_other_spellings_of_an_output_mean_the_same(app, spelling):
    app.work()
    app.steps(app.index(outputs=[spelling]))
    assert app.work() == NOTHING


def test_verbose_logs_what_happens_and_leaves_stdout_alone(app, project):
    project.edit("ingest.py", "    for name", "    print('Indexing.')\n    for name")
    done = project("run", "--json", "-v", code=0)
    assert "oloproof.build.preparing: prepare:index: Indexing." in done.err
    assert all(map(json.loads, done.out.splitlines()))
    assert "oloproof.jobs.lanes: planned 4 rows" in project("-v", "explain", code=0).err
    assert project("explain", code=0).err == ""


def test_a_function_may_exit_with_0_and_finish_writing_as_its_process_ends(app, project):
    late = "lambda: time.sleep(2.5) or open('index/3', 'w').write('9')"
    body = f"ingest.main(); atexit.register({late}); sys.exit(0)"
    project.write("cli.py", f"import atexit, ingest, sys, time\ndef main(): {body}")
    app.steps(app.index(callable="cli:main"))
    assert app.work() == ALL
    assert project.outputs()["c3"] == 9


def test_a_step_that_does_not_import_is_exit_5(app, project):
    project.write("ingest.py", "import nothing_of_this_name")
    app.work(code=5)
    assert "prepare:index failed: cannot import ingest:main" in app.said
