"""An opaque system in a repository of 50,000 files. See docs/performance.md."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import Goals
from suite import Suite

FILES = 50_000
FILES_IN_A_FOLDER = 25
REPEATS = 5


def fill(folder: Path) -> None:
    """Source files of about 2 KB, three folders deep, all committed."""
    for number in range(FILES):
        module = number // FILES_IN_A_FOLDER
        path = folder / f"packages/p{module // 50}/m{module % 50}/file{number}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"export const value{number} = {number};\n" * 60)
    identity = [
        "-c",
        "user.name=Benchmark",
        "-c",
        "user.email=bench@example.com",
        "-c",
        "gc.auto=0",
    ]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "Files"]):
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def main() -> int:
    goals = Goals(f"A command with no `inputs`, among {FILES:,} files")
    with tempfile.TemporaryDirectory() as name:
        large, empty = (Suite(Path(name), 120, "cat") for _ in range(2))
        fill(large.folder)
        cold = large.cold()
        empty.cold()
        rounds = [(large.unchanged(), empty.unchanged()) for _ in range(REPEATS)]
    seconds, alone = (median(each.seconds for each in side) for side in zip(*rounds, strict=True))
    goals.row("A cold `run` of 120 cases", f"{cold.seconds:.2f} s, {cold.megabytes:.0f} MB")
    measured = f"{seconds:.2f} s, {seconds / alone:.1f} × the same run with no other files"
    goals.row("An unchanged `run`", measured, "< 1 s", seconds < 1)
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
