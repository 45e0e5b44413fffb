"""A judge that compares the candidate's answer with the baseline's."""

import json

import pytest

from tests.support.branches import AGAINST_MAIN
from tests.support.data import public
from tests.support.labels import label
from tests.support.server import Status, completion, model

BETTER, NO_WORSE = {"kind": "superiority"}, {"kind": "non_inferiority", "margin": 0.3}


def longer(first, second):
    return "A" if len(first) > len(second) else "B"


@pytest.fixture
def judge(project, serve):
    """Its `choose` gets the two outputs, and gives the winner or a whole reply."""

    def respond(seen):
        winner = server.choose(*(seen.tag(f"answer_{side}")["output"] for side in "ab"))
        reply = json.dumps({"rationale": "It is better.", "winner": winner})
        return winner if isinstance(winner, Status) else completion(seen, reply)

    server = serve(respond)
    server.choose = longer
    block = {"type": "pairwise_judge", "criterion": "same", "rubric_text": "Be thorough."}
    project.config(evaluators=[block | model(server)])
    project.cases(20)
    project.app("return f'answer {given}'")
    project.policy(BETTER, file="compare.yaml", require_validated_evaluators=False)
    return server


def preference(project):
    [found] = project("inspect", "cmp", "--json", code=0).json["differences"]
    return found["estimate"], found["cases"]["missing"]


def test_it_asks_in_both_orders_once_and_only_against_a_baseline(project, judge):
    project.git("init", "--quiet", "--initial-branch", "main")
    project.commit()
    assert "judged only with --baseline" in project("run", code=0)
    assert judge.taken() == []
    project.app("return f'answer {given}' + ', in full' * (given > 1)")
    assert "18 better, 0 worse" in project(*AGAINST_MAIN, code=0)
    assert len(judge.taken()) == 36
    assert preference(project) == (0.9, 0)
    project(*AGAINST_MAIN, code=0)
    project("gate", "latest", code=0)
    project("report", "cmp", "--html", "report.html", code=0)
    assert judge.taken() == []
    assert "it preferred the candidate: It is better." in project("inspect", "cmp", code=0)
    assert "has not compared these two runs" in project("compare", "latest", "latest~1", code=2)
    project.app("return f'a {given}'")
    project(*AGAINST_MAIN, code=1)
    project("run", "--baseline", project.runs()[-1]["run_id"], code=1)
    assert len(judge.taken()) == 40


def test_a_judge_that_always_prefers_the_first_answer_is_called_biased(project, judge):
    judge.choose = lambda first, second: "A"
    project("run", code=0)
    project.app("return f'other {given}'")
    done = project("run", "--baseline", "latest", code=3)
    assert "disagreed on 20 of 20 pairs. The judge is biased" in done
    assert preference(project) == (0, 0)


@pytest.mark.parametrize("fault", [Status(400, "no"), "neither of them"])
def test_one_order_that_fails_makes_the_pair_missing_and_the_other_is_kept(project, judge, fault):
    project("run", code=0)
    project.app("return f'answer {given}, in full'")
    judge.choose = lambda a, b: fault if a == "answer 3" else longer(a, b)
    project("run", "--baseline", first := project.runs()[0]["run_id"], code=0)
    assert preference(project) == (1, 1)
    judge.choose, _ = longer, judge.taken()
    project("run", "--baseline", first, code=0)
    assert (len(judge.taken()), preference(project)) == (1, (1, 0))


def test_a_crash_on_either_side_is_missing_and_a_budget_stops_the_judging(project, judge):
    project.app("return f'answer {given + 0 // given}'")
    project.git("init", "--quiet", "--initial-branch", "main")
    project.commit()
    project.app("return f'answer {given + 0 // (given - 1)}, in full'")
    project.config(budget={"model_calls": 50})
    assert "budget.model_calls (50) was reached" in project(*AGAINST_MAIN, code=5)
    project(*AGAINST_MAIN, code=0)
    assert (len(judge.taken()), preference(project)) == (36, (1, 2))


def test_no_rule_on_one_run_and_no_other_criterion_may_rest_on_it(project, judge):
    project.policy({"min": 0})
    assert "is a preference between two runs" in project("check", code=2)
    (project.root / "release.yaml").unlink()
    reader = {"type": "exact_match", "criterion": "other", "requires": ["same"]}
    project.config(evaluators=[*project.settings["evaluators"], reader])
    assert "nothing can depend on it" in project("check", code=2)


@pytest.mark.parametrize(("name", "is_good"), [("natural_gpt4", True), ("neighbor_chatgpt", False)])
def test_llmbar_validates_gpt4_and_not_chatgpt(project, judge, name, is_good):
    rows = json.loads(public(f"llmbar/{name}.json").read_text())
    recorded = {}
    for row in rows:
        [results] = row["results"]
        for swap, order in ((False, "12"), (True, "21")):
            winner = str(results[f"swap = {swap}"]["winner"])
            shown = tuple(row[f"output_{side}"] for side in order)
            recorded[shown] = dict(zip(order, "AB", strict=True)).get(winner, "tie")
    judge.choose = lambda *shown: recorded[shown]
    project.cases([{"id": n} | row | {"label": None} for n, row in enumerate(rows)])
    project.policy(NO_WORSE | {"margin": 0.6}, file="compare.yaml")
    project.system(answers={"path": "cases.jsonl", "output": "output_1"})
    project("run", code=0)
    project.system(answers={"path": "cases.jsonl", "output": "output_2"})
    assert "evaluator_not_validated" in project("run", "--baseline", "latest", code=3)

    def is_first(shown, side):
        return rows[int(shown["scenario_id"])][f"output_{side}"].endswith(shown["output_a"][1:])

    def person(shown):
        return "A" if is_first(shown, rows[int(shown["scenario_id"])]["label"]) else "b"

    said, sheet = label(project, "same", len(rows), person, "better")
    assert ("Validated" in said) == is_good, said
    project("gate", "latest", code=0 if is_good else 3)
    assert 0.3 < sum(is_first(shown, 2) for shown in sheet) / len(sheet) < 0.7
    assert not {"candidate", "baseline", "passed"} & {word for shown in sheet for word in shown}


def test_people_label_pairs_in_the_terminal_and_a_timid_judge_is_held(project, judge):
    project.cases(60)
    project("run", code=0)
    project.app("return f'answer {given}' + (', in full' if given < 6 else '.')")
    judge.choose = lambda first, second: "tie"
    project.policy(NO_WORSE, file="compare.yaml")
    project("run", "--baseline", "latest", code=3)
    said = project("review", "latest", "--criterion", "same", "--sample", "60", typed="tie\nq\n")
    assert "output_a:" in said and "1 labelled" in said

    def person(row):
        return longer(row["output_a"], row["output_b"]) if int(row["input"]) < 4 else "tie"

    label(project, "same", 60, lambda row: "tie", "better")
    assert "People called every labelled pair a tie" in project("gate", "latest", code=3)
    assert "Validated" in label(project, "same", 60, person, "better")[0]
    assert "judge_too_lenient" in project("gate", "latest", code=3)
