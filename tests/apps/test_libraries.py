"""Every library's model calls are seen, given to the right case, and replayed."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.apps.bed import NO_TELEMETRY
from tests.apps.packages import INSTALLED
from tests.support.project import Project
from tests.support.vendors import Vendor

AT_ONCE = 8
KEY = "sk-library-0123456789abcdefghij"
LITELLM_DOWNLOADS = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS")
FOUR_WAYS = ("sync", "stream", "async", "async stream")
AGENT_WAYS = ("tool sync", "tool async", "tool async stream")
WAYS = {
    "openai": (
        *FOUR_WAYS,
        *("responses", "responses async stream", "embedding"),
        *("tool stream", "tool by previous response"),
    ),
    "anthropic": (*FOUR_WAYS, "tool stream"),
    "langgraph": ("stream", "async stream", "tool sync", "tool async"),
    "pydantic_ai": AGENT_WAYS,
    "openai_agents": AGENT_WAYS,
    "llama_index": (*FOUR_WAYS, "embedding"),
    "litellm": FOUR_WAYS,
    "google_genai": (*FOUR_WAYS, "tool", "unmetered embedding"),
    "boto3": ("sync", "stream", "tool stream"),
    "requests": ("sync", "stream"),
    "urllib3": ("sync",),
    "aiohttp": ("async", "async stream"),
    "urllib": ("sync", "stream"),
}
CHECKS = {
    "own": "input.question in model_calls[0].messages[-1].content",
    "heard": "'embedding' in input.way or model_calls[-1].reply == output",
    "metered": "usage.input_tokens == 10 * len(model_calls)",
    "tool": "len(tool_calls) == 1 and tool_calls[0].name == 'lookup' and tool_calls[0].turn == 1 "
    "and tool_calls[0].arguments.question == input.question",
    "result": "input.question in tool_calls[0].result",
}
ONLY_WHERE = {
    "metered": "'unmetered' not in input.way",
    "tool": "'tool' in input.way",
    "result": "'tool' in input.way and input.way != 'tool'",
}


@pytest.fixture
def vendor():
    with closing(Vendor()) as made:
        made.seconds, made.gzipped = 0.05, True
        yield made


def project_for(library, ways, vendor, folder):
    project = Project(folder / "app", folder / "calls.log")
    shutil.copy(Path(__file__).with_name("clients.py"), project.root)
    asked = [way for way in ways for _ in range(AT_ONCE)]
    project.cases(
        [{"id": f"c{n}", "input": {"way": way, "question": f"Q{n}"}} for n, way in enumerate(asked)]
    )
    checks = [
        {"type": "expression", "criterion": name, "check": check}
        | ({"where": ONLY_WHERE[name]} if name in ONLY_WHERE else {})
        for name, check in CHECKS.items()
    ]
    python = str(INSTALLED / "python/bin/python")
    project.config(python=python, evaluators=checks, concurrency={"system": AT_ONCE})
    project.system(callable="clients:answer", config={"library": library}, replay="all")
    project.env |= NO_TELEMETRY | {
        "VENDOR_URL": vendor.url,
        "OPENAI_BASE_URL": f"{vendor.url}/v1",
        "ANTHROPIC_BASE_URL": vendor.url,
        **{f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_DOWNLOADS},
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "AKIA0123456789ABCDEF",
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY"), KEY),
        "AWS_SESSION_TOKEN": f"{KEY}-session",
    }
    return project


@pytest.mark.parametrize("library", WAYS)
def test_a_librarys_calls_are_observed_and_replayed(library, vendor, tmp_path):
    project = project_for(library, WAYS[library], vendor, tmp_path)
    calls = AT_ONCE * sum(2 if "tool" in way else 1 for way in WAYS[library])
    said = project("build", code=0)
    assert f"Model calls: 0 replayed, {calls} paid" in said, said
    assert len(vendor.paid()) == calls
    assert vendor.peak > 1
    assert project("inspect", "latest", "--failures", "--json").json["results"] == []
    answers = project.outputs()

    project.edit("clients.py", "    way = ways()", "    print(given)\n    way = ways()")
    assert f"Model calls: {calls} replayed, 0 paid" in project("build", code=0)
    assert vendor.paid() == []
    assert project.outputs() == answers
    assert project.files_holding(KEY) == []


def test_calls_in_native_code_are_absent_and_never_free(vendor, tmp_path):
    project = project_for("litellm_natively", ["async"], vendor, tmp_path)
    said = project("build")
    assert len(vendor.paid()) == 2 * AT_ONCE
    assert "8 calls to anthropic cannot be replayed, because of litellm's native code" in said, said
    assert "$0" not in said
    for result in project.results().values():
        assert result["judgments"]["own"]["status"] == "ERROR"
        assert result["input_tokens"] is None
