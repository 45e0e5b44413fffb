"""A changed key makes every user pay for their results again, so each kind of key is pinned.

keys.json holds the keys. Add to it for a new kind of step, and never change what it has.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

PINNED = json.loads(Path(__file__).with_name("keys.json").read_text())
NOWHERE = "http://127.0.0.1:9/v1"  # Nothing is called. An address is a part of a key.
MODEL = {"provider": "openai_compatible", "base_url": NOWHERE, "model": "m"}
CASES = [
    {"id": "plain", "input": "a", "expected": "a", "metadata": {"persona": "A pilot."}},
    {
        "id": 'é "7"',
        "input": {"b": [1.5, None, 1e22], "a": "\u2028😀\ud800"},
        "expected": {"label": 2, "b": True},
        "metadata": {"tone": "curt", "persona": {"z": 1, "a": 2}},
    },
    {"id": "bare", "input": 3, "metadata": {"persona": "A cook."}},
]
SYSTEMS = {
    "callable": {"callable": "app:answer"},
    "declared": {
        "callable": "app:answer",
        "version": "2",
        "config": {"k": 3, "a": {"y": 1, "x": 2}},
        "inputs": ["kb/*", "!kb/skip.txt"],
        "env": ["TONE"],
    },
    "fingerprint": {"callable": "app:answer", "fingerprint": {"command": ["echo", "7"]}},
    "command": {"command": ["sh", "bot.sh"], "inputs": ["kb"]},
    "http": {
        "version": "1",
        "http": {
            "url": NOWHERE,
            "headers": {"Authorization": "Bearer ${BOT_TOKEN}"},
            "body": {"q": "{{ input }}", "tone": "{{ metadata.persona }}"},
        },
    },
    "chat": {"chat": MODEL | {"prompt_file": "kb/one.txt", "temperature": 0}},
    "conversation": {"callable": "app:answer", "simulated_user": MODEL},
}
EVALUATORS = [
    {"type": "exact_match", "criterion": "same"},
    {"type": "contains", "criterion": "has", "value": "a", "on_execution_error": "fail"},
    {"type": "regex", "criterion": "shape", "pattern": "a+", "where": "id != 'bare'"},
    {"type": "json_schema", "criterion": "valid", "schema": {"type": "object"}},
    {"type": "expression", "criterion": "long", "check": "output != input"},
    {"type": "predictive_absolute_error", "criterion": "off", "target_range": [0, 5]},
    {"type": "python", "criterion": "own", "callable": "app:answer", "inputs": ["kb/one.txt"]},
    {"type": "rubric_judge", "criterion": "good", "rubric_text": "It is good."} | MODEL,
    {"type": "rubric_judge", "criterion": "shown", "rubric_text": "Fine.", "range": [1, 5]}
    | MODEL
    | {"show": ["output", "metadata.tone", "artifacts", "input"]},
]


@pytest.fixture
def suite(project):
    project.cases(CASES)
    project.app("current_case().artifact('seen', {'b': 1, 'a': 2}); return given")
    for name in ("kb/one.txt", "kb/skip.txt", "bot.sh"):
        project.write(name, "Answer {{ input }}")
    project.env |= {"TONE": "kind", "BOT_TOKEN": "not-a-real-token"}
    project.config(replicates=2, evaluators=EVALUATORS)
    return project


def keys(project):
    targets = project("explain", "--json", code=0).json["targets"]
    return {target["name"]: target["key"] for target in targets if target["key"]}


@pytest.mark.parametrize("kind", SYSTEMS)
def test_the_keys_of_cases(suite, kind):
    suite.system(**SYSTEMS[kind])
    if kind == "conversation":
        suite.cases([{"id": "c", "input": {"persona": {"description": "A cook.", "goal": "Eat."}}}])
    assert keys(suite) == PINNED[kind]


def test_the_keys_of_verdicts_and_what_comparisons_and_labels_go_by(suite):
    suite("build", "case:*", code=0)
    with closing(sqlite3.connect(suite.root / ".oloproof/evidence.db")) as database:
        [(body,)] = database.execute("SELECT body FROM runs")
        targets = [target for (target,) in database.execute("SELECT target FROM results")]
    run = json.loads(body)
    assert (
        keys(suite)
        | {
            "suite": run["suite_digest"],
            "metrics": {metric[0]: metric[4] for metric in run["metrics"]},
            "identities": run["identities"],
            "targets": sorted(targets),
        }
        == PINNED["verdicts"]
    )
