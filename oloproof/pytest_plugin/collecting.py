"""Each oloproof.yaml as a test file, and each of its rules as a test."""

from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from oloproof.config.policy import load_policy
from oloproof.errors import OloproofError, Problems
from oloproof.jobs.project import CONFIG, CONFIG_NAMES, Project
from oloproof.pytest_plugin.building import Outcome, built_once

_WHOLE = "build"


class Plugin:
    """Collects the suites, when pytest is given --oloproof."""

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "Suite | None":
        return Suite.from_parent(parent, path=file_path) if file_path.name in CONFIG_NAMES else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        has_suite = any(isinstance(item, RuleTest) for item in items)  # Before -k leaves any out.
        yield
        if not has_suite:  # It is a test, since xdist cannot report a worker's usage error.
            items.append(NoSuite.from_parent(session, name="oloproof", nodeid="oloproof"))


class NoSuite(pytest.Item):
    """A failing test for when no suite was found, so that the gate does not seem to have passed."""

    def runtest(self) -> None:
        pytest.fail(
            f"--oloproof found no {CONFIG} among the paths that pytest collects. Name its folder, "
            "as in `pytest --oloproof tests evals`, or add that folder to `testpaths`.",
            pytrace=False,
        )


class Suite(pytest.File):
    """One oloproof.yaml, as a file of tests."""

    def collect(self) -> Iterator[pytest.Item]:
        """Nothing is built until a test runs. A suite with no readable rule is one test."""
        for name in self.rule_ids or [_WHOLE]:
            item = RuleTest.from_parent(self, name=name)
            item.add_marker("oloproof")
            yield item

    @property
    def baseline(self) -> str | None:
        name: str | None = self.config.getoption("oloproof_baseline")
        return name

    @cached_property
    def rule_ids(self) -> list[str]:
        names = ["release.yaml"] if self.baseline is None else ["release.yaml", "compare.yaml"]
        try:
            with Project(self.path) as project:
                paths = filter(None, map(project.beside, names))
                policies = [load_policy(path, None, project.cache, Problems()) for path in paths]
        except OloproofError:
            return []  # The build will meet the same error, and report it.
        return [*dict.fromkeys(rule.id for each in policies if each for rule in each.rules)]

    @cached_property
    def outcome(self) -> Outcome:
        session = getattr(self.config, "workerinput", {}).get("testrunuid")
        return built_once(self.path, self.baseline, session)


class RuleTest(pytest.Item):
    """The test of one rule."""

    def runtest(self) -> None:
        suite = self.parent
        assert isinstance(suite, Suite)
        verdicts, error, undecided = suite.outcome
        # A policy may have been edited since it was collected.
        unseen = [
            why
            for name, (how, why) in verdicts.items()
            if how == "fail" and name not in suite.rule_ids
        ]
        if error or unseen:
            pytest.fail(error or unseen[0], pytrace=False)
        how, why = verdicts.get(self.name, ("skip", undecided))
        if how == "fail":
            pytest.fail(why, pytrace=False)
        elif how == "xfail":
            pytest.xfail(why)
        elif how == "skip":
            pytest.skip(why)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.parent.name}: {self.name}"

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return excinfo.value.msg
        return super().repr_failure(excinfo, style)
