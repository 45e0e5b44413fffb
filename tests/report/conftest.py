import pytest


@pytest.fixture
def browse(project, tab):
    """Writes a record's report, and opens it from file://. It may ask for nothing else."""

    def open_report(name):
        project("report", name, "--html", "r.html", code=0)
        tab.goto("about:blank")
        tab.goto((project.root / "r.html").as_uri())
        return tab

    yield open_report
    assert all(request.url.partition("#")[0].endswith("/r.html") for request in tab.asked)
