"""How long a report of 100,000 cases takes to open and to filter. See docs/performance.md."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from measure import OLOPROOF, Goals, measure
from playwright.sync_api import sync_playwright
from suite import Suite

CASES = 100_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
NEXT_FRAME = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def main() -> int:
    goals = Goals("A report of 100,000 cases")
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        suite = Suite(Path(name), CASES, "instant")
        suite.cold()
        measure([OLOPROOF, "report", "latest", "--html", "report.html"], suite.folder)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET, chromium_sandbox=os.geteuid() != 0
        )
        page, report = browser.new_page(), suite.folder / "report.html"
        search = page.get_by_role("searchbox")
        steps = (
            ("Opening it", lambda: page.goto(report.as_uri()), "case_0", 5),
            ("The first search", lambda: search.fill("question 99999?"), "case_99999", 1),
            ("Another search", lambda: search.fill("question 5005?"), "case_5005", 1),
            ("Clearing the search", lambda: search.fill(""), "case_0", 1),
        )
        for step, act, first_case, most in steps:
            began = time.perf_counter()
            act()
            page.locator(".case").first.get_by_text(first_case, exact=True).wait_for()
            page.evaluate(NEXT_FRAME)
            seconds = time.perf_counter() - began
            goals.row(step, f"{seconds:.2f} s", f"≤ {most} s", seconds <= most)
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
