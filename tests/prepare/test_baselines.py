"""A git baseline runs its own prepare steps, in its copy of the repository."""

import shutil
import socket
import sys

import pytest

from tests.support.project import script, virtualenv

either_cache = pytest.mark.parametrize("cached", [False, True], ids=["cold", "main cached"])
STORE = "os.path.join(os.path.dirname(os.environ['CALL_LOG']), 'store', {})"
NAMESPACE = "os.environ['OLOPROOF_PREPARE_INDEX']"


@either_cache
@pytest.mark.parametrize("kind", ["callable", "command"])
def test_a_deleted_document_fails_and_a_cached_main_runs_nothing(app, project, kind, cached):
    app.steps(app.index(kind))
    app.branch(cached)
    (project.root / "kb/2").unlink()
    assert app.gate(1) == ((["ingest"], 4) if cached else (["ingest"] * 2, 8))
    assert "0 gained, 1 lost" in app.said
    assert "c2" in app.said
    assert sorted(path.name for path in project.root.glob("index/*")) == ["0", "1", "3"]
    assert app.gate(1) == ([], 0)
    project.git("checkout", "--quiet", "--force", "main")
    assert app.work() == ([], 0)
    assert project.outputs()["c2"] == 2


@either_cache
def test_a_harmless_edit_passes_and_equal_sides_share_their_calls(app, project, cached):
    app.branch(cached)
    project.write("notes.txt", "Nothing reads this.")
    assert app.gate(0)[1] == (0 if cached else 4)
    project.write("kb/9", "9")
    assert app.gate(0) == (["ingest"], 4)


@either_cache
def test_each_side_has_the_packages_of_its_own_lock_file(app, project, cached):
    project.app("import acme; return given + acme.SHIFT")
    app.steps(app.packages())
    app.branch(cached)
    # The virtualenv is active, as on a laptop. The baseline's step must not write to it.
    project.env |= {"VIRTUAL_ENV": str(project.root / ".venv")}
    project.env["PATH"] = f"{project.root}/.venv/bin:{project.env['PATH']}"
    project.write("requirements.txt", "acme==2")
    assert app.gate(1) == ((["install"], 4) if cached else (["install"] * 2, 8))
    assert [path.name for path in project.root.glob(".venv/lib/*/*/acme-*")] == ["acme-2.dist-info"]
    project.write("requirements.txt", "acme==0")
    app.gate(0)


@pytest.mark.parametrize("inputs", [["install.py"], ["requirements.txt"]])
def test_a_dependency_file_is_borrowed_unless_a_step_installs_from_it(app, project, inputs):
    step = (
        app.packages(inputs=inputs)
        if inputs == ["install.py"]
        else app.index("command", inputs=inputs)
    )
    project.app("return given")
    app.steps(step)
    app.branch(cached=False)
    project.write("requirements.txt", "acme==2")
    assert app.gate(3)[1] == 4
    assert "requirements.txt differs" in app.said
    assert 'inputs: ["requirements.txt"], outputs: [.venv]' in app.said


def test_a_commit_with_no_prepare_uses_todays(app, project):
    project.system()
    project.commit()
    project.git("switch", "--quiet", "--create", "change")
    app.steps(app.index())
    project.write("kb/1", "7")
    assert app.gate(1) == (["ingest"] * 2, 8)
    assert "0 gained, 1 lost" in app.said


@pytest.mark.parametrize("shared", [[], ["build"]])
def test_an_output_inside_an_ignored_folder_is_never_written_through_a_link(app, project, shared):
    project.write(".gitignore", "build/\n")
    for name in ("ingest.py", "app.py"):
        project.write(
            name,
            (project.root / name)
            .read_text()
            .replace('"index', '"build/index')
            .replace("'index", "'build/index"),
        )
    app.steps(app.index(outputs=["build/index"]), shared=shared)
    project.write("build/other", "")
    app.branch(cached=False)
    project.write("kb/1", "7")
    app.gate(1)
    assert (project.root / "build/index/1").read_text() == "7"


@pytest.mark.parametrize("kind", ["callable", "command"])
def test_a_step_that_reads_an_ignored_file_borrows_it(app, project, kind):
    project.write(".gitignore", "index/\nkb/\n")
    app.steps(app.index(kind))
    app.branch(cached=False)
    project.write("fetch.sh", "# What kb/ is made by.")
    assert app.gate(3)[1] == 4
    assert "kb, which git ignores" in app.said
    app.steps(app.index(kind), shared=["kb"])
    app.gate(0)


def test_a_baselines_step_that_fails_is_named_and_no_case_is_paid(app, project):
    project.edit("ingest.py", "    for name", "    1 / 0\n    for name")
    app.branch(cached=False)
    project.edit("ingest.py", "    1 / 0\n", "")
    assert app.gate(5) == (["ingest"] * 2, 0)
    assert "prepare:index, in the baseline" in app.said


def test_two_sides_that_cannot_run_at_once_take_turns(app, project):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    top = f"import socket\nheld = socket.socket()\nheld.bind(('127.0.0.1', {port}))"
    project.app("return given", top)
    project.system()
    app.branch(cached=False)
    project.app("return given or None", top)
    assert app.gate(1) == ([], 8)


def test_the_sides_are_lanes_of_one_build_and_share_its_pool(app, project):
    project.app("return given")
    project.config(concurrency={"system": 1})
    app.branch(cached=False)
    project.app("return +given")
    project("run", "--baseline", "git:main", code=0)
    assert [call for call in project.calls() if call.isdigit()] == [*"00112233"]


def external(app, kind="callable", step=NAMESPACE, system=NAMESPACE):
    """The store is a folder that only another process looks at, as a database would be."""
    project = app.project
    project.write(
        "ingest.py",
        f"""
        import os, subprocess
        from calls import called
        def main():
            called("ingest")
            subprocess.run(["sh", "-c", "rm -rf $0; mkdir -p $0; cp kb/* $0", {STORE.format(step)}])
        if __name__ == "__main__":
            main()
    """,
    )
    index = app.index(kind, outputs=[], external=True, inputs=["kb/**"])
    project.app(f"return given if str(given) in os.listdir({STORE.format(system)}) else None")
    app.steps(index)
    if kind == "command":
        place = "$OLOPROOF_PREPARE_INDEX" if system == NAMESPACE else system.strip("'")
        body = f'cat "$(dirname "$CALL_LOG")/store/{place}/$given" 2>/dev/null || echo null'
        script(project, body, prepare=[index])
    return index


@either_cache
@pytest.mark.parametrize("kind", ["callable", "command"])
def test_each_side_fills_a_remote_store_under_its_own_namespace(app, project, kind, cached):
    external(app, kind)
    app.branch(cached)
    (project.root / "kb/2").unlink()
    assert app.gate(1) == ((["ingest"], 4) if cached else (["ingest"] * 2, 8))
    assert "0 gained, 1 lost" in app.said
    assert app.gate(1) == ([], 0)


@either_cache
@pytest.mark.parametrize("kind", ["callable", "command"])
def test_a_store_that_both_sides_would_share_is_held(app, project, kind, cached):
    external(app, kind, "'one'", "'one'")
    app.branch(cached)
    (project.root / "kb/2").unlink()
    assert app.gate(3) == (["ingest"], 4)
    assert "never reads $OLOPROOF_PREPARE_INDEX" in app.said
    project.git("checkout", "--quiet", "--force", "main")
    app.work()
    assert project.outputs()["c2"] == 2


@pytest.mark.parametrize("kind", ["callable", "command"])
def test_a_system_that_ignores_the_namespace_is_held(app, project, kind):
    external(app, kind, system="'one'")
    project.write("../store/one/1", "1")
    app.branch(cached=False)
    (project.root / "kb/2").unlink()
    app.gate(3)
    assert "the system never reads $OLOPROOF_PREPARE_INDEX" in app.said


def test_the_same_inputs_give_the_same_namespace_in_another_clone(app, project):
    external(app, "command")
    app.work()
    shutil.rmtree(project.root / ".oloproof")
    app.work()
    assert len([*project.root.glob("../store/*")]) == 1


@pytest.mark.parametrize("fingerprint", [False, True])
def test_a_store_that_was_emptied_is_filled_again(app, project, fingerprint):
    index = external(app)
    listing = f"import os; print(sorted(os.listdir({STORE.format(NAMESPACE)})))"
    if fingerprint:
        app.steps(index, fingerprint={"command": [sys.executable, "-c", listing]})
    assert (app.work(), app.work()) == ((["ingest"], 4), ([], 0))
    project.cases(5)
    assert app.work() == ([] if fingerprint else ["ingest"], 1)
    shutil.rmtree(project.root.parent / "store")
    project.cases([{"id": "again", "input": 3, "expected": 3}])
    assert app.work() == (["ingest"], 1)
    assert project.outputs() == {"again": 3}


def test_variants_whose_external_steps_differ_need_the_namespace(app, project):
    for step, code in ((NAMESPACE, 0), ("'one'", 2)):
        index = external(app, step=step, system=step)
        project.config(variants={"a": {}, "b": {"prepare": [index | {"version": "2"}]}})
        app.work("experiment", code=code)
    assert "would overwrite each other" in app.said


def test_a_baselines_step_that_installs_into_the_working_trees_virtualenv_is_exit_5(app, project):
    virtualenv(project)
    installs = "mkdir $(echo .venv/lib/*/site-packages)/acme-$$.dist-info; cp -r kb index"
    app.steps({"name": "index", "command": ["sh", "-c", installs], "outputs": ["index"]})
    app.branch(cached=False)
    project.write("kb/1", "7")
    assert app.gate(5)[1] == 0
    assert "the baseline's prepare:index changed the packages in" in app.said


@pytest.mark.parametrize("edit", ["late.py", "late.json", "CHUNK_SIZE"])
def test_what_an_external_step_skips_when_it_returns_early_still_counts(app, project, edit):
    external(app)
    skip = f"    if os.path.exists({STORE.format(NAMESPACE)}): return\n    import late\n"
    project.edit("ingest.py", "    subprocess.run", f"{skip}    subprocess.run")
    project.write("late.py", "import os\nopen('late.json')\nos.getenv('CHUNK_SIZE')\n")
    project.write("late.json", "")
    project.commit()
    for _ in range(2):  # The store outlives the cache, so the second run returns early.
        shutil.rmtree(project.root / ".oloproof", ignore_errors=True)
        app.work()
    assert len([*project.root.glob("../store/*")]) == 1
    if edit == "CHUNK_SIZE":
        project.env[edit] = "12"
        shutil.rmtree(project.root / ".oloproof")
    else:
        project.write(edit, (project.root / edit).read_text() + "1")
    assert app.work() == (["ingest"], 4)
    assert len([*project.root.glob("../store/*")]) == 2


def test_a_commit_that_knows_no_namespace_never_fills_its_fixed_store(app, project):
    external(app, step="'live'", system="'live'")
    project.system()
    app.branch(cached=False)
    external(app)
    assert app.gate(3) == (["ingest"], 4)
    assert not (project.root.parent / "store/live").exists()
