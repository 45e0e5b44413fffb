"""Every mistake is reported at once, with its file, its line and a way forward."""

import pytest

from oloproof.errors import ConfigError


@pytest.fixture
def problems(compile_project):
    def found():
        with pytest.raises(ConfigError) as raised:
            compile_project()
        return raised.value.problems

    return found


def test_mistakes_in_three_files_come_together(project):
    project.write(
        "oloproof.yaml",
        """
        project: test
        dataset: cases.jsonl
        system: {name: app, callable: app:answer, timeout: 5}
        evaluators:
          - {type: exact_match, criterion: same}
          - {type: exact_mach, criterion: other}
          - {type: expression, criterion: same, check: "outptu == 1"}
        """,
    )
    project.write("cases.jsonl", '{"id": 1, "input": 1}\n{"id": "1", "input": 2}\n{oops}\n')
    project.write("release.yaml", "rules:\n  - {id: a, metric: sam, min: 0.5}\n")
    done = project("run", code=2)
    for expected in (
        "oloproof.yaml:3: unknown key 'timeout' in system",
        "3 | system: {name: app, callable: app:answer, timeout: 5}",
        "Did you mean 'timeout_s'?",
        "oloproof.yaml:6:",
        "Did you mean 'exact_match'?",
        "Did you mean 'output'?",
        "oloproof.yaml:7: the criterion 'same' is already used on line 5",
        'cases.jsonl:2: the id "1" is already used on line 1',
        "cases.jsonl:3: not JSON",
        "release.yaml:2: there is no metric 'sam'",
    ):
        assert expected in done
    assert project.calls() == []


@pytest.mark.parametrize(
    ("rule", "line", "words"),
    [
        ("min: 0.99\n    min: 0.10", 5, "given twice"),
        ("mni: 0.9", 4, "'min'"),
        ("min: 80", 4, "Did you mean 0.8?"),
        ("min: 80%", 4, "Did you mean 0.8, unquoted?"),
        ("min: .nan", 4, "not a finite number"),
        ("min: true", 4, "must be a number"),
        ("min: 0.9\n    max: 0.1", 5, "cannot pass"),
        ("min: 0.9\n    max_failures: 0", 5, "means nothing"),
        ("margin: 0.1", 4, "needs its kind"),
        ("kind: non_inferiority\n    margin: 3", 5, "Did you mean 0.03?"),
        ("advisory: true", 2, "asks for nothing"),
        ("min: 0.5\n    where: output == 1", 5, "would drop out"),
        ("min: 0.5\n  - {id: a, metric: same, min: 0.5}", 5, "already used"),
    ],
)
def test_a_wrong_rule(project, problems, rule, line, words):
    project.write("release.yaml", f"rules:\n  - id: a\n    metric: same\n    {rule}\n")
    [problem] = problems()
    assert problem.line == line
    assert words in str(problem)


@pytest.mark.parametrize(
    ("evaluator", "words"),
    [
        ({"type": "contains", "value": ""}, "an empty value is found in every output"),
        ({"type": "regex", "pattern": "("}, "not a regular expression"),
        ({"type": "regex", "pattern": "\bword\b"}, "is a backspace"),
        (
            {"type": "json_schema", "schema": {"properties": {"a": {"tpye": "integer"}}}},
            "did you mean 'type'",
        ),
        ({"type": "regex"}, "needs 'pattern'"),
        ({"type": "expression"}, "one of: check, score"),
        ({"type": "expression", "score": "1"}, "needs its range"),
        (
            {"type": "json_schema", "schema": {"$ref": "http://127.0.0.1:9/s"}},
            "none is ever fetched",
        ),
        ({"type": "json_schema", "schema": "nowhere.json"}, "there is no file"),
        ({"type": "python", "callable": "app.grade"}, "module:function"),
        (
            {"type": "rubric_judge", "provider": "openai_compatible", "model": "m"},
            "needs a base_url",
        ),
    ],
)
def test_a_wrong_evaluator(project, problems, evaluator, words):
    project.config(evaluators=[evaluator])
    assert words in str(problems()[0])


@pytest.mark.parametrize(
    ("system", "words"),
    [
        ({"callable": "app:answer", "command": ["x"]}, "are both given"),
        ({"http": {"url": "http://127.0.0.1:9"}}, "needs a version"),
        ({"http": {"url": "${NOT_SET}/a", "version": "1"}}, "NOT_SET is not set"),
        ({"http": {"url": "127.0.0.1:9", "version": "1"}}, "not an http or https address"),
        ({"http": {"url": "http://127.0.0.1:9", "body": "{{ expected }}"}}, "never the answer"),
    ],
)
def test_a_wrong_system(project, problems, system, words):
    project.system(**system)
    assert words in str(problems()[0])


def test_a_mistake_in_a_prompt_file_names_its_line(project, problems):
    project.write("p.md", "Hello\n{{ input }}\n{{ inptu.x }}\n")
    chat = {"provider": "openai", "model": "m", "base_url": "http://127.0.0.1:9"}
    project.system(chat=chat | {"prompt_file": "p.md"})
    [problem] = problems()
    assert (problem.file[-4:], problem.line) == ("p.md", 3)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BOMB, "aliases expand"),
        ("a: " + "[" * 10_000, "nest over"),
        ("#" * 2_000_001, "over 2 MB"),
        ("a:\n\tb: 1", "not tabs"),
        ("", "must be a map"),
        ("- a", "must be a map"),
        ("```yaml\na: 1\n```", "Markdown code fence"),
        ("a: 1\nb:\xa02\nc: 3", "no-break space"),
        ("a:\xa01\nb: 2", "no-break space"),
        ("project: é".encode("cp1252"), "UTF-8"),
    ],
    ids=range(10),
)
def test_a_file_that_is_no_config(project, problems, text, words):
    project.write("oloproof.yaml", text)
    assert words in str(problems()[0])


def test_yaml_means_what_was_typed(project, compile_project):
    text = """\ufeffproject: 2026-01-01\r
dataset: cases.jsonl\r
system: {name: app, version: 1.10, callable: app:answer}\r
evaluators: [{type: exact_match, strip: &on true, casefold: *on}]\r
"""
    project.write("oloproof.yaml", text.encode())
    for _ in ("compiled", "from the cache"):
        suite = compile_project().suite
        assert (suite.top["project"], suite.system.version) == ("2026-01-01", "1.10")
        assert suite.evaluators[0].section["casefold"] is True


def test_a_secret_typed_into_the_config_is_not_quoted_back(project, problems):
    http = {"url": "http://127.0.0.1:9", "headers": {"Authorization": "Bearer sk-typed-secret"}}
    project.write(
        "oloproof.yaml", f"project: t\ndataset: cases.jsonl\nsystem: {{name: a, http: {http}}}"
    )
    assert "sk-typed-secret" not in str(problems()[0])


def test_a_rule_that_a_crash_would_help_to_pass(project, problems):
    project.config(
        evaluators=[{"type": "exact_match", "criterion": "same", "on_execution_error": "fail"}]
    )
    project.policy({"max": 0.2})
    assert "a crash would help" in str(problems()[0])


def test_a_files_name_where_the_prompt_should_be(project, problems):
    project.system(
        chat={
            "provider": "openai",
            "model": "m",
            "base_url": "http://127.0.0.1:9",
            "prompt": "app.py",
        }
    )
    assert "Write `prompt_file`" in str(problems()[0])


def test_check_says_why_an_evaluator_excludes_every_case(project):
    project.config(evaluators=[{"type": "exact_match", "field": "label"}])
    done = project("check", code=0)
    assert "`expected` is 0" in done and "`expected_field: null` takes all of it" in done
