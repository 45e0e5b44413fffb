"""A program that was written against a release works with every later one."""

from tests.release.public import PINNED, public_names

EVENTS = {
    "run_started": "suite_digest cases",
    "run_phase_changed": "status",
    "case_executed": "scenario_id status from_cache latency_ms",
    "case_judged": "scenario_id criterion status passed score from_cache",
    "provisional_metrics": "cases_done cases_total metrics",
    "run_finished": "status completeness exit_code",
}


def test_no_name_goes_and_each_new_one_is_pinned():
    pinned, today = set(PINNED.read_text().splitlines()), public_names()
    assert pinned - today == set(), "users' programs rest on these"
    assert today - pinned == set(), "`make generated` pins them"


def test_the_fields_of_events_and_of_a_decision(project):
    project.policy({"max_failures": 0})
    events = {event["type"]: event for event in project("run", "--json", code=0).events}
    assert events.keys() == EVENTS.keys()
    for kind, fields in EVENTS.items():
        assert events[kind].keys() >= {"run_id", "timestamp", "type", *fields.split()}
    [metric] = events["provisional_metrics"]["metrics"]
    assert metric.keys() >= {"metric", "n_observed", "n_missing", "estimate"}
    assert metric.keys() >= {"wilson_lower", "wilson_upper"}
    gate = project("gate", "latest", "--json", code=0).json
    assert gate.keys() >= {"run_id", "release_action", "exit_code", "decisions", "metrics"}
    [decision] = gate["decisions"]
    assert decision.keys() >= {"rule_id", "metric", "state", "reasons", "estimate", "method"}
    assert decision["interval"].keys() >= {"lower", "upper"}
    assert decision["cases"].keys() >= {"observed", "missing", "excluded"}
