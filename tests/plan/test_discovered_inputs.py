"""Every edit that can change an answer reruns its cases, and says which edit it was."""

import subprocess
import sys

import pytest

from tests.support.project import virtualenv

READS = {
    "a helper": ("import helper", "helper.X", "helper.py", "X = 1", "X = 2"),
    "a helper by importlib": (
        "import importlib",
        "importlib.import_module('helper').X",
        "helper.py",
        "X = 1",
        "X = 2",
    ),
    "a docstring": ("import helper", "helper.__doc__", "helper.py", '"""a"""', '"""b"""'),
    "a src layout": ("from pkg import X", "X", "src/pkg/__init__.py", "X = 1", "X = 2"),
    "a prompt read at import": ("P = open('p.md').read()", "P", "p.md", "a", "b"),
    "a prompt behind lru_cache": (
        "import functools, pathlib\np = functools.cache(lambda: pathlib.Path('p.md').read_text())",
        "p()",
        "p.md",
        "a",
        "b",
    ),
}


@pytest.mark.parametrize("read", READS)
def test_an_edit_reruns_and_is_named(project, read):
    top, value, file, before, after = READS[read]
    project.write(file, before)
    project.app(f"return {value}", top)
    assert project.build() == 4
    first = project.outputs()
    project.write(file, after)
    assert project.build() == 4
    assert f"4 cases: {file} changed" in project.said
    assert project.outputs() != first


def test_another_entry_point_reruns_and_going_back_finds_the_old_results(project):
    project.app("return given", "def other(given):\n    called()\n    return 7")
    assert project.build() == 4
    project.system(callable="app:other")
    assert project.build() == 4
    assert 'callable changed ("app:answer" → "app:other")' in project.said
    project.system(callable="app:answer")
    assert project.build() == 0
    project.edit("app.py", "return given", "return 0")
    assert project.build() == 4
    project.edit("app.py", "return 0", "return given")
    assert project.build() == 0
    assert project.outputs()["c3"] == 3


@pytest.mark.parametrize("name", ["MODEL", "MAX_TOKENS"])
def test_a_variable_that_the_code_reads(project, name):
    project.app(f"return os.getenv('{name}')")
    assert project.build() == 4
    project.env["UNREAD"] = "1"
    assert project.build() == 0
    project.write(".env", f"{name}=from-file")
    assert project.build() == 4
    assert f"${name} changed" in project.said
    project.env[name] = "real"
    assert project.build() == 4
    assert project.outputs()["c0"] == "real"


def test_a_pydantic_settings_field(project):
    top = """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings, env_prefix="app_"):
            model: str = "small"
    """
    project.app("return Settings().model", top)
    assert project.build() == 4
    project.env["UNREAD"] = "1"
    assert project.build() == 0
    project.env["APP_MODEL"] = "large"
    assert project.build() == 4
    assert project.outputs()["c0"] == "large"


def test_a_new_file_in_a_listed_folder(project):
    project.write("docs/a.md", "a")
    project.app("return sorted(os.listdir('docs'))")
    assert project.build() == 4
    project.write("docs/b.md", "b")
    assert project.build() == 4
    assert "the listing of docs/ changed" in project.said


def test_a_file_that_could_not_be_opened_and_now_can(project):
    project.app("try:\n    return open('extra.md').read()\nexcept OSError:\n    return None")
    assert project.build() == 4
    project.write("extra.md", "x")
    assert project.build() == 4
    assert "extra.md added" in project.said


@pytest.mark.parametrize("module", ["colorsys", "optional_extra"])
def test_a_new_module_that_an_import_would_now_find(project, module):
    project.app("return X", f"try:\n    from {module} import X\nexcept ImportError:\n    X = 0")
    assert project.build() == 4
    project.write(f"{module}.py", "X = 5")
    assert project.build() == 4
    assert project.outputs()["c0"] == 5


def test_a_database(project):
    def store(value):
        code = (
            f"import sqlite3; c = sqlite3.connect('k.db'); c.execute('PRAGMA user_version={value}')"
        )
        subprocess.run([sys.executable, "-c", code], cwd=project.root, check=True)

    store(1)
    project.app(
        "return sqlite3.connect('k.db').execute('PRAGMA user_version').fetchone()[0]",
        "import sqlite3",
    )
    assert (project.build(), project.build()) == (4, 0)
    store(2)
    assert project.build() == 4


def test_a_prompt_above_a_config_in_a_subfolder(project):
    project.git("init", "--quiet", "..")
    project.write("../prompts/a.md", "a")
    project.app(
        "return (pathlib.Path(__file__).parents[1] / 'prompts/a.md').read_text()", "import pathlib"
    )
    assert project.build() == 4
    project.write("../prompts/a.md", "b")
    done = project("build", "--config", "project/oloproof.yaml", cwd=project.root.parent, code=0)
    assert "../prompts/a.md changed" in done
    assert len(project.calls()) == 4


def test_the_applications_own_virtualenv_and_what_its_libraries_read(project):
    site = virtualenv(project)
    project.write(
        site / "client.py", "import os\nURL = os.environ.get('OPENAI_BASE_URL'); dict(os.environ)"
    )
    project.write(site / "client-1.0.dist-info/RECORD", "client.py,,\n")
    project.app("return [client.URL, sys.prefix.endswith('project/.venv')]", "import client")
    assert project.build() == 4
    assert project.outputs()["c0"] == [None, True]
    assert "client 1.0" in project("explain")
    project.env["ONLY_ITERATED"] = "1"
    assert project.build() == 0
    project.env["OPENAI_BASE_URL"] = "elsewhere"
    assert project.build() == 4
    (site / "client-1.0.dist-info").rename(site / "client-2.0.dist-info")
    assert project.build() == 4
    assert "client 1.0 → client 2.0" in project.said


@pytest.mark.parametrize("key", ["inputs", "code_paths"])
def test_declared_inputs_add_to_discovery(project, key):
    project.write("data/a.txt", "a")
    project.system(**{key: ["data/*.txt"]}, env=["FLAG_*"], version="1")
    assert project.build() == 4
    project.edit("app.py", "return given", "return [given]")
    assert project.build() == 4
    project.write("data/b.txt", "b")
    assert project.build() == 4
    assert "data/b.txt added" in project.said
    project.env["FLAG_A"] = "1"
    assert project.build() == 4
    project.system(**{key: ["data/*.txt"]}, env=["FLAG_*"], version="2")
    assert project.build() == 4


def test_a_file_first_read_late_reruns_only_what_finished_after_it(project):
    project.config(concurrency={"system": 1})
    project.write("late.md", "a")
    project.app("return open('late.md').read() if given == 2 else given")
    assert project.build() == 4
    project.write("late.md", "b")
    project("build", code=0)
    assert project.calls() == ["2", "3"]


def test_a_file_both_read_and_written_warns_until_it_is_left_out(project):
    project.write("count.txt", "")
    project.app("open('count.txt').read(); open('count.txt', 'a').write('x'); return given")
    assert project.build() == 4
    assert 'inputs: ["!count.txt"]' in project.said
    project.system(inputs=["!count.txt"])
    project.build()
    assert project.build() == 0
    assert "count.txt" not in project.said


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ("os.system('true')", "started a subprocess"),
        ("import faiss", "imported faiss"),
        (
            "import multiprocessing as m; m.get_context('spawn').Process().start()",
            "started a subprocess",
        ),
    ],
)
def test_what_cannot_be_seen_is_noted_until_inputs_are_declared(project, body, warning):
    project.write("faiss.py", "")
    project.app(f"{body}; return given")
    assert warning in project("run", code=0)
    assert warning in project("explain", code=0)
    project.system(version="1")
    assert warning in project("run", code=0)
    project.system(inputs=["app.py"])
    assert warning not in project("run", code=0)


def test_a_name_that_the_machine_also_uses_counts_where_the_application_reads_it(project):
    project.app(
        "dict(os.environ); gettext.gettext('x'); os.getenv('SORT_KEY'); return os.getenv('TEMP')",
        "import gettext",
    )
    project.env["_"] = "/bin/first"
    assert project.build() == 4
    project.env |= {"_": "/bin/second", "LANGUAGE": "fr"}
    assert project.build() == 0
    project.env["TEMP"] = "0.7"
    assert project.build() == 4
    assert "secrets left out: $SORT_KEY" in project("explain")


def test_a_file_is_no_dotenv_for_its_name_alone_nor_rewritten_for_a_namesake(project):
    project.write(".env.yaml", "a: 1")
    scratch = "with tempfile.TemporaryDirectory() as d:\n    open(d + '/.env.yaml', 'w').close()"
    project.app(f"{scratch}\nreturn open('.env.yaml').read()", "import tempfile")
    assert project.build() == 4
    assert "both reads and writes" not in project.said
    project.write(".env.yaml", "a: 2")
    assert project.build() == 4
