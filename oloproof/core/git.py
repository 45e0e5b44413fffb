"""Running git."""

import os
import subprocess
from pathlib import Path


def git(
    repository: Path, *arguments: str, index: Path | None = None, given: str = ""
) -> str | None:
    """What it printed, or None if it failed. `given` is its standard input."""
    environ = (
        os.environ | {"GIT_OPTIONAL_LOCKS": "0"} | ({"GIT_INDEX_FILE": str(index)} if index else {})
    )
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=repository,
            env=environ,
            input=os.fsencode(given),
            capture_output=True,
        )
    except OSError:
        return None
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def ignored_paths(repository: Path) -> list[str] | None:
    """A folder that is wholly ignored stands for all that is in it."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = git(repository, "ls-files", *options)
    return None if listed is None else [name.rstrip("/") for name in listed.split("\0") if name]
