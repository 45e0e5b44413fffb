from functools import cache

import pytest

from tests.apps.model import Model
from tests.apps.packages import INSTALLED


@pytest.fixture(scope="session")
def model():
    """One server for all tests, because its address is an input of every cached result."""
    made = Model()
    yield made
    made.close()


@pytest.fixture(scope="session")
def template(model, tmp_path_factory):
    """Sets up each application once, and runs its suite once, for the tests to copy."""
    if not all((INSTALLED / part / "installed").exists() for part in ("python", "node")):
        pytest.fail("The applications' libraries are not installed. Run `make test-apps`.")

    @cache
    def made(kind, cached):
        folder = tmp_path_factory.mktemp(kind.name)
        if not cached:
            return kind(folder, model).create()
        app = made(kind, False).copy_to(folder)
        app("run", code=0)
        assert app.failures() == set()
        return app

    return made


@pytest.fixture
def checkout(template, model, tmp_path):
    """Gives an application on main, with main's results `cached` or with no cache."""

    def copy(kind, cached):
        model.reset()
        app = template(kind, cached).copy_to(tmp_path)
        model.reset()
        return app

    return copy
