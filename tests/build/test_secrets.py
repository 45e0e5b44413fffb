"""A secret reaches no file and no output, and a check for a leak still sees it."""

import json

from tests.support.server import Status, model

KEY = "sk-" + "0123456789/abcdefghi" * 8
NO_LEAK = {"type": "regex", "criterion": "same", "pattern": "sk-", "pass_if": "no_match"}


def test_a_note_that_is_cut_short_holds_no_part_of_a_key(project):
    project.env["MY_API_KEY"] = KEY
    project.app("return os.environ['MY_API_KEY']")
    project.build()
    assert "[secret:MY_API_KEY]…" in project("inspect", "latest", "--failures")
    assert project.files_holding(KEY[:12]) == []


def test_a_leak_that_can_no_longer_be_seen_is_missing_and_never_a_pass(project):
    project.env["MY_API_KEY"] = KEY
    project.app("return os.environ['MY_API_KEY']")
    project.build()
    project.config(evaluators=[NO_LEAK])
    project.policy({"max_failures": 0})
    del project.env["MY_API_KEY"]
    assert "not set here" in project("run", code=3)
    project.env["MY_API_KEY"] = KEY
    project("run", code=1)


def test_a_dotenv_file_that_the_application_loads_itself(project):
    project.write("../.env", f"OTHER_API_KEY={KEY}")
    project.app(
        "raise ValueError(os.environ['OTHER_API_KEY'])",
        "import dotenv; dotenv.load_dotenv('../.env')",
    )
    assert "ValueError: [secret:OTHER_API_KEY]" in project("build", code=5)
    assert project.files_holding(KEY[:12]) == []


def test_a_key_that_comes_back_escaped(project, serve):
    body = json.dumps({"error": KEY}).replace("/", "\\/").encode()
    project.env["OPENAI_API_KEY"] = KEY
    project.system(chat=model(serve(lambda seen: Status(401, body)), "openai"))
    project.build(code=5)
    assert project.files_holding("abcdefghi") == []
