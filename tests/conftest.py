import os
import shutil
from contextlib import closing

import pytest

from tests.support.project import Project
from tests.support.server import Server
from tests.support.vendors import Vendor


def pytest_xdist_auto_num_workers(config):
    """One more than the cores, since many tests spend a part of their time waiting."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture
def empty(tmp_path):
    made = Project(tmp_path / "project", tmp_path / "calls.log")
    yield made
    for process in made.started:
        process.kill()
        process.wait()


@pytest.fixture
def project(empty):
    return empty.scaffold()


@pytest.fixture
def vendor():
    with closing(Vendor()) as made:
        yield made


@pytest.fixture
def serve():
    servers = []

    def start(respond):
        servers.append(Server(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def compile_project(project):
    """Compiles `project` in this process, for tests of the compiler alone."""
    from oloproof.jobs.loading import load
    from oloproof.jobs.project import Project as Opened

    with Opened(project.root) as opened:
        yield lambda: load(opened, [opened.beside("release.yaml"), opened.beside("compare.yaml")])


@pytest.fixture
def tab():
    """A page in Chromium, with what it `asked` for. No script may fail, and nothing be blocked."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=quiet, chromium_sandbox=os.geteuid() != 0
        )
        page, complaints = browser.new_page(), []
        page.asked = []
        page.on("request", lambda request: page.asked.append(request))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda said: complaints.extend([said.text] * (said.type == "error")))
        yield page
        browser.close()
    assert [text for text in complaints if "responded with a status of 4" not in text] == []


@pytest.fixture
def gateway(project, serve):
    """Not yet started, so that a test can change its config first."""
    from tests.support.gateway import Gateway

    made = Gateway(project, serve)
    yield made
    made.close()
