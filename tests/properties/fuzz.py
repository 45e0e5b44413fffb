"""Coverage-guided fuzzing of the readers: python tests/properties/fuzz.py READER [libFuzzer flags].

Each must give a value or its own kind of error, whatever the bytes.
"""

import gzip
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["oloproof"]):
    from oloproof.apis.known import APIS
    from oloproof.apis.transcripts import tool_calls_in
    from oloproof.config import yaml_reader  # noqa: F401
    from oloproof.config.dataset.answers import read_answers
    from oloproof.config.dataset.cases import CaseReader
    from oloproof.config.dataset.index import index_dataset, read_dataset
    from oloproof.config.dataset.source import Source
    from oloproof.core.canonical import compact
    from oloproof.core.values import parse_json
    from oloproof.errors import ConfigError, UsageError
    from oloproof.evaluators.verdicts import read_verdict
    from oloproof.expr import Expression, ExpressionError, Template, parser  # noqa: F401
    from oloproof.expr.functions import FUNCTIONS
    from oloproof.expr.jinja import Jinja
    from oloproof.expr.literals import items_in
    from oloproof.promptfoo.project import import_config
    from oloproof.providers.replies import whole_json, without_thinking
    from oloproof.providers.to_anthropic.fields import Untranslatable
    from oloproof.providers.to_anthropic.request import to_anthropic
    from oloproof.store.cache import ActionCache
    from oloproof.store.evidence import Evidence
    from oloproof.store.packs.format import BadPack, first_shared, name_of
    from oloproof.store.packs.unpacking import unpack

SCOPE = {"id": "a", "input": {"n": 3, "text": "ab 12", "list": [1, "a", None, {"k": 2.5}]}}
SCRATCH = tempfile.TemporaryDirectory()
EVIDENCE, CACHE = Evidence(Path(SCRATCH.name, "db")), ActionCache(Path(SCRATCH.name, "cache"))


def expression(data):
    with suppress(ExpressionError):
        parsed = Expression(data.decode(errors="replace"))
        if (value := parsed.evaluate(SCOPE)) is False or value is None:
            parsed.why_not(SCOPE)
        compact(value)


def template(data):
    with suppress(ExpressionError):
        parsed = Template(data.decode(errors="replace"))
        compact(parsed.render(SCOPE))
        assert all(isinstance(text, str) for text, _ in parsed.pieces(SCOPE))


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
        with suppress(ConfigError):
            assert read_answers(Source((path,), "utf-8-sig", {}), {"kind": "b.c"})
    with suppress(ConfigError):
        source = Source((path.with_suffix(".jsonl"),), "utf-8-sig", {})
        assert index_dataset(source, EVIDENCE, CACHE) == read_dataset(source, EVIDENCE)


def jinja(data):
    items_in(text := data.decode(errors="replace"))
    with suppress(ExpressionError):
        if (parsed := Jinja(text)).paths is not None:
            compact(parsed.render(SCOPE))


def model_call(data):
    """The same bytes as a reply, as a request and as an agent's recorded messages."""
    body = parse_json(data.decode(errors="replace"))
    for api in APIS.values():
        for content_type in ("application/json", "application/vnd.amazon.eventstream"):
            compact(api.read(content_type, data).said().shown())
        if isinstance(body, dict) and api.accepts(body):
            compact([said.shown() for said in api.messages(body)])
            api.server_state(body, "/")
    if isinstance(body, dict):
        tool_calls_in(body.get("messages"))
        with suppress(Untranslatable):
            compact(to_anthropic(body, "m", set()))


def promptfoo(data):
    """The same bytes as a config, and as the sheet of tests that another config names."""
    folder = Path(SCRATCH.name)
    (folder / "own.yaml").write_bytes(data)
    (folder / "tests.csv").write_bytes(data)
    (folder / "sheet.yaml").write_text("{providers: [echo], prompts: [a], tests: file://tests.csv}")
    for name in ("own.yaml", "sheet.yaml"):
        with suppress(UsageError):
            assert import_config(folder / name, folder / "new").files


def pack(data):
    (draft := Path(SCRATCH.name, "draft")).write_bytes(gzip.compress(b'["format",1,1.0]\n' + data))
    path = draft.rename(draft.with_name(name_of(draft)))
    with suppress(BadPack):
        unpack(EVIDENCE, path, first_shared(path), prefers_remote=False)
    path.unlink()


TOOL_CALL = '{"id":"1","index":0,"function":{"name":"f","arguments":"{}"}}'
SEEDS = {
    jinja: ["{% for x in list %}{{ x | default(n) }}{% endfor %}", "{{ input }}", "['a', {1: 2}]"],
    model_call: [
        f'{{"model":"m","stop":"a","messages":[{{"role":"assistant","tool_calls":[{TOOL_CALL}]}},'
        '{"role":"tool","tool_call_id":"1","content":[{"type":"text","text":"a"}]}]}',
        f'data: {{"choices":[{{"delta":{{"tool_calls":[{TOOL_CALL}]}},"finish_reason":"stop"}}],'
        '"usage":{"prompt_tokens":1,"total_tokens":2}}\n\ndata: [DONE]\n\n',
        '{"type":"message","content":[{"type":"tool_use","name":"f","input":{}}],"usage":{}}',
        '{"contents":[{"parts":[{"text":"a"}]}],"candidates":[{"content":{"parts":[{}]}}]}',
        '{"model":"m","input":[{"role":"user"}],"output":[{"type":"function_call","name":"f"}]}',
    ],
    promptfoo: [
        "providers: [{id: 'openai:m', config: {tools: []}}]\nprompts: ['{{a}}']\ntests:\n"
        "- vars: {a: [x, y]}\n  threshold: 1\n  assert: [{type: not-regex, value: a, weight: 2}]",
        "providers: [{id: http, config: {url: 'http://h', body: {a: '{{prompt}}'}}}]\n"
        "prompts: [a]\ndefaultTest: {assert: [{type: is-json, value: {type: object}}]}",
        "a,__expected,__threshold\nx,similar(0.8):y,1\nz,contains-any:a,\n",
    ],
    pack: [
        '["reads",[["t",0,"[[1,2,3]]"]]]\n["assumed",[["t",0,"k","\\"n\\"","d"]]]\n',
        '["results",[[1,"t","k","i","p",1,"t",1,"OK",null,"o","a",1.0,null,"[]","[[],[]]"]]]\n',
        '["calls",[[1,"k","p","eJw="]]]\n["chunks",[["d",["b",[["OK"]],{}]]]]\n["runs",[[{}]]]\n',
    ],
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
