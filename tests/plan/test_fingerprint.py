"""`fingerprint` asks a remote store for its state, which then enters every case's key."""

import pytest


@pytest.fixture
def store(project):
    """A file outside the project, by its absolute path, is as unseen as a remote store."""
    path = project.write("../store", "1").resolve()
    project.app(f"return open('{path}').read()")
    project.write("state.py", f"def state():\n    return {{'rows': open('{path}').read()}}")
    return path


@pytest.mark.parametrize("kind", ["command", "callable"])
def test_a_new_state_reruns_and_an_old_one_is_found_again(project, store, kind):
    project.system(fingerprint={kind: ["cat", str(store)] if kind == "command" else "state:state"})
    project.policy({"max_failures": 4})
    assert (project.build(), project.build()) == (4, 0)
    assert "Since this run" not in project("gate", "latest", code=0)
    store.write_text("2")
    assert "4 cases: fingerprint changed" in project("explain", code=0)
    assert project.build() == 4
    assert project.outputs()["c0"] == "2"
    store.write_text("1")
    assert project.build() == 0


def test_a_state_that_changes_during_a_build_decides_nothing_and_is_never_reused(project, store):
    project.app(f"open('{store}', 'w').write('2'); return given")
    project.system(fingerprint={"callable": "state:state"})
    assert project.build(code=5) == 4
    assert "fingerprint changed while it was building" in project.said
    store.write_text("1")
    assert project.build(code=5) == 4


@pytest.mark.parametrize(
    ("fingerprint", "code", "words"),
    [
        ({"command": ["sh", "-c", "echo no route >&2; exit 3"]}, 5, "no route"),
        ({"command": ["true"]}, 5, "it gave nothing"),
        ({"command": ["sleep", "9"], "timeout_s": 0.1}, 5, "timed out"),
        ({"command": ["no-such-program"]}, 2, "there is no program"),
        ({"callable": "os:abort"}, 5, "signal 6"),
        ({"callable": "state:absent"}, 2, "cannot import state:absent"),
        ({}, 2, "command, callable"),
    ],
)
def test_one_that_fails_stops_the_run_before_any_call(project, store, fingerprint, code, words):
    project.system(fingerprint=fingerprint)
    assert project.build(code=code) == 0
    assert words in project.said
