"""Outputs travel to a cluster's workers, and each worker makes a virtualenv for itself."""

from contextlib import closing

import pytest

from tests.support.cluster import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as made:
        yield made


def test_a_comparison_on_a_cluster_gives_results_that_a_local_build_reuses(app, project, cluster):
    there = cluster.adopt(project)
    project.app("import acme; return int(open(f'index/{given}').read()) + acme.SHIFT")
    app.steps(app.packages(), app.index())
    app.branch(cached=False)
    project.write("kb/1", "7")
    steps, cases = app.gate(1, *there)
    assert (steps.count("ingest"), cases) == (2, 8)
    assert steps.count("install") >= 4
    assert "0 gained, 1 lost" in app.said
    assert app.gate(1) == ([], 0)


def test_a_step_that_fails_on_a_worker_is_exit_5(app, project, cluster):
    there = cluster.adopt(project)
    only_here = "assert pathlib.Path('.git/HEAD').exists()\n"
    project.edit("install.py", "venv.create", f"{only_here}venv.create")
    app.steps(app.packages())
    assert app.work("run", *there, code=5)[1] == 0
    assert "prepare:packages failed" in app.said
    assert "AssertionError" in app.said
