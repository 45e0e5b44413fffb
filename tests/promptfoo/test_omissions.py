"""What `import promptfoo` leaves out, and what it never does."""

import json

import pytest

CONFIG = """
prompts:
  - "Say {{ word }}"
  - file://prompt.py
providers:
  - echo
  - bedrock:some-model
extensions: [file://hooks.py:before]
tests:
  - vars: {word: a}
    assert:
      - {type: contains, value: a}
      - {type: rouge-n, value: a}
  - vars: {word: b}
    providerOutput: b
  - file://tests.py:generate
  - vars: {word: c}
"""
RAN = "open('ran', 'w')"


def imported(project, code=0):
    return project("import", "promptfoo", "promptfooconfig.yaml", code=code)


def test_it_lists_what_it_left_out_and_those_cases_are_missing(empty):
    empty.write("promptfooconfig.yaml", CONFIG)
    for name in ("prompt.py", "hooks.py", "tests.py"):
        empty.write(name, RAN)
    listed = imported(empty).out.partition("Left out, or changed:\n")[2].splitlines()
    assert [line.split(":")[1] for line in listed] == ["3", "6", "7", "8", "12", "14", "15"]
    assert "no assertion was found for 1 case" in listed[3]
    assert "this rouge-n is left out, so its case cannot pass" in listed[4]
    assert "1 / 1 observed · 3 missing" in empty("run", code=3)
    assert not (empty.root / "ran").exists()


def test_it_overwrites_nothing(empty):
    empty.write("promptfooconfig.yaml", CONFIG)
    empty.write("cases.yaml", "mine")
    assert "nothing was written" in imported(empty, code=2)
    assert sorted(path.name for path in empty.root.iterdir()) == [
        "cases.yaml",
        "promptfooconfig.yaml",
    ]


def test_a_typed_credential_is_not_copied(empty):
    empty.write("provider.py", "")
    path = empty.write(
        "promptfooconfig.yaml",
        """
        prompts: ["{{ word }}"]
        providers:
          - {id: "openai:gpt-4o", config: {apiKey: hunter2, headers: {X-Api-Key: hunter2}}}
          - {id: "file://provider.py", config: {db: {password: hunter2}}}
          - id: http://me:hunter2@127.0.0.1/ask?key=hunter2
            config:
              method: POST
              headers: {Authorization: Bearer hunter2}
              body: '{"token": "hunter2", "q": "{{ prompt }}"}'
        tests: [{vars: {word: a}}]
        """,
    )
    said = imported(empty)
    assert "Imported 1 case and 3 variants" in said and "hunter2" not in said
    assert empty.files_holding("hunter2") == [path]


def test_a_config_with_nothing_to_import_says_why(empty):
    empty.write("promptfooconfig.yaml", "prompts: [a]\nproviders: [bedrock:model]\n")
    said = imported(empty)
    assert "promptfooconfig.yaml:2: this provider is left out" in said
    assert "Next: write the function my_app:answer, then oloproof run" in said
    assert "cannot import my_app:answer" in empty("run", code=2)
    empty.write("promptfooconfig.yaml", "- not a config")
    assert "it has no `providers`" in imported(empty, code=2)


def test_outside_git_an_edit_to_a_script_beside_the_config_is_seen(empty):
    empty.write("bot.sh", "echo right")
    empty.write("check.js", "module.exports = (output) => output === 'right';")
    tests = "tests: [{assert: [{type: javascript, value: 'file://check.js'}]}]"
    empty.write("promptfooconfig.yaml", f"prompts: [a]\nproviders: ['exec: sh bot.sh']\n{tests}")
    empty("import", "promptfoo", "promptfooconfig.yaml", "evals", code=0)
    empty("run", "--config", "evals", code=0)
    empty.write("bot.sh", "echo wrong")
    empty("run", "--config", "evals", code=1)
    empty.edit("check.js", "right", "wrong")
    empty("run", "--config", "evals", code=0)


def test_a_variable_that_inline_javascript_reads_is_an_input(empty):
    tests = "tests: [{assert: [{type: javascript, value: output !== process.env.BANNED}]}]"
    empty.write("promptfooconfig.yaml", f"prompts: [a]\nproviders: [echo]\n{tests}")
    imported(empty)
    empty("run", code=0)
    empty.env["BANNED"] = "a"
    empty("run", code=1)


def test_a_sheet_with_a_title_and_a_shouted_header_keeps_its_assertions(empty):
    empty.write(
        "promptfooconfig.yaml", "{providers: [echo], prompts: ['{{a}}'], tests: file://t.csv}"
    )
    empty.write("t.csv", "Our tests, for review\n\na;__EXPECTED;__Description\nx;equals:y;first\n")
    assert "Nothing was left out" in imported(empty)
    empty("run", code=1)
    assert empty.outputs() == {"first": "x"}


def echoing(project, test):
    config = {"prompts": ["{{ word }}"], "providers": ["echo"]}
    test = {"vars": {"word": "{}"}} | test
    project.write("promptfooconfig.yaml", json.dumps(config | {"tests": [test]}))
    return imported(project)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("javascript", "!context.metadata?.orders"),
        ("javascript", "const { metadata } = context; !metadata"),
        ("javascript", "context.test.description !== 'strict'"),
        ("python", "'metadata' not in context"),
        ("python", "not context['test'].get('options')"),
        ("is-json", False),
    ],
)
def test_an_assertion_never_passes_for_want_of_what_promptfoo_gave_it(empty, kind, value):
    echoing(empty, {"description": "strict", "assert": [{"type": kind, "value": value}]})
    assert "0 / 0 observed · 1 missing" in empty("run", code=3)


def test_a_label_and_a_transform_that_changes_nothing_block_no_case(empty):
    check = {"type": "javascript", "value": "context.test.metadata.level === 1"}
    test = {"name": "Says it", "options": {"transformVars": "{ ...vars }"}}
    assert "Nothing was left out" in echoing(
        empty, test | {"metadata": {"level": 1}, "assert": [check]}
    )
    assert "id: says_it" in (empty.root / "cases.yaml").read_text()
    empty("run", code=0)
