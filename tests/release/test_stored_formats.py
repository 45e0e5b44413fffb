"""What a release stored opens, whole, in every later one.

Each archive in stores/ is a project, and what its own version said of it in `said.json`. Never
write one again: a new format gets an archive of its own, beside the old.
"""

import json
import shutil
from pathlib import Path

import pytest

from oloproof.stats.betting import BOUNDED_DIFFERENCE, BOUNDED_MEAN
from oloproof.stats.gaffke import GAFFKE
from tests.support.server import Status

# Intervals are computed when they are shown. These defaults gave way to a narrower one.
REPLACED_METHODS = [(BOUNDED_MEAN, GAFFKE), (BOUNDED_DIFFERENCE, GAFFKE)]


def agrees(now, then):
    """Later versions may add fields, and may not change or drop any."""
    if isinstance(then, dict):
        if (then.get("method"), now.get("method")) in REPLACED_METHODS:
            then = {
                k: v for k, v in then.items() if k not in ("method", "lower", "upper", "interval")
            }
        return all(name in now and agrees(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(agrees, now, then))
    return now == (pytest.approx(then) if isinstance(then, float) else then)


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).with_name("stores").glob("*.zip")), ids=lambda path: path.stem
)
def test_it_opens_whole_and_its_answers_are_not_paid_for_again(gateway, serve, archive):
    project, proxy = gateway.project, serve(lambda seen: Status(400))
    shutil.unpack_archive(archive, project.root)
    project.env["HTTP_PROXY"] = proxy.url  # Its models' address is in the keys, so it must stay.
    said = json.loads((project.root / "said.json").read_text())
    for command, then in said["commands"].items():
        assert agrees(project(*command.split(), "--json").json, then), command
    project.settings = json.loads((project.root / "oloproof.yaml").read_text())
    gateway.start(**project.settings["gateway"])
    for path, then in said["routes"].items():
        assert agrees(gateway("GET", path), then), path
    project("report", "exp", "--html", "report.html", code=0)
    project("run", code=0)
    project("experiment", code=1)
    if (project.root / "calls.yaml").exists():
        assert "4 replayed, 0 paid" in project(
            "build", "--config", "calls.yaml", "--recheck", code=0
        )
        caller = project.root / "caller.py"
        caller.write_text(caller.read_text() + "\nEDITED = True\n")
        assert "4 replayed, 0 paid" in project("build", "--config", "calls.yaml", code=0)
        caller.write_text(caller.read_text().removesuffix("\nEDITED = True\n"))
    if (project.root / "remote").exists():
        shutil.rmtree(project.root / ".oloproof")
        assert "4 replayed, 0 paid" in project(
            "build", "--config", "team.yaml", "--recheck", code=0
        )
    assert proxy.seen == []
