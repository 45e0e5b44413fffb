"""`pytest --oloproof`. Without that flag, this module is all of oloproof that pytest loads."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("oloproof")
    group.addoption(
        "--oloproof",
        action="store_true",
        help="Build each oloproof.yaml once, and make a test of each of its rules.",
    )
    group.addoption(
        "--oloproof-baseline",
        metavar="RUN|git:REF",
        help="Also compare with this, and make a test of each rule in compare.yaml.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("oloproof") or config.getoption("oloproof_baseline") is not None:
        from oloproof.pytest_plugin.collecting import Plugin

        config.addinivalue_line("markers", "oloproof: a rule of an oloproof suite")
        config.pluginmanager.register(Plugin(), "oloproof-suites")
