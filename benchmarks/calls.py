"""What replay saves over a week of edits, and what recording costs. See docs/performance.md."""

import json
import re
import resource
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from measure import Goals

sys.path.append(str(Path(__file__).parents[1]))

from tests.apps import library
from tests.apps.bed import Rag
from tests.apps.model import Model
from tests.calls.apps import CLIENT, KEY, questions
from tests.support.project import Project
from tests.support.vendors import Vendor

CASES, CALLS_IN_A_CASE, REPEATS = 100, 20, 15
CHAIN = "src/handbook/chain.py"
CALLER = """
from client import *

def answer(given):
    for number in range({calls}):
        text = f"{{given}} {{number}} " + "Some retrieved words. " * 200
        http.post(URL + "/chat/completions{suffix}", json=body(text, stream={stream}))
    return given
"""


def week(app: Rag) -> Iterator[str]:
    """Makes each edit, and then says what it was."""
    yield "the first run"
    app.edit(CHAIN, "    if not text:", "    print('answered')\n    if not text:")
    yield "a log line"
    app.reword_prompt()
    yield "a prompt edit"
    app.edit(CHAIN, '{"answer": text}', '{"answer": text.strp()}')
    yield "a bug after the call"
    app.edit(CHAIN, "strp", "strip")
    yield "its fix"
    app.edit(app.document, app.fact, "150 euros")
    yield "a document edit"
    app.edit(CHAIN, "format_passages", "as_context")
    yield "a refactor"
    app.edit(CHAIN, '"k": 2', '"k": 3')
    yield "one more passage"
    app.edit(CHAIN, '"k": 3', '"k": 2')
    app.edit(CHAIN, "Retrieves the passages", "Finds the passages")
    yield "that undone, and a docstring"
    app.edit(app.manifest, app.pin.format(library.CURRENT), app.pin.format(library.COMPATIBLE))
    yield "a library upgrade"
    app.grow_to(40)
    yield "ten more cases"
    rows = map(json.loads, (app.root / "cases.jsonl").read_text().splitlines())
    app.cases([row | {"id": f"case_{number}"} for number, row in enumerate(rows)])
    yield "renumbered ids"


def paid_in_a_week(folder: Path, replay: str) -> list[str]:
    """The body of each request that the model's server answered."""
    with closing(Model()) as model:
        app = Rag(folder / replay, model).create_with_prepare()
        app.system(replay=replay)
        app.grow_to(30)
        for edit in week(app):
            app("run", code=3 if edit == "a bug after the call" else 0)
        return [json.dumps(seen.body) for seen in model.paid()]


def cpu_for_each_call(project: Project, stream: bool, in_a_case: int, is_seen: bool) -> float:
    """Milliseconds, in oloproof and its worker together. The server runs in this process."""
    suffix = "" if is_seen else "/unseen"
    project.write("app.py", CALLER.format(calls=in_a_case, suffix=suffix, stream=stream))
    shutil.rmtree(project.root / ".oloproof", ignore_errors=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    said = project.finish(project.start("build"))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    calls = CASES * in_a_case
    if said.code or (f"{calls:,} paid" in said) != is_seen:
        raise SystemExit(said)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000 / calls


def added_cpu(project: Project, stream: bool, in_a_case: int) -> tuple[float, str]:
    """The milliseconds that recording adds to a call, and the table's cell for them."""
    pairs = [
        [cpu_for_each_call(project, stream, in_a_case, is_seen) for is_seen in (True, False)]
        for _ in range(REPEATS)
    ]
    added = median(seen - unseen for seen, unseen in pairs)
    ratio = median(seen / unseen for seen, unseen in pairs)
    return added, f"{added:.2f} ms; {ratio:.2f} × the same call unrecorded"


def word_by_word(events: Iterator[Any]) -> Iterator[Any]:
    """The same stream with an event for each word, which is about how a model sends it."""
    for event in events:
        choice = event["choices"][0] if isinstance(event, dict) else {}
        if text := choice.get("delta", {}).get("content"):
            for word in re.findall(r"\s*\S+", text):
                yield event | {"choices": [choice | {"delta": {"content": word}}]}
        else:
            yield event


def recording(goals: Goals, folder: Path) -> None:
    with closing(Vendor()) as vendor:
        answer = vendor.respond
        vendor.respond = lambda seen: answer(seen._replace(path=seen.path.removesuffix("/unseen")))
        vendor.say = lambda question: f"{question} " + "Some words of an answer. " * 40
        project = Project(folder / "recording", folder / "calls.log").scaffold()
        project.env |= {"OPENAI_BASE_URL": f"{vendor.url}/v1", "OPENAI_API_KEY": KEY}
        project.write("client.py", CLIENT)
        project.cases(questions(CASES))
        project.system(replay="all")
        for name, stream in (("a call", False), ("a streamed call", True)):
            added, measured = added_cpu(project, stream, CALLS_IN_A_CASE)
            goals.row(f"The CPU that recording adds to {name}", measured, "≤ 1 ms", added <= 1)
        respond = vendor.respond
        vendor.respond = lambda seen: word_by_word(respond(seen))
        _, measured = added_cpu(project, True, CALLS_IN_A_CASE // 4)
        goals.row("The same for a stream of 200 events", measured)


def main() -> int:
    goals = Goals("Model calls")
    with tempfile.TemporaryDirectory() as name:
        recording(goals, Path(name))
        replayed, live = (paid_in_a_week(Path(name), replay) for replay in ("all", "none"))
    least = len(set(live))
    ratio = len(replayed) / least
    measured = f"{len(replayed)}, which is {ratio:.2f} × the minimum of {least}"
    goals.row("Paid in a week of edits", measured, "≤ 1.05 ×", ratio <= 1.05)
    goals.row("The same with `replay: none`", f"{len(live)}, which is {len(live) / least:.2f} ×")
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
