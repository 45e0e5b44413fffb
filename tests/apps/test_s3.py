"""The team's cache on a real S3-compatible server."""

from tests.support.buckets import SECRET, credentials, s3_server
from tests.support.teams import asking_project, share_main_and_gate_a_branch


def test_ci_pushes_main_and_a_clone_that_may_only_read_gates_a_branch(project, vendor, tmp_path):
    (folder := tmp_path / "s3").mkdir()
    with s3_server(folder) as url:
        project.env |= credentials(url, "writer")
        ci = asking_project(project, vendor, "s3://team/oloproof")
        laptop = share_main_and_gate_a_branch(ci, vendor, credentials(url, "reader"))
        refused = laptop("cache", "push", code=5)
        assert "cannot be used" in refused and SECRET not in refused
        assert "Deleted 0 packs" in ci("cache", "prune", "--days", "1", code=0)
        assert "Deleted 1 pack" in ci("cache", "prune", "--days", "0", code=0)
    laptop.edit("app.py", "Q3", "Q4")
    assert "going on without the team's cache" in laptop("run", code=0)
