"""Whether a project that makes no model call is slower than it was before calls were recorded."""

import compileall
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import Goals, measure

REPOSITORY = Path(__file__).parents[1]
BEFORE_RECORDING = "bfe4720"
SOURCE = ("oloproof", "schemas", "grammar")
CASES, REPEATS = 10_000, 31
FILES = {
    "app.py": "async def answer(given):\n    return given\n",
    "release.yaml": "rules: [{id: floor, metric: same, min: 0.9}]\n",
    "oloproof.yaml": """
project: echo
dataset: cases.jsonl
system: {name: echo, callable: "app:answer"}
evaluators: [{type: exact_match, criterion: same}]
""",
    "cases.jsonl": "".join(
        json.dumps({"id": f"c{n}", "input": f"q{n}", "expected": f"q{n}"}) + "\n"
        for n in range(CASES)
    ),
}


def set_up(folder: Path, commit: str | None) -> None:
    """Copy oloproof, from a commit or else the working tree, and give it a project."""
    source, project = folder / "source", folder / "project"
    for each in (source, project):
        each.mkdir(parents=True)
    if commit:
        archive = subprocess.check_output(["git", "archive", commit, *SOURCE], cwd=REPOSITORY)
        subprocess.run(["tar", "x"], input=archive, cwd=source, check=True)
    else:
        for name in SOURCE:
            shutil.copytree(REPOSITORY / name, source / name)
    compileall.compile_dir(source, quiet=1)
    for name, text in FILES.items():
        (project / name).write_text(text)


def cold_and_unchanged(folder: Path) -> list[float]:
    """The seconds of a first run, and of one in which nothing has changed."""
    command = ["env", f"PYTHONPATH={folder / 'source'}", sys.executable, "-m", "oloproof", "run"]
    shutil.rmtree(folder / "project/.oloproof", ignore_errors=True)
    expected = (f"execution 0 hit/{CASES} miss", f"execution {CASES} hit/0 miss")
    return [measure(command, folder / "project", each).seconds for each in expected]


def main() -> int:
    goals = Goals("A project with no model calls")
    with tempfile.TemporaryDirectory() as name:
        now, before = Path(name, "new"), Path(name, "old")
        set_up(now, None)
        set_up(before, BEFORE_RECORDING)
        pairs = [(cold_and_unchanged(now), cold_and_unchanged(before)) for _ in range(REPEATS)]
    for index, work in enumerate((f"{CASES:,} new cases", "The same, unchanged")):
        ratio = median(new[index] / old[index] for new, old in pairs)
        seconds = median(new[index] for new, _ in pairs)
        measured = f"{seconds:.2f} s; {ratio:.2f} × the time before recording"
        goals.row(work, measured, "≤ 1 ×", ratio <= 1)
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
