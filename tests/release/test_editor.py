"""The schemas, in the real yaml-language-server. `make test-release` installs it."""

import json
import os
import subprocess

import pytest

from oloproof.evaluators.types import TYPES

PROGRAM = os.environ.get("YAML_LANGUAGE_SERVER")


def send(server, method, params, **id):
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | id).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    server.stdin.flush()


def messages(server):
    while header := server.stdout.readline():
        server.stdout.readline()
        yield json.loads(server.stdout.read(int(header.split()[1])))


@pytest.mark.skipif(not PROGRAM, reason="YAML_LANGUAGE_SERVER is not set")
def test_it_flags_a_misspelt_key_and_completes_an_evaluators_type(empty):
    empty("init", code=0)
    path = empty.root / "oloproof.yaml"
    text = path.read_text().replace("dataset:", "replicats: 2\ndataset:")
    text = text.replace("evaluators:\n", "evaluators:\n  - type: \n")
    document = {"uri": path.as_uri(), "languageId": "yaml", "version": 1, "text": text}
    place = {"line": text.split("\n").index("  - type: "), "character": len("  - type: ")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PROGRAM, "--stdio"], **pipes) as server:
        heard = messages(server)
        send(server, "initialize", {"rootUri": empty.root.as_uri(), "capabilities": {}}, id=1)
        next(each for each in heard if each.get("id") == 1)
        send(server, "textDocument/didOpen", {"textDocument": document})
        found = next(
            m["params"]["diagnostics"] for m in heard if "diagnostics" in m.get("params", {})
        )
        send(server, "textDocument/completion", {"textDocument": document, "position": place}, id=2)
        offered = next(m["result"]["items"] for m in heard if m.get("id") == 2 and "result" in m)
        server.kill()
    assert any("replicats" in each["message"] for each in found)
    assert {each["label"] for each in offered} == set(TYPES)
