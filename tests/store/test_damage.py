"""The cache is disposable. The evidence is never overwritten."""

import pickle
import shutil
import sqlite3

import pytest

from oloproof.store.cache import ActionCache


def tamper(path, sql, *parameters):
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute(sql, parameters)
    connection.close()


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda folder: (folder / "cache.db").write_bytes(b"garbage" * 999),
        lambda folder: (folder / "cache.db").write_bytes((folder / "cache.db").read_bytes()[:9000]),
        lambda folder: tamper(folder / "cache.db", "UPDATE Cache SET value = substr(value, 1, 40)"),
    ],
    ids=["deleted", "garbage", "truncated", "values cut"],
)
def test_a_damaged_cache_costs_no_call(project, damage):
    project.build()
    damage(project.root / ".oloproof/cache")
    assert "4 / 4 observed" in project("run", code=0)
    assert project.calls() == []


def test_the_cache_never_unpickles(tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "unpickled"), "w")

    cache = ActionCache(tmp_path / "cache")
    cache.put([("key", 1)])
    tamper(
        tmp_path / "cache/cache.db", "UPDATE Cache SET mode = 4, value = ?", pickle.dumps(Marker())
    )
    assert cache.get("key") is None
    assert not (tmp_path / "unpickled").exists()


def test_a_cache_that_outlives_its_evidence_serves_nothing(project):
    project.build()
    (project.root / ".oloproof/evidence.db").unlink()
    assert project.build() == 4


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b"garbage" * 999), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "is damaged"),
        (lambda path: tamper(path, "PRAGMA user_version = 99"), "Upgrade oloproof"),
    ],
    ids=["garbage", "truncated", "newer"],
)
def test_unreadable_evidence_is_refused_and_left_alone(project, damage, message):
    project.build()
    damage(path := project.root / ".oloproof/evidence.db")
    before = path.read_bytes()
    for command in ("run", "runs", "clean"):
        assert message in project(command, code=2)
    assert path.read_bytes() == before
    assert project.calls() == []


def test_clean_keeps_what_the_kept_runs_need(project):
    project.build()
    project.edit("app.py", "return given", "return -given")
    project.build()
    assert "Dropped 1 run and 7 results" in project("clean", "--keep", "1", code=0)
    assert project.outputs()["c2"] == -2
    assert project.build() == 0
    project.edit("app.py", "return -given", "return given")
    assert project.build() == 4


def test_the_folder_ignores_itself_and_holds_no_path(project):
    project.git("init", "--quiet")
    project.build()
    assert ".oloproof" not in project.git("status", "--porcelain")
    assert project.files_holding(str(project.root)) == []
