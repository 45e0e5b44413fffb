import json
import time

import pytest

from tests.support.server import completion, model, unused_port

PERSONA = {"description": "A secret shopper", "goal": "Hear the word bye", "facts": {"order": 7}}
LOOP = """
    user = current_case().simulated_user()
    message = {0}user.{1}opening()
    while message is not None:
        message = {0}user.{1}reply({2})
    return given
"""
EVALUATORS = [{"type": "conversation_completed"}, {"type": "goal_reached"}]


def loop(answer="'echo ' + message"):
    return LOOP.format("", "", answer)


@pytest.fixture
def play(project, serve):
    """The user says `lines` in turn, and its goal is met by an answer that ends in bye."""

    def start(*lines, goal=None, pause=0, cases=1, max_turns=3, **system):
        def respond(seen):
            time.sleep(pause)
            if "<goal>" in seen.prompt:
                met = "bye" in seen.tag("conversation")[-1]["assistant"]
                return completion(seen, goal or ("Yes." if met else "no"))
            return completion(seen, lines[min(len(seen.body["messages"]) // 2, len(lines)) - 1])

        server = serve(respond)
        project.cases(
            [{"id": f"c{n}", "input": {"persona": PERSONA, "n": n}} for n in range(cases)]
        )
        project.system(simulated_user=model(server, max_turns=max_turns), **system)
        project.config(evaluators=EVALUATORS)
        project.app(loop())
        return server

    return start


def conversation(project):
    result = project.results()["c0"]
    recorded = result["artifacts"]["conversation/v1"]
    turns = [(turn["asked"], turn["answer"]) for turn in recorded["turns"]]
    return turns, recorded["ending"], [j["passed"] for j in result["judgments"].values()]


def test_the_prompts_layout_and_that_the_system_never_sees_the_persona(project, play):
    server = play("hi", "bye")
    project.build()
    assert project.outputs() == {"c0": {"n": 0}}
    assert conversation(project) == (
        [("hi", "echo hi"), ("bye", "echo bye")],
        "goal_reached",
        [True, True],
    )
    opening, check, second, _ = server.seen
    assert opening.tag("persona") == PERSONA
    assert [m["role"] for m in second.body["messages"]] == ["system", "user", "assistant", "user"]
    assert [m["content"] for m in second.body["messages"][2:]] == ["hi", "echo hi"]
    assert len(check.body["messages"]) == 1
    assert check.tag("goal") == PERSONA["goal"]
    assert check.tag("conversation") == [{"user": "hi", "assistant": "echo hi"}]


ONE_ANSWER = "user = current_case().simulated_user(); user.reply(user.opening())"


@pytest.mark.parametrize(
    ("lines", "body", "turns", "ending", "completed"),
    [
        (["<think>secret</think>a"], loop(), [("a", "echo a")] * 3, "turn_limit", True),
        (["a", "[LEAVE]"], loop(), [("a", "echo a")], "user_left", True),
        (["a", "b [LEAVE]"], loop(), [("a", "echo a"), ("b", "echo b")], "user_left", True),
        (["a"], loop("' '"), [("a", None)], "unanswered", False),
        (["a"], "current_case().simulated_user().opening()", [("a", None)], "unanswered", False),
        (["a", "b"], ONE_ANSWER, [("a", "a"), ("b", None)], "system_ended", False),
        (["a"], "return 1", [], "system_ended", False),
    ],
    ids=range(7),
)
def test_each_ending(project, play, lines, body, turns, ending, completed):
    play(*lines)
    project.app(body)
    project.build()
    assert conversation(project) == (turns, ending, [completed, False])


@pytest.mark.parametrize("style", [("await ", "a"), ("", "")], ids=["awaited", "blocking"])
def test_async_systems_hold_several_conversations(project, play, style):
    play("hi", "bye", cases=12)
    project.app(LOOP.format(*style, "message"), kind="async def")
    assert project("run", code=0).text.count("12 / 12 observed") == 2


def test_the_users_time_and_cost_are_not_the_systems_but_count_toward_the_budget(project, play):
    play("hi", "bye", pause=0.4, cases=2, timeout_s=1)
    project.config(concurrency={"system": 1}, budget={"tokens": 60})
    assert "40 tokens in, 20 out" in project("build", code=5)
    result = project.results()["c0"]
    assert (result["status"], result["input_tokens"]) == ("OK", None)
    assert result["latency_ms"] < 400
    assert len(project.calls()) == 1


def test_new_wording_reruns_the_evaluators_though_the_output_is_the_same(project, play):
    play("hi", "bye")
    project.config(evaluators=[{"type": "every_turn", "not_regex": "promise"}])
    assert "1 / 1 observed" in project("run", code=0)
    project.app(loop("'I promise ' + message"))
    assert "0 / 1 observed" in project("run", code=0)


@pytest.mark.parametrize(
    ("body", "goal", "cause"),
    [
        (loop("1 / (message == 'a')"), None, "on turn 2, ZeroDivisionError"),
        (
            f"try:\n    {ONE_ANSWER}\nexcept Exception:\n    pass",
            "perhaps",
            'the simulated user\'s goal check answered "perhaps"',
        ),
        (loop(), "yes or no", "the simulated user's goal check answered"),
        (
            "current_case().artifact(CONVERSATION, {})",
            None,
            "conversation/v1 is written by oloproof",
        ),
    ],
    ids=range(4),
)
def test_a_broken_conversation_is_missing_and_never_graded(project, play, body, goal, cause):
    play("a", "b", goal=goal)
    project.app(body)
    done = project("run", code=5)
    assert cause in done
    assert done.text.count("0 / 0 observed · 1 missing") == 2


def test_a_user_that_cannot_be_reached_and_a_case_with_no_persona(project, play):
    play("a", cases=40)
    address = f"127.0.0.1:{unused_port()}"
    project.system(
        simulated_user={
            "provider": "openai_compatible",
            "model": "m",
            "base_url": f"http://{address}",
        }
    )
    assert f"40 cases: provider connection failed ({address})" in project("run", code=5)
    project.calls()
    project.cases([{"input": {"persona": PERSONA}}, {"input": "plain"}])
    assert "a case for a simulated user needs a 'persona' object in its input" in project(
        "run", code=2
    )
    assert project.calls() == []


def test_oloproof_drives_a_service_a_program_and_a_model(project, play, serve):
    history = [
        {"role": r, "content": c} for r, c in (("user", "hi"), ("assistant", "hi"), ("user", "bye"))
    ]
    service = serve(lambda seen: seen.body["message"])
    play("hi", "bye", http={"url": service.url, "version": "1"})
    project.build()
    first, second = (seen.body for seen in service.seen)
    assert second == {
        "message": "bye",
        "messages": history,
        "conversation_id": first["conversation_id"],
        "input": {"n": 0},
    }

    project.write("bot.sh", 'tee -a ../stdin | sed \'s/.*"message":\\("[a-z]*"\\).*/\\1/\'')
    play("hi", "bye", command=["sh", "bot.sh"])
    project.build()
    assert (
        json.loads((project.root / "../stdin").read_text().splitlines()[1])["messages"] == history
    )

    chat = serve(lambda seen: completion(seen, seen.body["messages"][-1]["content"]))
    play("hi", "bye", chat=model(chat))
    project.build()
    assert chat.seen[1].body["messages"] == history
    assert (project.results()["c0"]["input_tokens"], conversation(project)[1]) == (
        20,
        "goal_reached",
    )

    play("hi", chat=model(chat, prompt="{{ input.n }}"))
    assert "never sent the user's message" in project("check", code=2)


def test_a_conversation_that_the_system_recorded_is_read_too(project, serve):
    judge = serve(lambda seen: completion(seen, '{"pass": true}'))
    turn = {"index": 1, "asked": "q", "answer": "A long answer"}
    logs = [
        {"turns": [turn]},
        {"turns": [turn], "declared_turns": 2, "truncated": True},
        {"turns": "no"},
    ]
    project.cases([{"id": f"c{n}", "input": log} for n, log in enumerate(logs)])
    project.app("current_case().artifact(CONVERSATION, given)")
    every = {
        "type": "every_turn",
        "contains": ["LONG"],
        "casefold": True,
        "regex": "^a",
        "max_chars": 13,
    }
    judged = {"type": "conversation_judge", "rubric_text": "Kind."} | model(judge)
    project.config(evaluators=[*EVALUATORS, every, judged])
    project.build(code=5)
    verdicts = [[j["passed"] for j in r["judgments"].values()] for r in project.results().values()]
    assert verdicts == [[True, None, True, True], [False, None, True, True], [None] * 4]
    assert "0 missing · 3 excluded" in project("inspect", "latest")
    assert judge.seen[0].tag("case")["conversation"] == [
        {"user": "q", "assistant": "A long answer"}
    ]
