"""Each bundled example gives what its README says."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.data import public
from tests.support.project import stand_in


def test_init_then_run_allows_and_init_overwrites_nothing(empty):
    empty("init", code=0)
    assert "Gate: ALLOW (exit 0)\n" in empty("run", code=0).out
    assert "Cache: execution 20 hit/0 miss; judgment 40 hit/0 miss" in empty("run", code=0)
    mine = empty.write("release.yaml", "mine")
    assert "nothing was written" in empty("init", "--example", "support_bot", code=2)
    assert mine.read_text() == "mine"
    assert not (empty.root / "app.py").exists()
    assert "support_bot" in empty("init", "--example", "list", code=0)


def test_support_bot(empty):
    empty("init", "--example", "support_bot", code=0)
    done = empty("run", code=3)
    assert (
        "│ exact_label │ 72.2% │ [46.5%, 90.4%] │ 13 / 18 observed · 0 missing · 0 excluded │"
        in done
    )
    assert (
        "│ exact-label-floor │ exact_label │ INSUFFICIENT_EVIDENCE │ interval_overlaps_threshold │"
        in done
    )
    assert 'label is "other", expected "refund"' in empty("inspect", "latest", "--failures")
    done = empty("plan", "--run", "latest", code=0)
    assert (
        "exact-label-floor: about 1614 more cases would decide it, "
        "if the observed rate holds (1632 in total)"
    ) in done
    assert "3348 in total for 80% power" in done
    assert "none reported by this run's providers" in done
    assert "needs at least 17 of 18" in empty("plan", code=0)


def test_gsm8k(empty):
    released = public("gsm8k/example_model_solutions.jsonl")
    rows = [json.loads(line) for line in released.read_text().split("\n") if line]
    empty("init", "--example", "gsm8k", code=0)
    shutil.copy(released, empty.root)
    known = {
        "175b_verification": 742,
        "6b_finetuning": 286,
        "175b_finetuning": 458,
        "6b_verification": 515,
    }
    previous = "175b_verification"
    for name, right in known.items():
        empty.edit("oloproof.yaml", f"model: {previous}", f"model: {(previous := name)}")
        done = empty("run", code=0 if right == 742 else 1)
        assert f"{right} / 1319 observed" in done
        assert right != 742 or "[53.5%, 59.0%]" in done
        verdicts = [result["judgments"]["correct"]["passed"] for result in empty.results().values()]
        assert verdicts == [row[name]["is_correct"] for row in rows]
    done = empty("compare", "latest", "latest~1", code=0)
    assert "correct: +4.3 points [+1.4, +7.3] · 1319 paired · 0 missing · 0 excluded" in done
    assert "209 gained, 152 lost" in done


def test_banking77_runs_as_it_is_with_a_slice_for_each_category(project):
    mapping = {"input": "text", "expected": "category", "metadata": "category"}
    project.config(
        dataset={"path": str(public("banking77/test.csv"))} | mapping, slices=["metadata.category"]
    )
    project.write(
        "app.py", "def answer(text): return 'age_limit' if 'old' in text else 'pin_blocked'"
    )
    lines = project("run", code=0).out.split("\n")
    assert sum("n=40" in line for line in lines) == 77
    assert any("/ 3080 observed" in line for line in lines)
    assert len(lines) < 100
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize(
    ("name", "variable", "code"), [("http", "CAPITALS_URL", 0), ("llm-judge", "MODEL_URL", 3)]
)
def test_the_examples_with_a_stand_in(empty, name, variable, code):
    empty("init", "--example", name, code=0)
    with stand_in(empty) as empty.env[variable]:
        done = empty("run", code=code)
    assert "23 / 24 observed" in done
    assert "Spent: " in done
    assert "Saved by the cache: " in empty("run", code=code)


def test_the_gateway_example_validates_a_shadow_and_rolls_back_a_bad_canary(empty):
    empty("init", "--example", "gateway", code=0)
    with stand_in(empty) as empty.env["MODEL_URL"]:
        server = empty.start("serve", "--port", "0")
        link = next(line for line in server.stdout if "Sign in" in line).split()[-1]
        command = [sys.executable, "traffic.py", link]
        said = subprocess.check_output(command, cwd=empty.root, env=empty.env, text=True)
    first, second, third, fourth = re.split(r"(?m)^\d\. ", said)[1:]
    assert "Refused" in first and "max_cost_drop_without_validation" in first
    assert "Completed. It validates its pair." in second
    assert "Started" in third
    assert "Its status is rolled_back" in fourth
    server.terminate()
    assert empty.finish(server).code == 0


def test_a_classifiers_reports_draw_its_matrix_and_a_worse_one_fails_on_f1(project, tab):
    project.cases([{"input": n, "expected": n % 3 == 0} for n in range(90)])
    project.config(evaluators=[{"type": "predictive_f1", "criterion": "same"}])
    project.policy({"min": 0.9})
    project.policy({"kind": "non_inferiority", "margin": 0.1}, file="compare.yaml")
    project.app("return int(given % 3 == 0 or given < 3)")
    project("run", "--markdown", "out.md", code=3)
    assert "| false | 58 | 2 |" in (project.root / "out.md").read_text()
    assert "more cases would decide it" in project("plan", "latest", code=0)
    project.app("return given % 6 == 0")
    assert "same: -0.301 [" in project("run", "--baseline", "latest", code=1)
    project("report", "cmp", "--html", "report.html", code=0)
    tab.goto((project.root / "report.html").as_uri())
    matrix = tab.locator("table", has_text="predicted →")
    assert matrix.locator("td").all_inner_texts() == ["false", "60", "0", "true", "15", "15"]


def test_every_replicate_and_every_case_of_a_group_counts_for_a_classifier(project):
    project.cases([{"input": n, "expected": "bug", "group_id": n // 3} for n in range(30)])
    recall = {"type": "predictive_recall", "criterion": "same", "positive": "bug"}
    project.config(evaluators=[recall], replicates=2)
    project.policy({"observed_min": 1})
    project.app("return 'other' if (given, current_case().replicate) == (1, 2) else 'bug'")
    assert "same is 0.983 here" in project("run", code=1)
    project.app("return {1: 'bug'}[current_case().replicate]")
    assert "30 missing" in project("run", code=3)
