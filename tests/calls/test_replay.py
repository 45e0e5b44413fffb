"""What an edit pays for, and which calls keep samples of their own."""

import json
import signal
import threading
import time

import pytest

from tests.calls.apps import add_log_line, code, error, paid_by, questions
from tests.support.project import wait_until
from tests.support.server import model


def test_an_edit_that_sends_the_same_requests_pays_for_nothing(app, vendor):
    assert paid_by(app, vendor) == 4
    assert "Model calls: 0 replayed, 4 paid" in app.said
    answers = app.outputs()
    add_log_line(app)
    assert app.build() == 4
    assert vendor.paid() == []
    assert "Model calls: 4 replayed, 0 paid" in app.said
    assert "judgment 4 hit/0 miss" in app.said
    assert app.outputs() == answers
    app.build()
    assert "Model calls" not in app.said


def test_renumbered_ids_keep_their_samples(app, vendor):
    app.build()
    answers = [*app.outputs().values()]
    app.cases(questions(4, "renamed")[::-1])
    assert paid_by(app, vendor) == 0
    assert [*app.outputs().values()] == answers[::-1]


def test_recheck_runs_the_code_and_replays_its_calls(app, vendor):
    app.build()
    vendor.paid()
    assert app.build("--recheck") == 4
    assert vendor.paid() == []
    assert "4 cases: --recheck" in app.said
    assert app.build() == 0


def test_only_a_changed_request_and_those_after_it_are_paid_for(app, vendor):
    code(app, "return ask(ask(given) + ' Check it.' + 'Twice.' * (given == 'none'))")
    assert paid_by(app, vendor) == 8
    app.edit("app.py", "'none'", "'Q2'")
    assert paid_by(app, vendor) == 1
    assert (
        "The request in case:c2 differs from its last one: messages[0].content changed from"
        in app.said
    )
    assert 'Check it.Twice."' in app.said


def test_a_bug_that_crashed_every_case_is_fixed_for_no_call(app, vendor):
    code(app, "return ask(given).strp()")
    assert paid_by(app, vendor, code=5) == 4
    app.edit("app.py", "strp", "strip")
    assert paid_by(app, vendor) == 0


def test_replicates_equal_cases_and_repeated_requests_have_their_own_samples(app, vendor):
    code(app, "return [current_case().replicate, ask(given), ask(given)]")
    app.cases([{"id": name, "input": "Q1"} for name in "ab"])
    app.config(replicates=2, evaluators=None)
    assert paid_by(app, vendor) == 8

    def answers():
        return [r["output"] for r in app("inspect", "latest", "--all", "--json").json["results"]]

    first = answers()
    assert [each[0] for each in first] == [1, 2, 1, 2]
    assert len({text for each in first for text in each[1:]}) == 8
    add_log_line(app)
    app.config(replicates=3)
    assert paid_by(app, vendor) == 4
    assert [each for each in answers() if each[0] < 3] == first


def test_a_copy_that_is_added_anywhere_gets_a_sample_of_its_own(app, vendor):
    for names in ("a", "ba", "cba", "cad", "ecad", "bdeca"):
        app.cases([{"id": name, "input": "Q1", "expected": "Q1"} for name in names])
        app.build()
        assert len({*app.outputs().values()}) == len(names)
    answers = app.outputs()
    assert len(vendor.paid()) == 5
    assert paid_by(app, vendor, "--recheck") == 0
    assert app.outputs() == answers


def test_a_copy_keeps_its_sample_when_those_before_it_are_deleted(app, vendor):
    for names in ("abc", "bc", "c"):
        app.cases([{"id": name, "input": "Q1", "expected": "Q1"} for name in names])
        before = app.outputs() if app.runs() else None
        app.build("--recheck")
        assert before is None or app.outputs().items() <= before.items()
    assert len(vendor.paid()) == 3


def test_copies_from_two_branches_do_not_share_a_sample_once_they_are_merged(app, vendor):
    code(app, "embed('one for all')\nreturn ask(given)")
    original = (app.root / "app.py").read_text()
    for names in ("ab", "ac"):
        app.cases([{"id": name, "input": "Q1", "expected": "Q1"} for name in names])
        app.build()
    app.cases([{"id": name, "input": "Q1", "expected": "Q1"} for name in "acb"])
    assert "it had the same sample as another case" in app("explain", code=0)
    add_log_line(app)
    assert paid_by(app, vendor) == 1
    answers = app.outputs()
    assert len({*answers.values()}) == 3
    app.write("app.py", original)
    assert paid_by(app, vendor) == 0
    assert app.outputs() == answers
    assert app.build() == 0


def test_equal_requests_made_together_are_replayed_in_their_order(app, vendor):
    code(
        app, "return await asyncio.gather(*(ask_async(given) for _ in range(5)))", kind="async def"
    )
    assert paid_by(app, vendor) == 20
    answers = app.outputs()
    assert paid_by(app, vendor, "--recheck") == 0
    assert app.outputs() == answers


def test_force_and_a_new_version_sample_afresh(app, vendor):
    app.build()
    old = app.outputs()
    assert paid_by(app, vendor, "case:c1", "--force") == 1
    assert paid_by(app, vendor, "--force") == 4
    forced = app.outputs()
    assert not {*forced.values()} & {*old.values()}
    add_log_line(app)
    assert paid_by(app, vendor) == 0
    assert app.outputs() == forced
    app.system(replay="all", version="2")
    assert paid_by(app, vendor) == 4


def test_a_fingerprint_reruns_the_code_and_is_in_no_calls_key(app, vendor):
    app.write("state", "1")
    app.system(replay="all", fingerprint={"command": ["cat", "state"]})
    app.build()
    app.write("state", "2")
    vendor.paid()
    assert app.build() == 4
    assert vendor.paid() == []


@pytest.mark.parametrize("edited", [False, True])
def test_retry_errors_samples_a_crashs_calls_afresh(app, vendor, edited):
    code(app, "return json.loads(ask(given)) if given == 'Q0' else ask(given)")
    app.build(code=5)
    vendor.say = json.dumps
    assert paid_by(app, vendor, "--recheck", code=5) == 0
    assert "--retry-errors samples them afresh" in app.said
    if edited:
        add_log_line(app)
    assert paid_by(app, vendor, "--retry-errors") == 1


def test_finished_calls_of_unfinished_cases_survive_a_kill(app, vendor):
    code(app, "return ask(ask(given) + ' again')")
    held, release = [], threading.Event()

    def hold(seen):
        if "again" in seen.prompt and not release.is_set():
            held.append(seen)
            release.wait(60)
            return error(500)
        return None

    vendor.fault = hold
    process = app.start("build")
    wait_until(lambda: len(held) == 4)
    time.sleep(1)  # Calls are committed ten times a second.
    process.send_signal(signal.SIGKILL)
    process.wait()
    release.set()
    assert len(vendor.paid()) == 4
    app.build()
    assert all("again" in seen.prompt for seen in vendor.paid())
    assert "4 replayed, 4 paid" in app.said


def test_a_retried_attempt_replays_what_the_first_one_paid_for(app, vendor):
    body = """
        text = ask(given)
        if given not in tried:
            tried.add(given)
            raise TransientError("the database is down", retryable=True, retry_after=0)
        return text
    """
    code(app, body, top="tried = set()")
    assert paid_by(app, vendor) == 4


def test_an_embedding_is_shared_by_cases_imports_and_prepare_steps(app, vendor):
    app.write(
        "index.py",
        "from client import *\ndef main():\n"
        "    open('index', 'w').write(str([embed('shared'), ask('Q9')]))",
    )
    code(app, "return [given, embed('shared') == AT_IMPORT]", top="AT_IMPORT = embed('shared')")
    app.system(
        replay="all", prepare=[{"name": "index", "callable": "index:main", "outputs": ["index"]}]
    )
    assert paid_by(app, vendor) == 2
    assert "Model calls: 5 replayed, 2 paid" in app.said
    made = (app.root / "index").read_text()
    app.edit("index.py", "def main", "LOGGED = 1\ndef main")
    assert paid_by(app, vendor) == 0
    assert "Running prepare:index" in app.said
    assert (app.root / "index").read_text() == made
    assert paid_by(app, vendor, "prepare:index", "--force") == 2


def test_a_python_evaluators_calls_replay_and_are_never_the_systems_sample(app, vendor):
    app.write(
        "judge.py",
        "from client import ask\ndef judge(case):\n    return ask(case.input) != case.output",
    )
    judge = {"type": "python", "criterion": "other", "callable": "judge:judge", "replay": "all"}
    app.config(evaluators=[judge])
    assert paid_by(app, vendor) == 8
    app.edit("judge.py", "def judge", "LOGGED = 1\ndef judge")
    assert paid_by(app, vendor) == 0
    assert "judgment 0 hit/4 miss" in app.said
    assert app("inspect", "latest", "--failures", "--json").json["results"] == []


def test_a_simulated_users_calls_replay_so_the_conversation_is_the_same(app, vendor):
    body = """
        user = current_case().simulated_user()
        message = user.opening()
        while message is not None:
            message = user.reply(text := ask(message))
        return text
    """
    code(app, body)
    app.cases([{"id": "a", "input": {"persona": {"description": "A buyer", "goal": "A refund"}}}])
    app.config(evaluators=None)
    app.system(replay="all", simulated_user=model(vendor, max_turns=2))
    vendor.say = lambda question: f"no {time.monotonic()}"
    assert paid_by(app, vendor) == 6
    before = app.results()["a"]
    add_log_line(app)
    assert paid_by(app, vendor) == 0
    assert app.results()["a"]["artifacts"] == before["artifacts"]
    assert app.results()["a"]["input_tokens"] == 20
    assert "Spent" not in app.said


def test_a_chat_systems_calls_replay_too(app, vendor):
    app.system(chat=model(vendor))
    assert paid_by(app, vendor) == 4
    app.cases(questions(5, "renamed"))
    assert paid_by(app, vendor) == 1


def test_variants_that_send_one_request_at_once_pay_once(app, vendor):
    vendor.seconds = 0.2
    app.config(variants={name: {"config": {"unused": name}} for name in "ab"})
    assert "Model calls: 4 replayed, 4 paid" in app("experiment", code=0)
    assert len(vendor.paid()) == 4


def test_clean_drops_only_the_calls_that_no_kept_run_used(app, vendor):
    code(app, "return ask(given + ' ' + 'old ' * 50)", top="embed('at import')")
    app.build()
    app.edit("app.py", "old", "new")
    app.build()
    app.build()
    assert "and 4 model calls" in app("clean", "--keep", "1", code=0)
    assert paid_by(app, vendor, "--recheck") == 0
    assert "new new" in app("inspect", "latest", "--case", "c0", "--calls", code=0)
    app.edit("app.py", "new", "old")
    assert paid_by(app, vendor) == 4
