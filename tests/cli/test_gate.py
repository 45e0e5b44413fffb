"""From files to an exit code."""

import pytest

from tests.support.project import SAME


def test_half_the_cases_raise(project):
    project.cases(100)
    project.app("return given / (given % 2)")
    project.policy({"min": 0.9})
    done = project("run", code=3)
    assert "50 / 50 observed · 50 missing" in done
    assert done.text.count("50 cases: ZeroDivisionError") == 1
    assert "--failures` shows what went wrong" in done


@pytest.mark.parametrize("block_on", [["FAIL"], ["FAIL", "INSUFFICIENT_EVIDENCE"]])
def test_a_system_that_always_raises_does_not_pass_a_no_match_check(project, block_on):
    project.app("raise OSError")
    project.config(
        evaluators=[{"type": "regex", "criterion": "same", "pattern": "x", "pass_if": "no_match"}]
    )
    project.policy({"max_failures": 9}, block_on=block_on)
    assert (
        "│ same   │       │ [0.0%, 100.0%] │ 0 / 0 observed · 4 missing · 0 excluded │"
        in project("run", code=3)
    )


def test_gate_decides_a_stored_run_again_under_another_policy(project):
    project.policy({"min": 0.9})
    project("run", code=3)
    project.policy({"min": 0.3}, file="loose.yaml")
    [run] = project.runs()
    for name in (run["run_id"], run["run_id"][:20], run["run_id"][-6:].lower()):
        assert "r0: PASS (lower_bound_meets_minimum)" in project(
            "gate", name, "--policy", "loose.yaml", code=0
        )
    document = project("gate", "latest", "--json", code=3).json
    assert (document["run_id"], document["release_action"], document["exit_code"]) == (
        run["run_id"],
        "BLOCK",
        3,
    )
    assert (
        document["decisions"][0].items()
        >= {
            "rule_id": "r0",
            "metric": "same",
            "state": "INSUFFICIENT_EVIDENCE",
            "reasons": ["interval_overlaps_threshold"],
            "estimate": 1,
            "interval": {"lower": pytest.approx(0.025**0.25), "upper": 1},
            "method": "clopper_pearson_missing_bounded@1",
            "cases": {"observed": 4, "missing": 0, "excluded": 0},
        }.items()
    )
    assert "there is no latest~1" in project("gate", "latest~1", code=2)
    assert len(project.calls()) == 4


def test_a_policy_with_nothing_to_decide_is_an_error(project):
    project.policy({"kind": "superiority"})
    assert "nothing to decide" in project("run", code=2)
    assert project.calls() == []
    project.build()
    project.policy({"min": 0.1}, file="compare.yaml")
    assert "nothing to decide" in project("compare", "latest", "latest", code=2)


def test_the_config_is_found_from_below_and_its_absence_is_explained(project, tmp_path):
    project("check", cwd=project.write("deep/er/x", "").parent, code=0)
    assert "oloproof init" in project("run", cwd=tmp_path, code=2)


def test_replicates_are_one_unit_and_flaky_cases_are_named(project):
    project.cases(8)
    project.config(replicates=2, concurrency={"system": 1})
    project.app(
        "SEEN.append(given); return given if given == 3 and SEEN.count(3) == 1 else -1", "SEEN = []"
    )
    project.policy({"max_failures": 0}, {"max_failures": 8})
    done = project("run", code=1)
    assert "1 flaky case, whose replicates disagree: c3" in done
    assert "r1   │ same   │ PASS" in done
    [metric] = project("inspect", "latest", "--json").json["metrics"]
    assert (metric["method"], metric["estimate"]) == ("gaffke@1", 1 / 16)


def test_groups_are_the_units_and_a_rule_can_choose_its_cases(project):
    project.cases(
        [
            {"input": n, "expected": n, "group_id": n % 3, "metadata": {"easy": n < 30}}
            for n in range(60)
        ]
    )
    project.policy({"min": 0.8}, {"max_failures": 0, "where": "metadata.easy"})
    done = project("run", code=3)
    assert "rests on 3 independent groups" in done
    assert "30 observed · 0 missing · 30 excluded" in done


def test_a_rules_where_that_fits_no_data_is_refused_before_any_call(project):
    project.policy({"min": 0.1, "where": "input > 'a'"})
    assert "needs numbers" in project("run", code=2)
    assert project.calls() == []


def test_quantiles_and_a_cached_latency(project):
    metrics = [
        {"id": "tokens", "type": "quantile", "quantile": 0.95, "source": "output_tokens"},
        {"id": "slow", "type": "quantile", "quantile": 0.5, "source": "latency_ms"},
    ]
    project.app("current_case().usage(output_tokens=given)")
    project.config(metrics=metrics, evaluators=[SAME])
    project.policy({"metric": "tokens", "max": 100})
    project.cases(71)
    assert "interval_unbounded" in project("run", code=3)
    assert "about 1 more cases" in project("plan", "latest", code=0)
    assert "can never pass. Even a perfect result needs 72" in project("plan", code=0)
    project.cases(72)
    assert "The latency of 71 cached cases is the original measurement" in project("run", code=0)


def test_a_mean_is_sized_approximately(project):
    project.cases(10)
    project.config(
        evaluators=[
            {"type": "expression", "criterion": "same", "score": "output", "range": [0, 10]}
        ]
    )
    project.policy({"min": 4})
    project("run", code=3)
    [rule] = project("plan", "latest", "--json", code=0).json["rules"]
    assert rule["approximate"]
    assert rule["total"] < rule["total_for_80_power"]
    project.cases([{"input": n % 10} for n in range(rule["total"] // 10 * 10 + 10)])
    project("run", code=0)
    project.cases([{"input": n % 10} for n in range(rule["total"] // 10 * 10 - 10)])
    project("run", code=3)
