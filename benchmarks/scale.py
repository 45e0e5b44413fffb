"""Ten times the cases, and ten times the output. See docs/performance.md."""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import Goals, Sample
from suite import Suite

LONG = {"type": "expression", "criterion": "same", "check": "len(output) > 100000"}


def commands(suite: Suite) -> dict[str, Sample]:
    found = {
        "A cold `run`": suite.cold(),
        "An unchanged `run`": suite.unchanged(),
        "`explain`": suite.command("explain"),
        "`compare`": suite.compared(),
        "`explain case:ID`": suite.command("explain", "case:case_77"),
        "`inspect --failures`": suite.command("inspect", "latest", "--failures"),
        "`report`, of a comparison": suite.command("report", "cmp", "--html", "report.html"),
    }
    shutil.rmtree(suite.folder)
    return found


def peak(folder: Path, cases: int) -> float:
    suite = Suite(folder, cases, "bulky", evaluators=[LONG])
    samples = suite.cold(), suite.command("report", "latest", "--html", "report.html")
    return max(sample.megabytes for sample in samples)


def main() -> int:
    goals = Goals("From 100,000 to 1,000,000 cases")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = (commands(Suite(folder, cases, "instant")) for cases in (10**5, 10**6))
        cold = large["A cold `run`"]
        for (name, old), new in zip(small.items(), large.values(), strict=True):
            growth, goal, met = new.seconds / old.seconds, "", True
            measured = (
                f"{old.seconds:.1f} to {new.seconds:.1f} s ({growth:.1f} ×), "
                f"{old.megabytes:.0f} to {new.megabytes:.0f} MB"
            )
            if new is cold:
                goal, met = "≤ 12 ×, ≤ 1 GB", growth <= 12 and new.megabytes <= 1000
            elif "unchanged" in name:
                share = new.seconds / cold.seconds
                measured += f"; {share:.3f} of the cold one"
                goal, met = "≤ 0.05", share <= 0.05
            goals.row(name, measured, goal, met)
        few, many = peak(folder, 500), peak(folder, 5000)
        measured = f"{few:.0f} to {many:.0f} MB ({many / few:.2f} ×)"
        goals.row("From 500 to 5,000 outputs of 100 KB", measured, "≤ 1.5 ×", many <= 1.5 * few)
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
