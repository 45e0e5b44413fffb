"""The order of keys is an input wherever it can be seen, and so is every variable but a secret."""

import pytest

from oloproof.core.credentials import is_credential
from tests.support.project import SAME, script
from tests.support.server import completion, model

GRADER = "from calls import called\ndef grade(case):\n    called('judge')\n    return True\n"
PYTHON = {"type": "python", "callable": "grader:grade"}


def test_options_that_change_places_rerun_their_case(project):
    project.app("return next(iter(given['options']))")
    project.cases([{"id": "q", "input": {"options": {"a": 1, "b": 2}}}])
    assert project.build() == 1
    project.cases([{"id": "q", "input": {"options": {"b": 2, "a": 1}}}])
    assert project.build() == 1
    assert "the order of keys in input changed" in project.said
    assert project.outputs() == {"q": "b"}


def test_order_in_the_config_and_in_what_an_evaluator_sees(project):
    project.write("grader.py", GRADER)
    project.app("return dict(current_case().config['tools'])")
    project.config(evaluators=[SAME, PYTHON])
    project.cases([{"id": "q", "input": 1, "expected": {"a": 1, "b": 2}}])
    project.system(config={"tools": {"a": 1, "b": 2}})
    assert project.build() == 2
    project.system(config={"tools": {"b": 2, "a": 1}})
    assert project.build() == 2
    assert "the order of keys changed" in project.said
    assert "judgment 1 hit/1 miss" in project.said
    project.cases([{"id": "q", "input": 1, "expected": {"b": 2, "a": 1}}])
    project("build", code=0)
    assert project.calls() == ["judge"]


def test_order_in_a_request(project, serve):
    server = serve(lambda seen: 1)
    for body, metadata in (("ab", "xy"), ("ba", "xy"), ("ba", "yx")):
        project.cases([{"id": "q", "input": 1, "metadata": {"m": dict.fromkeys(metadata, 1)}}])
        sent = dict.fromkeys(body, "{{ metadata.m }}")
        project.system(http={"url": server.url, "version": "1", "body": sent})
        project.build()
        assert len(server.taken()) == 1


def test_variants_that_differ_only_in_a_secrets_name_are_both_called(project, serve):
    server = serve(lambda seen: completion(seen, "ok") if "chat" in seen.path else 1)
    project.env |= {"OLD_TOKEN": "first-token-value", "NEW_TOKEN": "second-token-value"}
    names = ("OLD_TOKEN", "NEW_TOKEN")
    project.cases(1)
    for system, overlay in (
        (
            {"http": {"url": server.url, "version": "1"}},
            lambda name: {"http": {"headers": {"Authorization": f"Bearer ${{{name}}}"}}},
        ),
        ({"chat": model(server)}, lambda name: {"chat": {"api_key_env": name}}),
    ):
        project.system(**system)
        project.config(variants={name.lower(): overlay(name) for name in names})
        project("experiment", code=0)
        used = {seen.headers["authorization"] for seen in server.taken()}
        assert used == {f"Bearer {project.env[name]}" for name in names}
        project.env["OLD_TOKEN"] += "-rotated"
        project("experiment", code=0)
        assert server.taken() == []


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("PROMPT_KEY", "a", False),
        ("SORT_KEY", "created_at", False),
        ("MODEL_KEY", "gpt-4o-mini", False),
        ("S3_KEY", "prompts/v2.txt", False),
        ("PROMPT_KEY", "prompts/customer_support_polite.txt", False),
        ("SORT_KEY", "primary_key", False),
        ("FIRST_PASS", "true", False),
        ("DB_PASS", "sunshine", True),
        ("VAULT_PASS", "Zx81Lm0Pq7Rt5Vw3", True),
        ("SERVICE_KEY", "3f2a9c1e-77b0-4d3a-9e1f-0c5b6a7d8e9f", True),
        ("EOS_TOKEN", "</s>", False),
        ("TOKEN_LIMIT", "4000000000", False),
        ("MAX_TOKENS", "100", False),
        ("API_KEY_HEADER", "x-api-key", False),
        ("CACHE_KEY_VERSION", "9b2f6c1d0a7e4b3c8d5f", False),
        ("OPENAI_API_KEY", "dummy", True),
        ("OPENAI_API_KEY_2", "sk-1", True),
        ("OPENAI_API_KEY_PROD", "sk-proj-4fT9", True),
        ("AWS_ACCESS_KEY_ID", "AKIA0000000000000000", True),
        ("HF_TOKEN", "hf_aB3dE5fG7hI9jK1lM3nO", True),
        ("GITHUB_TOKEN_BOT", "ghp_aB3dE5fG7hI9jK1lM3nO", True),
        ("DB_PASSWORD", "sunshine", True),
    ],
)
def test_a_credential_is_told_from_a_setting(name, value, expected):
    assert is_credential(name, value) is expected


@pytest.mark.parametrize("kind", ["callable", "dotenv", "command"])
def test_a_setting_whose_name_ends_in_key(project, kind):
    project.app("return os.getenv('PROMPT_KEY')")
    if kind == "command":
        script(project, 'echo "\\"$PROMPT_KEY\\""')
    assert project.build() == 4
    for value in "ab":
        if kind == "dotenv":
            project.write(".env", f"PROMPT_KEY={value}")
        else:
            project.env["PROMPT_KEY"] = value
        assert project.build() == 4
        assert project.outputs()["c0"] == value


def test_a_setting_of_that_kind_in_a_url(project, serve):
    server = serve(lambda seen: seen.path)
    project.system(http={"url": server.url + "/${PROMPT_KEY:-a}", "version": "1"})
    project.build()
    project.env["PROMPT_KEY"] = "b"
    project.build()
    assert project.outputs()["c0"] == "/b"


@pytest.mark.parametrize("kind", ["callable", "command"])
def test_rotating_a_credential_costs_nothing(project, kind):
    variables = {
        "AWS_ACCESS_KEY_ID": "AKIA000000000000000{}",
        "OPENAI_API_KEY_2": "sk-rotated-key-{}",
        "DATABASE_URL": "postgres://app:password{}@db/app",
    }
    project.app(f"[os.getenv(name) for name in {[*variables]}]; return given")
    if kind == "command":
        script(project, 'echo "$given"')
    for number, calls in ((1, 4), (2, 0)):
        project.write(".env", "".join(f"{n}={v.format(number)}\n" for n, v in variables.items()))
        assert project.build() == calls
    project.edit(".env", "@db/app", "@db/other")
    assert project.build() == 4


def test_a_variable_that_is_read_from_a_copy_of_the_environment(project):
    top = "from dotenv import dotenv_values"
    project.app("return {**dotenv_values(), **os.environ}['TONE']", top)
    project.env["TONE"] = "kind"
    assert project.build() == 4
    assert "copied the environment" in project.said
    assert "`env`" in project.said
    project.env["TONE"] = "curt"
    assert project.build() == 4
    assert project.outputs()["c0"] == "curt"


SETTINGS = """
from pydantic_settings import BaseSettings
class Settings(BaseSettings, env_file=".env", extra="ignore"):
    tone: str = ""
"""


@pytest.mark.parametrize("first", ["file", "environment"])
@pytest.mark.parametrize("kind", ["load_dotenv", "pydantic", "command"])
def test_the_same_variables_from_ci_and_from_a_dotenv_file(project, kind, first):
    if kind == "command":
        script(project, "printf '\"%s\"' $(printenv TONE)")
    elif kind == "pydantic":
        project.app("return Settings().tone", SETTINGS)
    else:
        project.app("return os.getenv('TONE')", "import dotenv; dotenv.load_dotenv()")

    def set_tone(place, value):
        project.env.pop("TONE", None)
        (project.root / ".env").unlink(missing_ok=True)
        if place == "file":
            project.write(".env", f"TONE={value}\n")
        else:
            project.env["TONE"] = value

    second = "environment" if first == "file" else "file"
    set_tone(first, "kind")
    assert project.build() == 4
    set_tone(second, "kind")
    assert project.build() == 0
    set_tone(second, "curt")
    assert project.build() == 4
    assert project.outputs()["c0"] == "curt"


def test_a_dotenv_file_that_overrides_the_environment(project):
    project.app("return os.getenv('TONE')", "import dotenv; dotenv.load_dotenv(override=True)")
    project.env["TONE"] = "kind"
    assert project.build() == 4
    project.write(".env", "TONE=curt")
    assert project.build() == 4
    assert project.outputs()["c0"] == "curt"
