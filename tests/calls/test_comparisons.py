"""Pull requests: `no_answer_changed`, --replay-only and --fresh."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.calls.apps import add_log_line, code, questions
from tests.support.server import model
from tests.support.vendors import letters

NO_WORSE = {"kind": "non_inferiority", "margin": 0.02}


@pytest.fixture
def main(app):
    app.write(".gitignore", ".oloproof\n__pycache__\n")
    app.cases(questions(30))
    app.policy(NO_WORSE, file="compare.yaml")
    app.git("init", "--quiet", "--initial-branch=main")
    app.commit()
    return app


def gate(app, *flags, code):
    return app("run", "--baseline", "git:main", *flags, code=code)


def test_a_refactor_passes_and_both_sides_share_each_call(main, vendor):
    vendor.seconds = 0.02
    add_log_line(main)
    assert "PASS  no_answer_changed" in gate(main, code=0)
    assert len(vendor.paid()) == 30
    assert "PASS  no_answer_changed" in gate(main, code=0)
    assert "made the same 1 call" in main("inspect", "cmp", "--case", "c0", "--calls", code=0)


def test_a_baseline_that_uses_the_patched_libraries_imports_them_once(main, vendor):
    code(main, "return ask(given)", top="import urllib.request, concurrent.futures.thread")
    main.commit()
    add_log_line(main)
    assert "Model calls in the baseline" in gate(main, code=0)


@pytest.mark.parametrize(
    "body",
    [
        "return ask(given) + '!' * (given == 'Q7')",
        "current_case().artifact('new', 1)\nreturn ask(given)",
        "return ask(given + '?' * (given == 'Q7'))",
    ],
)
def test_one_changed_output_artifact_or_request_needs_real_evidence(main, vendor, body):
    vendor.say = lambda question: question
    code(main, body)
    assert "no_answer_changed" not in gate(main, code=3)


def test_equal_outputs_from_other_samples_or_from_no_call_are_not_enough(main, vendor):
    vendor.say = lambda question: question
    main("run", code=0)
    main.system(replay="all", version="2")
    gate(main, code=3)
    code(main, "embed(given)\nreturn given")
    main.commit()
    add_log_line(main)
    gate(main, code=3)


def test_inspect_shows_the_first_request_at_which_the_sides_differ(main, vendor):
    code(main, "return agent(given, lambda question: 'ships in 3 days')")
    main.commit()
    main.edit("app.py", "3 days", "9 days")
    gate(main, code=3)
    said = main("inspect", "cmp", "--case", "c0", "--calls", code=0)
    assert "The sides share their first call." in said
    parting = 'messages[2].content changed from "ships in 3 days" to "ships in 9 days"'
    assert f"They first differ at call 2: {parting}" in said
    found = main("inspect", "cmp", "--case", "c0", "--calls", "--json").json
    assert found["parting"] == [{"call": 2, "difference": parting}]


@pytest.mark.parametrize("key", [None, ""])
def test_replay_only_needs_no_key_and_pays_for_nothing(main, vendor, key):
    main("run", code=0)
    vendor.taken()
    main.env = {
        name: value
        for name, value in (main.env | {"OPENAI_API_KEY": key}).items()
        if value is not None
    }
    add_log_line(main)
    assert "no_answer_changed" in gate(main, "--replay-only", code=0)
    code(
        main,
        "try:\n    return ask(given + '?' * (given == 'Q7'))\nexcept:\n    return given",
    )
    said = gate(main, "--replay-only", code=3)
    assert "1 case: a call to 127.0.0.1" in said and "is not stored" in said
    assert "in case:c7" in said and '"Q7" to "Q7?"' in said
    assert vendor.taken() == []


def test_answers_made_with_placeholders_are_made_again_with_the_real_keys(app, vendor):
    code(app, "return [ask(given), os.environ['SEARCH_API_KEY'].startswith('real')]")
    app.env["SEARCH_API_KEY"] = key = "real-0123456789"
    app.build()
    add_log_line(app)
    del app.env["SEARCH_API_KEY"]
    app.build("--replay-only")
    assert app.outputs()["c0"][1] is False
    app.env["SEARCH_API_KEY"] = key
    assert app.build() == 4
    assert app.outputs()["c0"][1] is True


def test_replay_only_calls_no_judge_and_no_unobserved_system(app, vendor):
    app.build()
    vendor.taken()
    rubric = {"type": "rubric_judge", "criterion": "apt", "rubric_text": "Apt?"}
    app.config(evaluators=[rubric | model(vendor)])
    assert "--replay-only pays for nothing" in app("build", "--replay-only", code=5)
    app.system(http={"url": vendor.url}, version="1")
    assert "--replay-only pays for nothing" in app("build", "--replay-only", code=5)
    assert vendor.taken() == []
    assert "Keep one" in app("build", "--replay-only", "--force", code=2)


def test_fresh_catches_a_model_that_got_worse_and_replaces_nothing(main, vendor):
    main("run", code=0)
    answers = main.outputs()
    vendor.paid()
    vendor.say, vendor.model = lambda question: letters(), "m-2027"
    gate(main, code=0)
    said = gate(main, "--fresh", code=1)
    assert len(vendor.paid()) == 30
    assert "The replies name different models: m-2026 in the baseline, and m-2027 now." in said
    for flags in ((), ("--recheck",)):
        main("run", *flags, code=0)
        assert main.outputs() == answers
    assert vendor.paid() == []


def test_the_workflow_replays_for_dependabot_and_its_drift_job_catches_a_worse_model(main, vendor):
    main("init", "--ci", "github", code=0)
    main.commit()
    text = (main.root / ".github/workflows/oloproof.yml").read_text()
    assert [*YAML(typ="safe").load(text)["jobs"]] == ["gate"]
    head, start, rest = text.replace("# schedule", "schedule").partition("  # drift:")
    enabled = head.replace("#   - cron", "  - cron") + (start + rest).replace(
        "  # ", "  ", 1
    ).replace("\n  # ", "\n  ")
    workflow = YAML(typ="safe").load(enabled)
    assert workflow["on"]["schedule"][0]["cron"]
    steps = {step.get("name"): step for job in workflow["jobs"].values() for step in job["steps"]}
    assert "dependabot[bot]" in steps["Build and decide"]["env"]["NO_SECRETS"]

    def run(name, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{main.env['PATH']}"
        summary = str(main.root.parent / "summary.md")
        env = main.env | {"GITHUB_STEP_SUMMARY": summary, "PATH": path} | variables
        return subprocess.run(
            ["bash", "-ec", steps[name]["run"]], cwd=main.root, env=env
        ).returncode

    assert run("Build and decide", BASE="", NO_SECRETS="false") == 0
    vendor.paid()
    add_log_line(main)
    main.commit()
    assert run("Build and decide", BASE="HEAD~1", NO_SECRETS="true", OPENAI_API_KEY="") == 0
    assert vendor.paid() == []
    vendor.say = lambda question: letters()
    assert run("Sample anew and compare") == 1
