"""A prepare step that makes the virtualenv in which the system runs."""

import shutil

import pytest

from tests.support.project import script

NOTHING, ALL = ([], 0), (["ingest"], 4)


@pytest.mark.parametrize("kind", ["callable", "command"])
def test_a_virtualenv_is_the_interpreter_and_its_lock_file_stands_for_it(app, project, kind):
    project.app("import acme; return given + acme.SHIFT")
    app.steps(app.packages())
    if kind == "command":
        body = 'python -c "import acme; print($given + acme.SHIFT)"'
        script(project, body, prepare=[app.packages()], inputs=["bot.sh"])
    project.write("checks.py", "import acme\ndef same(case): return case.output == case.expected")
    python = {"type": "python", "criterion": "same", "callable": "checks:same"}
    project.config(evaluators=[python], python=".venv/bin/python")
    assert app.work() == (["install"], 4)
    marker = project.write(".venv/kept", "")
    project.write("requirements.txt", "acme==2")
    assert app.work() == (["install"], 4)
    assert (project.outputs()["c0"], marker.exists()) == (1, True)
    shutil.rmtree(project.root / ".venv")
    assert app.work() == NOTHING


def test_a_module_that_shadows_a_prepared_package_is_noticed(app, project):
    project.app("import acme; return given + acme.SHIFT")
    app.steps(app.packages())
    app.work()
    project.write("acme.py", "SHIFT = 5")
    assert app.work() == ([], 4)


@pytest.mark.parametrize("reinstalls", [True, False])
def test_the_projects_own_code_is_tracked_when_it_is_installed_as_a_copy(app, project, reinstalls):
    project.write("lib/own.py", "SHIFT = 0")
    origin = "json.dumps({'url': pathlib.Path('lib').absolute().as_uri(), 'dir_info': {}})"
    install = f"""
import json, shutil
if {reinstalls} or not (site / "own.py").exists():
    shutil.copy("lib/own.py", site)
(record := site / "own-1.dist-info").mkdir(exist_ok=True)
(record / "RECORD").write_text("own.py,,")
(record / "direct_url.json").write_text({origin})
"""
    project.write("install.py", (project.root / "install.py").read_text() + install)
    project.app("import own; return given + own.SHIFT")
    app.steps(app.packages())
    assert (app.work(), app.work()) == ((["install"], 4), NOTHING)
    project.write("lib/own.py", "SHIFT = 10")
    if reinstalls:
        assert app.work() == (["install"], 4)
        assert project.outputs()["c0"] == 10
    else:
        app.work(code=5)
        assert "left an old copy of lib/own.py" in app.said


def test_a_requirements_file_brings_in_those_that_it_includes(app, project):
    project.write("requirements.txt", "-r requirements/base.txt")
    project.write("requirements/base.txt", "-c pins.txt\n-r ../requirements.txt")
    project.write("requirements/pins.txt", "acme==1")
    app.steps(app.index("command", inputs=["kb", "requirements.txt"]))
    app.work()
    project.write("requirements/pins.txt", "acme==2")
    assert app.work() == ALL


def test_a_package_that_is_no_longer_listed_is_not_left_in_the_virtualenv(app, project):
    fake_pip = """
import pathlib
[site] = pathlib.Path(".venv").glob("lib/*/site-packages")
if "extra" in pathlib.Path("requirements.txt").read_text().split():
    for name, requires in (("extra", "Requires-Dist: inner (>=1)"), ("inner", ""), ("byhand", "")):
        info = f"{name}-1.dist-info"
        files = {f"{name}/__init__.py": "", f"{info}/METADATA": f"Name: {name}\\n{requires}"}
        files[f"{info}/RECORD"] = "".join(f"{file},,\\n" for file in [*files, f"{info}/RECORD"])
        for file, text in files.items():
            (site / file).parent.mkdir(exist_ok=True)
            (site / file).write_text(text)
"""
    project.write("fake_pip.py", fake_pip)
    project.write("install.py", (project.root / "install.py").read_text() + "\nimport fake_pip")
    project.write("requirements.txt", "extra\nacme==1")
    top = "from importlib.util import find_spec"
    project.app("return [bool(find_spec(n)) for n in ('extra', 'inner', 'byhand')]", top)
    app.steps(app.packages())
    app.work()
    assert project.outputs()["c0"] == [True, True, True]
    project.write("requirements.txt", "# extra: dropped\nacme==1")
    app.work()
    assert "Removed from .venv, as no longer listed: extra, inner." in app.said
    assert project.outputs()["c0"] == [False, False, True]
