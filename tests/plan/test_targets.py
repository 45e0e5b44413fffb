"""Naming targets, and explaining them."""

import signal
import time

from tests.support.project import SAME

TWO = [SAME, {"type": "regex", "criterion": "digit", "pattern": r"\d"}]


def test_globs_and_where_build_only_what_they_name(project):
    project.config(evaluators=TWO)
    project.policy({"min": 0.1})
    assert project.build("case:c[01]") == 2
    assert "judgment 0 hit/0 miss" in project.said
    assert "Gate: BLOCK (exit 5)" in project("gate", project.runs()[0]["run_id"], code=5)
    assert "only some targets does not count" in project("gate", "latest", code=2)
    assert project.build("judge:digit/*", "--where", "input < 3") == 1
    assert "judgment 0 hit/3 miss" in project.said
    assert project.build("metric:digit", "--force") == 1
    assert "judgment 0 hit/4 miss" in project.said
    assert project.build("rule:r0") == 0
    assert project.build("--force", "-j", "2") == 4
    project("gate", "latest", code=0)


def test_an_id_that_looks_like_a_glob_names_only_itself(project):
    project.cases([{"id": name, "input": 1} for name in ("a*", "ab")])
    assert project.build("case:a*") == 1


def test_a_target_that_names_nothing_is_refused(project):
    assert "Did you mean 'metric:same'?" in project("build", "metric:sme", code=2)
    assert "`output` cannot be read here" in project("build", "--where", "output == 1", code=2)
    assert project.calls() == []


def test_a_dry_run_and_explain_call_nothing_and_agree(project):
    project.build()
    project.cases(7)
    project.config(evaluators=[SAME | {"casefold": True}])
    for command in (["build", "-n"], ["explain"]):
        done = project(*command, code=0)
        assert "3 cases: new" in done
        assert "judge `same`: casefold added (4 cases)" in done
        assert "3 system calls, at most 7 judge calls" in done
    assert project.calls() == []


def test_explaining_one_case_shows_the_parts_that_changed(project):
    project.system(config={"model": "small"})
    project.build()
    project.system(config={"model": "large"})
    project.edit("app.py", "return given", "return 1")
    lines = [" ".join(line.split()) for line in project("explain", "case:c1").out.split("\n")]
    assert '│ config.model │ "large" │ "small" │' in lines
    assert '│ id │ "c1" │ the same │' in lines
    assert any(line.startswith("│ module app.py │ #") for line in lines)


def test_the_graph_in_every_format(project):
    project.cases(
        [{"id": 'a"];<b>', "input": 1, "expected": 1}, {"id": "z", "input": 2, "expected": 2}]
    )
    project.policy({"min": 0.1})
    project.build("judge:same/z")
    targets = project("explain", "--format", "json").json["targets"]
    assert [(t["name"], t["state"], t["needs"]) for t in targets] == [
        ("dataset", "fresh", []),
        ('case:a"];<b>', "stale", ["dataset"]),
        ('judge:same/a"];<b>', "waiting", ['case:a"];<b>']),
        ("case:z", "fresh", ["dataset"]),
        ("judge:same/z", "fresh", ["case:z"]),
        ("metric:same", "stale", ['judge:same/a"];<b>', "judge:same/z"]),
        ("rule:r0", "stale", ["metric:same"]),
        ("gate", "stale", ["rule:r0"]),
    ]
    assert r'n1 [label="case:a\"];<b>\nstale: new"' in project("explain", "--format", "dot")
    mermaid = project("explain", "--format", "mermaid")
    assert 'n1["case:a#34;#93;#59;#60;b#62;<br>stale: new"]:::stale' in mermaid
    assert "n6 --> n7" in mermaid
    assert "└── case:z  fresh" in project("explain")


def test_a_large_suite_is_summarised(project):
    project.cases(1319)
    done = project("explain", code=0)
    assert "case:* (1,319 targets)  stale" in done
    assert len(done.out.split("\n")) < 20


def test_watch_builds_again_after_each_edit_even_a_broken_one(project):
    process = project.start("build", "--watch")

    def until_watching():
        assert any("Watching" in line for line in process.stderr)

    until_watching()
    assert len(project.calls()) == 4
    project.edit("cases.jsonl", '"input": 1', '"input": 9')
    until_watching()
    assert project.calls() == ["9"]
    project.edit("app.py", "return given", "return (")
    until_watching()
    project.edit("app.py", "return (", "return 5")
    project.wait_for_calls(4)
    until_watching()
    time.sleep(0.3)  # An edit that was made in two writes may prompt one more look.
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 0
