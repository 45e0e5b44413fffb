"""The public datasets, which are read in place and never committed."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def public(name):
    folder = Path(os.environ.get("OLOPROOF_TEST_DATA", REPOSITORY.parent / "shared" / "data"))
    if not (folder / name).is_file():
        pytest.skip(f"{name} is absent: set OLOPROOF_TEST_DATA to a folder that holds it")
    return folder / name
