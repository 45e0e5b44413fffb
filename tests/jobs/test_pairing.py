"""Which cases pair, and which of those are lost. Every view must agree."""

import json
import re
import tracemalloc
from typing import NamedTuple

import pytest

from oloproof.core.records import Case
from oloproof.policy.alignment import align
from oloproof.policy.losses import could_be_lost, is_surely_lost

AGAINST_LATEST = ("run", "--baseline", "latest")


def numbered(inputs):
    return [{"id": f"c{n}", "input": each, "expected": each} for n, each in enumerate(inputs)]


def page_of(project, name):
    project("report", name, "--html", "r.html", code=0)
    return (project.root / "r.html").read_text()


def test_cases_pair_after_their_ids_are_filled_down_again(project):
    project.cases(numbered(range(100)))
    project.build()
    project.cases(numbered([0, 500, *range(1, 100)]))
    project.app("return 0")
    project.policy({"max_lost": 0}, file="compare.yaml")
    done = project(*AGAINST_LATEST, code=1)
    assert "100 paired" in done and "99 cases passed in the baseline and failed now" in done
    assert "Case c2 (c1 in the baseline)" in project("inspect", "cmp", "--failures", code=0)
    pairs = project("inspect", "cmp", "--json", code=0).json["results"]
    assert len(pairs) == 99
    assert all(pair["baseline"][0]["input"] == pair["candidate"][0]["input"] for pair in pairs)
    assert page_of(project, "cmp").count('"regressed":[') == 99


def test_an_experiment_pairs_with_a_stored_run_in_the_same_way(project):
    project.cases(numbered(range(30)))
    project.build()
    baseline = project.runs()[0]["run_id"]
    project.cases(numbered([500, *range(30)]))
    project.app("return None")
    project.config(variants={"a": {}})
    assert "30 of 31 cases pair" in project("experiment", "--baseline", baseline, code=1)
    project.cases(numbered([0, *range(100, 130)]))
    assert "has only 1 of these cases" in project("experiment", "--baseline", baseline, code=2)


@pytest.mark.parametrize("rule", [{"max_lost": 0}, {"kind": "non_inferiority", "margin": 0.1}])
def test_too_few_pairs_block_even_if_only_failures_do(project, rule):
    project.cases(10)
    project.build()
    project.cases(numbered([0, *range(101, 110)]))
    project.policy(rule, file="compare.yaml", block_on=["FAIL"])
    done = project(*AGAINST_LATEST, code=3)
    assert "(too_few_pairs)" in done and "Only 1 of 10 cases could be paired" in done
    assert "too few cases pair" in project("plan", "cmp", code=0)


def test_the_cases_of_a_rules_where_must_pair_too(project):
    project.cases(numbered([*range(10), 100, 101, 102]))
    project.build()
    project.cases(numbered([*range(10), 100, 201, 202]))
    project.policy({"max_lost": 0, "where": "input >= 100"}, file="compare.yaml")
    assert "Only 1 of 3 cases could be paired" in project(*AGAINST_LATEST, code=3)


def test_deleted_cases_count_as_missing(project):
    project.cases(10)
    project.build()
    project.cases(7)
    project.policy({"max_lost": 0, "max_missing_fraction": 0.2}, file="compare.yaml")
    assert "3 of 10 cases are missing, counting 3 of the" in project(*AGAINST_LATEST, code=3)
    project.policy({"max_lost": 0, "max_missing_fraction": 0.3}, file="compare.yaml")
    project(*AGAINST_LATEST, code=0)


def test_cases_that_a_branch_deletes_or_changes_are_counted_against_its_commit(project):
    project.cases(10)
    project.policy({"max_lost": 0}, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    kept = [(1, 1), (2, 2), (3, 3), (4, "other"), (5, 5), (6, 6), (7, 7), (8, 8)]
    project.cases([{"id": f"c{n}", "input": i, "expected": e} for n, (i, e) in enumerate(kept)])
    said = project("run", "--baseline", "git:main", code=0)
    assert "This branch removes 2 cases and changes 1 case of the dataset at git:main" in said
    project.policy({"max_lost": 0, "max_missing_fraction": 0}, file="compare.yaml")
    assert "2 of 10 cases are missing" in project("gate", "latest", code=3)
    assert "so it is compared with itself" in project(*AGAINST_LATEST, code=0)


def test_lost_means_one_thing_with_replicates(project):
    def passing(passes):
        top = "import collections\nseen = collections.Counter()"
        project.app(
            f"seen[given] += 1\nreturn given if seen[given] <= {passes}[given] else None", top
        )

    project.config(replicates=10, concurrency={"system": 1})
    passing([9, 9, 10, 10])
    project.build()
    passing([0, 8, 9, 10])
    project.policy({"max_lost": 0}, file="compare.yaml")
    done = project(*AGAINST_LATEST, code=1)
    assert "0 gained, 2 lost, 1 moved too little" in done and "2 cases were lost" in done
    [difference] = project("inspect", "cmp", "--json").json["differences"]
    assert (difference["lost"], difference["wavered"]) == (["c0", "c2"], ["c1"])
    assert re.findall(r"Case (c.)", project("inspect", "cmp", "--failures").out) == ["c0", "c2"]
    assert page_of(project, "cmp").count('"regressed":[') == 2


@pytest.mark.parametrize(
    ("before", "now", "surely", "possibly"),
    [
        ("1111", "1110", True, True),
        ("1110", "1000", True, True),
        ("1110", "1100", False, False),
        ("1110", "100?", False, True),
        ("111?", "1110", False, True),
        ("110?", "0000", True, True),
        ("10", "0", True, True),
    ],
)
def test_a_loss_with_missing_replicates(before, now, surely, possibly):
    sides = [[{"1": True, "0": False, "?": None}[each] for each in side] for side in (before, now)]
    assert (is_surely_lost(*sides), could_be_lost(*sides)) == (surely, possibly)


class Item(NamedTuple):
    case: Case


def item(name, question, metadata=""):
    return Item(Case(str(name), None, None, {}, None, json.dumps(question), "", metadata))


def test_copies_pair_by_id_then_by_metadata_then_in_order():
    now = [item("a", 1), item("b", 1, "de"), item("c", 1), item("d", 1), item("e", 2)]
    before = [item("x", 1), item("y", 1), item("z", 1, "de"), item("a", 1), item("e", 3)]
    rows = ["".join(each.case.id for each in row) for row in align([now, now, before])]
    assert sorted(rows) == ["aaa", "bbz", "ccx", "ddy", "eee"]


def test_an_inserted_row_does_not_make_pairing_hold_the_runs():
    sides = [(item(n, n) for n in range(first, 20_000)) for first in (0, 1)]
    tracemalloc.start()
    pairs = sum(None not in row for row in align(sides))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pairs == 19_999 and peak < 500_000
