"""Past each stated limit the refusal is clear, and needs neither a gigabyte nor much CPU."""

import json
import resource
import sys
import zlib

import pytest

from tests.support.server import Status, model

HUGE = 17_000_000
FILES = {
    "config": ("oloproof.yaml", lambda: "#" * HUGE, "over 2 MB"),
    "aliases": (
        "oloproof.yaml",
        lambda: (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
        ),
        "aliases expand to over",
    ),
    "aliased text": (
        "release.yaml",
        lambda: f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 5000}]",
        "aliases expand to over",
    ),
    "nested config": ("oloproof.yaml", lambda: "a: " + "[" * 100_000, "nest over 100 deep"),
    "jsonl row": ("d.jsonl", lambda: json.dumps({"input": "x" * HUGE}), "over 16 MB"),
    "json row": ("d.json", lambda: json.dumps([{"input": "x" * HUGE}]), "over 16 MB"),
    "csv row": ("d.csv", lambda: "input\n" + "x" * HUGE, "over 16 MB"),
    "yaml row": ("d.yaml", lambda: "- input: " + "x" * HUGE, "over 16 MB"),
    "yaml row of many lines": (
        "d.yaml",
        lambda: "- input: |\n" + f"    {'x' * 95}\n" * (HUGE // 95),
        "over 16 MB",
    ),
    "nested jsonl": ("d.jsonl", lambda: '{"input": ' + "[" * 100_000, "nest over 100 deep"),
    "nested json": ("d.json", lambda: '[{"input": ' + "[" * 100_000, "nest over 100 deep"),
    "nested csv": ("d.csv", lambda: "input" + ".a" * 5000 + "\n1", "nest over 100 deep"),
}
SETTINGS = {
    "long expression": (
        {"evaluators": [{"type": "expression", "check": "1 + " * 50_000}]},
        "over 10,000 characters",
    ),
    "nested expression": (
        {"evaluators": [{"type": "expression", "check": "[" * 4000 + "]" * 4000}]},
        "nests over 100 deep",
    ),
    "matrix": ({"matrix": {f"config.k{n}": [*range(10)] for n in range(30)}}, "the limit is 200"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


@pytest.mark.parametrize("kind", FILES)
def test_a_file(project, kind):
    name, content, words = FILES[kind]
    if name.startswith("d."):
        project.config(dataset=name)
    project.write(name, content().encode())
    done = project("build", code=2, preexec_fn=capped)
    assert done.err.startswith(f"{name}:") and words in done and len(done.text) < 1000


@pytest.mark.parametrize("kind", SETTINGS)
def test_a_setting(project, kind):
    settings, words = SETTINGS[kind]
    project.config(**settings)
    assert words in project("build", code=2, preexec_fn=capped)


def test_a_reply(project, serve):
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join(packer.compress(b" " * 10**7) for _ in range(120)) + packer.flush()
    server = serve(lambda seen: Status(200, bomb, [("Content-Encoding", "gzip")]))
    project.cases(1)
    project.app("return 'x' * 40_000_000")
    endless = [sys.executable, "-c", "while True: print('x' * 1000)"]
    for system in ({"callable": "app:answer"}, {"command": endless}, {"chat": model(server)}):
        project.system(**system)
        assert "over 32 MB" in project("build", code=5, preexec_fn=capped)
