import pytest


@pytest.fixture
def repo(project):
    project.git("init", "--quiet", "--initial-branch=main")
    project.write(".gitignore", "index/\ndist/\n.venv/\nnode_modules/\n.env\n")
    project.policy({"max_lost": 0}, file="compare.yaml", block_on=["FAIL"])
    return project
