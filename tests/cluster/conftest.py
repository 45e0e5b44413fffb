from contextlib import ExitStack, closing

import pytest

from tests.support.cluster import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"), env={"REGION": "south"})) as made:
        yield made


@pytest.fixture
def there(cluster, project):
    """The flag that builds on the shared cluster."""
    return cluster.adopt(project)


@pytest.fixture
def own_cluster(tmp_path):
    """For a test that breaks it."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(Cluster(tmp_path / "dask", **options)))
