"""`confirm`: extra samples that tell a flaky case from a real loss."""

import pytest

from tests.calls.apps import CLIENT, KEY
from tests.support.branches import AGAINST_MAIN

CONFIRMED = {"max_lost": 0, "confirm": 5}
APP = """
toss = random.Random(f"{salt} {{given}} {{current_case().replicate}}").random()
return -1 if given in {broken} or (given < 15 and toss < 0.5) else given
"""


def edit(project, salt, broken=()):
    """Each of the first 15 cases is a coin toss, which every `salt` tosses anew."""
    project.app(APP.format(salt=salt, broken=[*broken]), "import random")


@pytest.fixture
def flaky(project):
    project.cases(150)
    edit(project, "main")
    project.policy(CONFIRMED, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch", "main")
    project.commit()
    return project


def losses(project):
    found = project("inspect", "cmp", "--json", code=0).json
    return found["losses"]["r0"], found["differences"]


def test_a_harmless_edit_passes_and_running_again_changes_nothing(flaky):
    edit(flaky, "harmless")
    assert "did not confirm the loss of" in flaky(*AGAINST_MAIN, code=0)
    first, differences = losses(flaky)
    assert first["flaky"] == differences[0]["lost"] != []
    assert len(flaky.calls()) == 300 + 2 * 5 * len(first["flaky"])
    flaky("clean", "--keep", "1", code=0)
    flaky("gate", "latest", code=0)
    flaky(*AGAINST_MAIN, code=0)
    assert (flaky.calls(), losses(flaky)) == ([], (first, differences))
    for unconfirmed in ({"max_lost": 0}, CONFIRMED | {"confirm": 6}):
        flaky.policy(unconfirmed, file="compare.yaml")
        flaky("gate", "latest", code=1)
        assert losses(flaky)[1] == differences


def test_a_broken_steady_case_blocks_against_a_branch_and_a_stored_run(flaky):
    flaky("run", code=0)
    edit(flaky, "main", broken=[70])
    assert "Only the candidate was sampled" in flaky("run", "--baseline", "latest", code=1)
    assert flaky.calls().count("70") == 7
    edit(flaky, "other", broken=[70])
    for _ in range(2):
        assert "5 more samples confirmed: c70." in flaky(*AGAINST_MAIN, code=1)
    assert "were not sampled 5 more times" in flaky("compare", "latest", "latest~3", code=1)


@pytest.mark.parametrize("on_error", ["missing", "fail"])
def test_an_outage_of_the_baseline_clears_no_loss(project, on_error):
    down = "if current_case().replicate > 1: raise TransientError('down')\nreturn given"
    project.app(down)
    project.config(
        evaluators=[project.settings["evaluators"][0] | {"on_execution_error": on_error}]
    )
    project.policy(CONFIRMED, file="compare.yaml", block_on=["FAIL"])
    project.git("init", "--quiet", "--initial-branch", "main")
    project.commit()
    project.app("return given or 'wrong'")
    assert "In the extra samples of the baseline" in project(*AGAINST_MAIN, code=3)


def test_a_cached_baseline_prepares_for_its_samples(project):
    project.write(".gitignore", "index\n")
    project.write("source", "1")
    project.app("return given * int(open('index').read())")
    project.system(
        prepare=[{"name": "i", "command": ["cp", "source", "index"], "outputs": ["index"]}]
    )
    project.policy(CONFIRMED, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch", "main")
    project.commit()
    project.build()
    project.write("source", "2")
    done = project(*AGAINST_MAIN, code=1)
    assert "Running prepare:i for the baseline" in done and "confirmed: c1, c2, c3." in done


def test_a_score_is_lost_past_its_tolerance(project):
    score = {"type": "expression", "criterion": "same", "score": "output", "range": [0, 10]}
    project.config(evaluators=[score])
    project.app("return 5")
    project("run", code=0)
    first = project.runs()[0]["run_id"]
    project.app("return 5 - given if current_case().replicate == 1 or given == 3 else 5")
    for rule, words in (
        ({"tolerance": 3}, "PASS"),
        ({"tolerance": 1}, "2 cases scored worse by more than 1; the limit is 0."),
        ({"confirm": 4}, "1 case scored worse; the limit is 0. 4 more samples confirmed: c3."),
    ):
        project.policy({"max_lost": 0} | rule, file="compare.yaml")
        assert words in project("run", "--baseline", first, code=0 if words == "PASS" else 1)


def test_a_model_that_got_worse_is_not_taken_for_flakiness(project, vendor):
    project.env |= {"OPENAI_BASE_URL": f"{vendor.url}/v1", "OPENAI_API_KEY": KEY}
    project.write("client.py", CLIENT)
    asks = "http.post(URL + '/chat/completions', json=body('Q1{}')).json()['choices'][0]"
    project.app(f"return {asks.format('')}['message']['content']", "from client import *")
    project.cases([{"id": "a", "input": 0, "expected": "good"}])
    project.system(replay="all")
    project.policy(CONFIRMED, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch", "main")
    project.commit()
    vendor.say = lambda question: "good"
    project.build()
    vendor.say = lambda question: "bad"
    project(*AGAINST_MAIN, "--fresh", code=1)
    project.edit("app.py", "Q1", "Q2")
    assert "the baseline now fails there every time too" in project(*AGAINST_MAIN, code=3)
    vendor.say = lambda question: "good" if question == "Q1" else "bad"
    project(*AGAINST_MAIN, code=3)
    project(*AGAINST_MAIN, "--force", code=1)


def test_an_outage_of_the_baseline_is_no_failure_of_its(project):
    project.config(evaluators=[project.settings["evaluators"][0] | {"on_execution_error": "fail"}])
    project.policy({"max_lost": 0}, file="compare.yaml")
    for error, code in (("TransientError", 3), ("ValueError", 0)):
        project.app(f"if given: raise {error}('no')\nreturn 0")
        project("run")
        project.app("return 0")
        project("run", "--baseline", project.runs()[0]["run_id"], code=code)
