"""Asking whether a path exists is a read, and its answer is an input."""

import os

import pytest

from tests.support.project import virtualenv

TOP = "import glob, shutil; from pathlib import Path"
PROBES = {
    "exists": ("os.path.exists('override.txt')", "override.txt"),
    "isfile": ("os.path.isfile('override.txt')", "override.txt"),
    "access": ("os.access('override.txt', os.R_OK)", "override.txt"),
    "lexists": ("os.path.lexists('override.txt')", "override.txt"),
    "from __file__": ("Path(__file__).with_name('override.txt').exists()", "override.txt"),
    "is_dir": ("Path('docs').is_dir()", "docs/a.md"),
    "a glob in a folder yet to be made": ("len([*Path('docs').glob('*.md')])", "docs/a.md"),
    "a glob for one name": ("len([*Path('skills').glob('*/SKILL.md')])", "skills/a/SKILL.md"),
    "the glob module": ("glob.glob('skills/*/SKILL.md')", "skills/a/SKILL.md"),
    "a walk": ("[files for _, _, files in os.walk('docs')]", "docs/a.md"),
}


@pytest.mark.parametrize("probe", PROBES)
def test_a_path_that_appears_reruns(project, probe):
    question, path = PROBES[probe]
    project.write("skills/a/other.md", "")
    project.app(f"return {question}", TOP)
    assert project.build() == 4
    before = project.outputs()
    project.write("unrelated.txt", "")
    assert project.build() == 0
    project.write(path, "")
    assert project.build() == 4
    assert project.outputs() != before


def test_only_the_answer_counts_and_the_change_is_named(project):
    flag = project.write("flag", "a")
    project.app("return os.path.isdir('flag')")
    assert project.build() == 4
    assert "probes: flag" in project("explain")
    project.write("flag", "another size, and another time")
    assert project.build() == 0
    flag.unlink()
    flag.mkdir()
    assert project.build() == 4
    assert "flag is now a folder" in project.said


@pytest.mark.parametrize(
    "size", ["os.stat('flag').st_size", "os.path.getsize('flag')", "Path('flag').stat().st_size"]
)
def test_a_file_that_the_application_only_measures_counts_by_its_content(project, size):
    flag = project.write("flag", "")
    project.app(f"return {size}", TOP)
    assert project.build() == 4
    os.utime(flag, (1, 1))
    assert project.build() == 0
    project.write("flag", "on")
    assert project.build() == 4
    assert project.outputs()["c0"] == 2


def test_an_edit_that_makes_another_file_the_newest_reruns(project):
    os.utime(project.write("prompts/a", "older"), (1, 1))
    os.utime(project.write("prompts/b", "newer"), (2, 2))
    project.app("return max(Path('prompts').iterdir(), key=os.path.getmtime).read_text()", TOP)
    project.build()
    project.write("prompts/a", "edited")
    project.build()
    assert project.outputs()["c0"] == "edited"


def test_an_entry_that_becomes_a_folder(project):
    entry = project.write("docs/a", "")
    project.app("return [each.is_dir() for each in os.scandir('docs')]")
    assert project.build() == 4
    entry.unlink()
    entry.mkdir()
    assert project.build() == 4


def test_a_link_that_is_resolved_first_and_then_retargeted(project):
    project.write("v1.md", "one")
    project.write("v2.md", "two")
    (link := project.root / "current.md").symlink_to("v1.md")
    project.app("return Path('current.md').resolve().read_text()", TOP)
    assert project.build() == 4
    link.unlink()
    link.symlink_to("v2.md")
    assert project.build() == 4
    assert project.outputs()["c0"] == "two"


def test_a_probe_by_a_library(project):
    project.app("return bool(shutil.which('tool', path='bin'))", TOP)
    assert project.build() == 4
    os.chmod(project.write("bin/tool", ""), 0o755)
    assert project.build() == 4


def test_making_sure_of_a_folder_and_rotating_a_log_are_no_inputs(project):
    top = (
        "import logging.handlers; log = logging.handlers.RotatingFileHandler('app.log', 'a', 9, 1)"
    )
    body = """
        os.makedirs('out/deep', exist_ok=True); Path('more').mkdir(exist_ok=True)
        log.handle(logging.makeLogRecord({'msg': 'a long line of text'}))
        return given
    """
    project.app(body, f"{TOP}; {top}")
    assert (project.build(), project.build()) == (4, 0)
    assert project.build("--force") == 4
    (project.root / "more").rmdir()
    assert project.build() == 0


def test_the_wrapped_functions_still_work_as_the_real_ones(project):
    body = """
        os.makedirs(folder := f'/tmp/{os.getpid()}-{given}/a'); shutil.rmtree(folder[:-2])
        return [pickle.loads(pickle.dumps(os.stat)) is os.stat, os.stat(path='.').st_size >= 0]
    """
    project.app(body.replace("/tmp", str(project.root.parent)), f"{TOP}; import pickle")
    project.build()
    assert project.outputs()["c0"] == [True, True]


@pytest.mark.parametrize("make", ["os.mkdir('out')", "os.system('mkdir out')"])
def test_a_path_that_the_code_makes_when_it_is_absent_counts_as_the_build_left_it(project, make):
    top = f"if not os.path.exists('out'):\n    {make}"
    project.app("open(f'out/{given}', 'w').write('seen'); return given", top)
    assert (project.build(), project.build()) == (4, 0)
    project.cases(5)
    assert (project.build(), project.build()) == (1, 0)
    project.write("out/0", "put there by someone else")
    assert project.build() >= 4


def test_where_pathlib_was_imported_before_the_worker_started(project):
    """An editable install's .pth file does that. Some Pythons then keep the unwrapped functions."""
    project.write(virtualenv(project) / "early.pth", "import glob, pathlib")
    project.write("skills/a/other.md", "")
    project.app("return [len([*Path('skills').glob('*/SKILL.md')]), Path('x').exists()]", TOP)
    assert project.build() == 4
    for name in ("skills/a/SKILL.md", "x"):
        project.write(name, "")
        assert project.build() == 4
