import pytest

from tests.support.project import Project
from tests.support.server import Server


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
