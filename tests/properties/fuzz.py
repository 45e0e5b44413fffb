"""Coverage-guided fuzzing of the readers: python tests/properties/fuzz.py READER [libFuzzer flags].

Each must give a value or its own kind of error, whatever the bytes.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["oloproof"]):
    from oloproof.config import yaml_reader  # noqa: F401
    from oloproof.config.dataset.cases import CaseReader
    from oloproof.config.dataset.source import Source
    from oloproof.core.canonical import compact
    from oloproof.errors import ConfigError
    from oloproof.evaluators.verdicts import read_verdict
    from oloproof.expr import Expression, ExpressionError, Template, parser  # noqa: F401
    from oloproof.expr.functions import FUNCTIONS
    from oloproof.providers.replies import whole_json, without_thinking

SCOPE = {"id": "a", "input": {"n": 3, "text": "ab 12", "list": [1, "a", None, {"k": 2.5}]}}
SCRATCH = tempfile.TemporaryDirectory()


def expression(data):
    with suppress(ExpressionError):
        parsed = Expression(data.decode(errors="replace"))
        if (value := parsed.evaluate(SCOPE)) is False or value is None:
            parsed.why_not(SCOPE)
        compact(value)


def template(data):
    with suppress(ExpressionError):
        Template(data.decode(errors="replace")).render_text(SCOPE)


def verdict(data):
    whole_json(text := without_thinking(data.decode(errors="replace")))
    read_verdict(text, "score")
    if found := read_verdict(text, "pass"):
        assert isinstance(found.value, bool) and str(found.value).lower() in text


def dataset(data):
    for suffix in ("jsonl", "json", "yaml", "csv"):
        (path := Path(SCRATCH.name, f"cases.{suffix}")).write_bytes(data)
        for mapping in ({}, {"input": ["a", "b.c", "b.c.d"], "id": ["a", "e"], "metadata": "b.c"}):
            with suppress(ConfigError):
                assert [*CaseReader(Source((path,), "utf-8-sig", mapping))]


SEEDS = {
    expression: [
        "not input.n > 2 and input.list.*.k in [1e308 * 2, -0.5 % 3] or exists(input['a'].0)",
        *(
            f"{name}(input.text, '(\\d+)') + {name}(input.list, 2) == {name}(id)"
            for name in FUNCTIONS
        ),
        *(f"{name}(input.text)" for name in FUNCTIONS),
    ],
    template: ["a {{ input.text }} {{{ '{{' }}} {{ json(\"[1]\").0 }}", "{{ extract(id, 'a') }}"],
    verdict: [
        '<think>{"pass": true}</think>```json\n{"rationale": "a", "pass": false, "score": 1e3}```'
    ],
    dataset: [
        '{"id": 1, "input": {"a": [1.5]}, "metadata": {}, "group_id": "g"}\n',
        '[{"a": 1, "b": {"c": {"d": 2}}, "e": "x", "Input": 1}]',
        "- &a {input: 1, id: 1.10, a: 1, e: 2, b.c: 3, b.c.d: 4}\n- <<: *a\n  id: !!str b\n",
        'title\n\nID;input.a;metadata.k;a;b.c;e\n1;"x""\ny";2;3;4;5\n',
    ],
}

if __name__ == "__main__":
    [reader] = [each for each in SEEDS if each.__name__ == sys.argv[1]]
    (corpus := Path(SCRATCH.name, "corpus")).mkdir()
    for number, seed in enumerate(SEEDS[reader]):
        (corpus / str(number)).write_text(seed)
    atheris.Setup([sys.argv[0], str(corpus), "-max_len=400", "-timeout=10", *sys.argv[2:]], reader)
    atheris.Fuzz()
