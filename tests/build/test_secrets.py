"""A secret reaches no file and no output, and a check for a leak still sees it."""

import json

import pytest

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


def test_a_numbered_key_and_a_password_inside_a_url(project):
    project.env |= {
        "OPENAI_API_KEY_2": "sk-the-second-key",
        "DATABASE_URL": "postgres://app:s3cret%21word@db/app",
        "REDIS_URL": "redis://:brief@cache",
    }
    said = "[os.environ[n] for n in ('OPENAI_API_KEY_2', 'DATABASE_URL', 'REDIS_URL')]"
    project.app(f"raise ValueError({said}, 's3cret' + '!word')")
    done = project("run", "--markdown", "gate.md", code=5)
    project("report", "latest", "--html", "page.html", code=0)
    assert "postgres://app:[secret:DATABASE_URL]@db/app" in done
    for secret in ("the-second-key", "s3cret%21word", "s3cret!word", ":brief@"):
        assert secret not in done
        assert project.files_holding(secret) == []


@pytest.mark.parametrize(("password", "code"), [("password", 0), ("sunshine", 3)])
def test_a_check_never_reads_a_new_password_in_an_old_answer(project, password, code):
    project.env["DB_PASSWORD"] = password
    project.app(f"return 'Reset your {password}.'")
    project.build()
    project.env["DB_PASSWORD"] = "sk-a-new-value"
    project.config(evaluators=[NO_LEAK])
    project.policy({"max_failures": 0})
    project("run", code=code)
    assert project.calls() == []


def test_a_key_inside_a_setting_is_masked(project):
    keys = ["Zx81kQ0pLm3nBv7cRt52", "T9sKq27vLx04mNb8Wc1d", "a94f0c17be5d4e2288c1"]
    project.env |= {
        "GOOGLE_CREDENTIALS": f'{{"project_id": "our-shop", "private_key": "A\\n{keys[0]}\\n"}}',
        "SLACK_WEBHOOK_URL": f"http://127.0.0.1/services/T1/B2/{keys[1]}",
        "SENTRY_DSN": f"http://{keys[2]}@127.0.0.1/4",
    }
    names = ["GOOGLE_CREDENTIALS", "SLACK_WEBHOOK_URL", "SENTRY_DSN"]
    project.app(f"raise ValueError([os.environ[name] for name in {names}])")
    said = project("build", code=5)
    assert "our-shop" in said and "[secret:GOOGLE_CREDENTIALS.private_key]" in said
    assert [key for key in keys if key in said or project.files_holding(key)] == []
