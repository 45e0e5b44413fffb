"""The RAG application with its index in a real PostgreSQL server, filled by an external step."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.apps.bed import SOURCES, Rag
from tests.apps.packages import INSTALLED


@pytest.fixture(scope="module")
def database():
    """The server's address. PostgreSQL refuses to run as root, so root runs a copy as nobody."""
    if not (INSTALLED / "postgres/bin/initdb").exists():
        pytest.skip("PostgreSQL is not installed. `make test-apps` needs micromamba for that.")
    with tempfile.TemporaryDirectory() as name, socket.socket() as probe:
        folder, programs, user = Path(name), INSTALLED / "postgres", None
        if os.geteuid() == 0:
            programs, user = shutil.copytree(programs, folder / "postgres", symlinks=True), "nobody"
            shutil.chown(folder, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def run(program, *arguments):
            command = [programs / "bin" / program, "-D", folder / "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=test", "--no-sync", "--locale=C", "-E", "UTF8")
        run("pg_ctl", "start", "-l", folder / "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://test@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.mark.parametrize("cached", [False, True], ids=["cold", "main_cached"])
def test_a_pull_request_that_deletes_documents_fails(database, model, tmp_path, cached):
    app = Rag(tmp_path, model).create_with_prepare()
    app.env["DATABASE_URL"] = database
    shutil.copy(SOURCES / "pgvector_store.py", app.root / "src/handbook/store.py")
    app.edit("src/handbook/ingest.py", "INDEX, ROOT,", "ROOT, clear,")
    app.edit("src/handbook/ingest.py", "shutil.rmtree(INDEX, ignore_errors=True)", "clear()")
    packages, index = app.prepare()
    app.system(prepare=[packages, index | {"outputs": [], "external": True}])
    app.commit()
    if cached:
        app("run", code=0)
    app.branch()
    (app.root / "kb/expenses.md").unlink()
    done = app.gate(code=1)
    assert "lost: hotel, meals, receipts" in done
    assert ("for the baseline" in done) != cached
    app.git("switch", "--quiet", "main")
    model.reset()
    app("run", code=0)
    assert (model.paid(), app.failures()) == ([], set())
