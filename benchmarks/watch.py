"""How soon `try --watch` shows new verdicts after a prompt is saved. See docs/performance.md."""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from subprocess import STDOUT

from measure import Goals

sys.path.append(str(Path(__file__).parents[1]))

from tests.apps.bed import Rag
from tests.apps.model import Model

EDITS = 7


def read_until(lines, words: str) -> None:
    for line in lines:
        if words in line:
            return
    raise SystemExit(f"oloproof ended before it said: {words}")


def timed_replies(model: Model) -> list[tuple[float, float]]:
    """A list that gets the start and the end of each of the model's replies from now on."""
    spans, respond = [], model._server.respond

    def timed(seen):
        began = time.perf_counter()
        reply = respond(seen)
        spans.append((began, time.perf_counter()))
        return reply

    model._server.respond = timed
    return spans


def seconds_covered(spans: list[tuple[float, float]]) -> float:
    """Replies that overlap count once."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def main() -> int:
    goals = Goals("The editing loop")
    with tempfile.TemporaryDirectory() as name, closing(Model()) as model:
        app = Rag(Path(name), model).create_with_prepare()
        app("run", code=0)
        answering = timed_replies(model)
        prompt = app.root / app.prompt
        prompt.write_text(f"{prompt.read_text()} Be kind.")
        began = time.perf_counter()
        app.finish(app.start("try"))
        alone = time.perf_counter() - began
        watching, waits = app.start("try", "--watch", stderr=STDOUT), []
        try:
            for number in range(EDITS):
                read_until(watching.stdout, "Watching for changes")
                time.sleep(2 * alone)  # The user is typing.
                began = time.perf_counter()
                prompt.write_text(f"{prompt.read_text()} Rule {number}.")
                read_until(watching.stdout, "No gate was decided")
                waits.append(time.perf_counter() - began - seconds_covered(answering))
                answering.clear()
        finally:
            watching.terminate()
            watching.wait()
    wait = median(waits)
    measured = f"{wait:.2f} s, at most {max(waits):.2f} s; {wait / alone:.2f} × a `try` alone"
    goals.row(
        "From saving a prompt to five new verdicts, less the model's time",
        measured,
        "≤ 0.5 s",
        wait <= 0.5,
    )
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
