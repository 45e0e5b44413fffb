import os
import pty
import re
import termios
from collections import Counter
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from oloproof.core.metrics import Metric
from oloproof.report import figures
from oloproof.stats.interval import Interval

HOSTILE = "{{7*7}} {# ${HOME} [/bold] <script> =1+1 \x1b[31m | ![x](y) @all :smile: `"


def test_120_cases_give_the_same_events_built_or_cached(project):
    project.cases(120)
    project.policy({"min": 0.9})
    for cached in (False, True):
        done = project("run", "--json", code=0)
        events = done.events
        assert Counter(event["type"] for event in events) == {
            "run_started": 1,
            "run_phase_changed": 2,
            "case_executed": 120,
            "case_judged": 120,
            "provisional_metrics": 11,
            "run_finished": 1,
        }
        assert "Gate: ALLOW" in done.err
        assert re.fullmatch("sha256:[0-9a-f]{64}", events[0]["suite_digest"])
        assert all(
            e["timestamp"].endswith("Z") and e["run_id"] == events[0]["run_id"] for e in events
        )
        assert {event["from_cache"] for event in events if "from_cache" in event} == {cached}
        assert [e["cases_done"] for e in events if "cases_done" in e] == [1, *range(12, 121, 12)]
        assert [events[-1][key] for key in ("status", "completeness", "exit_code")] == [
            "DECIDED",
            "COMPLETE",
            0,
        ]


def test_hostile_text_stays_text_in_every_view(project):
    project.cases(
        [
            {"id": HOSTILE, "input": HOSTILE, "expected": HOSTILE, "metadata": {"k": HOSTILE}},
            {"input": 0},
        ]
    )
    project.config(slices=["metadata.k"], project=HOSTILE)
    project.build()
    project.app(f"return {HOSTILE!r} * 2 if given else int({HOSTILE!r})")
    project.policy({"kind": "observed_losses", "max_lost": 0}, {"min": 0.5, "advisory": True})
    reports = ("--junit", "out/r.xml", "--markdown", "out/r.md")
    for command in (
        ["run", "--baseline", "latest", *reports],
        ["inspect", "latest", "--failures"],
        ["inspect", "cmp_"],
    ):
        done = project(*command)
        assert "[/bold] <script> =1+1 \\x1b[31m" in done
        assert "\x1b" not in done
    suite = ElementTree.parse(project.root / "out/r.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["2", "1", "1"]
    assert "<script>" in suite.findtext("system-out")
    page = MarkdownIt("commonmark").enable("table").render((project.root / "out/r.md").read_text())
    assert page.startswith("<h2>Gate: BLOCK (exit 1)</h2>")
    assert "[/bold] &lt;script&gt; =1+1" in page
    assert not re.search("<script|<img|@all", page)


def test_the_live_view_shows_only_on_a_terminal(project):
    project.cases(12)
    project.app("time.sleep(0.2); return given")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 80))
    process = project.start("run", "-j", "2", stderr=theirs, env=project.env | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while data := os.read(ours, 65536):
            shown += data
    os.close(ours)
    text = shown.decode()
    assert re.search(r"[1-9]/12 cases · 0 cached · 0 errors", text)
    assert " left" in text
    assert "Provisional Wilson estimates over finished cases; not a decision." in text
    assert "Provisional" not in project.finish(process)
    assert "Provisional" not in project("run", "--force", code=0)


@pytest.mark.parametrize(
    ("metric", "lower", "upper", "text"),
    [
        (Metric("m"), 0.54119, 0.87711, "[54.1%, 87.8%]"),
        (Metric("m"), 0.7, 0.99999, "[70.0%, 100.0%]"),
        (Metric("m", "mean", 0, 100), 60.459, 85.801, "[60.4, 85.9]"),
        (Metric("m", "mean", 0, 5), 0.012349, 4.111, "[0.0123, 4.12]"),
        (
            Metric("m", "quantile", 0, None, source="latency_ms"),
            1234.9,
            None,
            "[1234 ms, unbounded]",
        ),
    ],
)
def test_intervals_round_outward(metric, lower, upper, text):
    assert figures.bounds(metric, Interval(None, lower, upper, "")) == text
