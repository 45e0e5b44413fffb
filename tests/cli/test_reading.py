import signal

from tests.support.project import SAME

SMALL = {"type": "expression", "criterion": "small", "check": "output < 3"}


def test_runs_says_what_had_changed_since_the_run_before(project):
    project.build()
    project.app("return given or 1")
    project.build()
    project.cases(5)
    project.build()
    project.config(evaluators=[SAME, SMALL])
    project.build()
    project.build()

    def listed(*options):
        lines = project("runs", *options, code=0).out.splitlines()
        return [line.partition("  app")[2] for line in lines if line.startswith("run_")]

    changes = ["", " · the evaluators changed", " · the cases changed", " · app.py changed", ""]
    assert listed() == changes
    assert listed("--limit", "2") == changes[:2]


def test_a_run_that_stored_nothing_is_still_listed_after_clean(project):
    project.build()
    project.app("time.sleep(60)")
    project.system(version="2")
    process = project.start("run")
    project.wait_for_calls(4)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 5
    project("clean", code=0)
    assert project("runs", code=0).out.count("run_") == 2


def test_inspect_lists_the_failures_of_one_criterion(project):
    project.config(evaluators=[SAME, SMALL])
    project.build()
    project.app("return {0: 1, 2: 7}.get(given, given)")
    project("run", "--baseline", "latest", code=0)

    def listed(record, criterion):
        return project("inspect", record, "--criterion", criterion, "--json", code=0).json[
            "results"
        ]

    assert [case["scenario_id"] for case in listed("latest", "same")] == ["c0", "c2"]
    assert [case["scenario_id"] for case in listed("latest", "small")] == ["c2", "c3"]
    assert [pair["candidate"][0]["scenario_id"] for pair in listed("cmp", "small")] == ["c2"]
    done = project("inspect", "latest", "--criterion", "small", code=0)
    assert "2 of 4 failed" in done and "same:" not in done
    assert "Did you mean 'small'?" in project("inspect", "cmp", "--criterion", "smal", code=2)
    assert "Leave it out" in project("inspect", "latest", "--all", "--criterion", "same", code=2)

    project.config(variants={"only": {}}, scoring={"weights": {"same": 1}})
    project("experiment", code=0)
    assert [case["only"]["scenario_id"] for case in listed("exp", "small")] == ["c2", "c3"]
