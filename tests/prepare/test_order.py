"""How prepare steps depend on one another, and on code that their `inputs` leave out."""

import sys

import pytest

NOTHING, ALL = ([], 0), (["ingest"], 4)


@pytest.mark.parametrize("link", ["needs", "inputs", "read", "opaque", "none"])
def test_a_step_reruns_with_an_earlier_one_only_if_it_may_use_it(app, project, link):
    source = "kb/0" if link == "none" else "index/1"
    project.write(
        "more.py",
        f"import calls, shutil\ncalls.called('copy')\ndef main(): shutil.copy('{source}', 'copy')",
    )
    second = {"name": "copy", "outputs": ["copy"]} | {
        "needs": {
            "command": [sys.executable, "-c", "import more; more.main()"],
            "inputs": ["more.py"],
            "needs": ["index"],
        },
        "inputs": {
            "command": [sys.executable, "-c", "import more; more.main()"],
            "inputs": ["index/*"],
        },
        "opaque": {"command": [sys.executable, "-c", "import more; more.main()"]},
    }.get(link, {"callable": "more:main"})
    steps = [app.index(version="${INDEX:-1}"), second]
    app.steps(*(steps[::-1] if link in ("needs", "inputs") else steps))
    assert app.work() == (["ingest", "copy"], 4)
    assert app.work() == NOTHING
    project.env["INDEX"] = "2"
    assert app.work() == (["ingest"] if link == "none" else ["ingest", "copy"], 4)


@pytest.mark.parametrize("kind", ["callable", "command"])
def test_a_step_never_sees_the_old_outputs_of_a_later_one(app, project, kind):
    project.write("more.py", "import shutil\ndef main(): shutil.copy('index/1', 'copy')")
    project.write("index/1", "old")
    how = (
        {"callable": "more:main"}
        if kind == "callable"
        else {"command": ["sh", "-c", "cp */1 copy"]}
    )
    (project.root / "kb/1").unlink()
    app.steps({"name": "copy", "outputs": ["copy"]} | how, app.index())
    app.work(code=5)
    assert "It cannot see the outputs of later steps (index)" in app.said
    assert (project.root / "index/1").read_text() == "old"


@pytest.mark.parametrize("pattern", ["made", "made/**", "**/1", "m*/*/*", "."])
def test_inputs_that_cover_an_earlier_steps_outputs_depend_on_it(app, project, pattern):
    first = {"name": "a", "command": ["cp", "-r", "kb", "made/kb"], "outputs": ["made/kb"]}
    second = {"name": "b", "command": ["sh", "-c", "cp -r made/kb index"], "outputs": ["index"]}
    project.write("made/1", "")
    app.steps(first | {"version": "${A:-1}"}, second | {"inputs": [pattern, "app.py"]})
    app.work()
    project.env["A"] = "2"
    app.work()
    assert "Running prepare:b: prepare:a changed" in app.said


@pytest.mark.parametrize("how", [["-m", "tools.make"], ["tools/make.py"]])
@pytest.mark.parametrize("edited", ["tools/make.py", "tools/chunks.py", "settings.json"])
def test_a_python_commands_code_counts_although_inputs_leaves_it_out(app, project, how, edited):
    project.write("tools/make.py", "def main():\n    from tools import chunks\nmain()\n")
    project.write("tools/chunks.py", "import ingest\nopen('settings.json')\ningest.main()\n")
    project.write("settings.json", "{}\n")
    project.env["PYTHONPATH"] = "."
    app.steps(app.index("command", command=[sys.executable, *how]))
    project.commit()
    assert app.work() == ALL
    project.write("unused.py", "")
    assert app.work() == NOTHING
    project.write(edited, (project.root / edited).read_text() + "1")
    assert app.work() == ALL
