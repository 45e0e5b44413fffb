"""Pulling from the team's cache, against building with an instant function."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import OLOPROOF, Goals, measure

CASES, REPEATS = 100_000, 3
CONFIG = {
    "project": "team",
    "dataset": "cases.jsonl",
    "system": {"name": "echo", "callable": "app:answer"},
    "evaluators": [{"type": "exact_match"}],
}


def main() -> int:
    goals, pairs = Goals("The team's cache"), []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as name:
            (folder := Path(name, "project")).mkdir()
            (folder / "app.py").write_text("async def answer(given):\n    return given\n")
            rows = (json.dumps({"input": f"q{n}", "expected": f"q{n}"}) for n in range(CASES))
            (folder / "cases.jsonl").write_text("\n".join(rows))
            (folder / "oloproof.yaml").write_text(
                json.dumps(CONFIG | {"cache": {"remote": "../remote"}})
            )
            built = measure([OLOPROOF, "build"], folder, "100000 miss")
            measure([OLOPROOF, "cache", "push"], folder, "200,000 results")
            shutil.rmtree(folder / ".oloproof")
            pairs.append((measure([OLOPROOF, "cache", "pull"], folder, "200,000 results"), built))
    ratio = median(pulled.seconds / built.seconds for pulled, built in pairs)
    measured = f"{median(pulled.seconds for pulled, _ in pairs):.1f} s; {ratio:.2f} × building them"
    goals.row("Pulling the answers and verdicts of 100,000 cases", measured, "< 1 ×", ratio < 1)
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
