"""Finds the files that belong to the repository's suites: configs, policies and datasets.

They describe the tests and not the application, so a system is not assumed to read them.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from oloproof.config.dataset.source import files_matching, patterns_of
from oloproof.config.document import Document, load_document
from oloproof.config.settings import SuiteSettings
from oloproof.config.workspace import Workspace
from oloproof.errors import ConfigError, Problems
from oloproof.plan.digests import by_content, file_digest

_YAML = (".yaml", ".yml")
_LARGEST_BYTES = 1_000_000
_USUAL_NAMES = [stem + ending for stem in ("oloproof", "release", "compare") for ending in _YAML]


def suite_files(workspace: Workspace, names: Iterable[str]) -> set[str]:
    """Configs and policies may have any name, so each YAML file among `names` is looked into."""
    cache = workspace.cache
    digests = {n: file_digest(workspace.path_of(n), cache) for n in names if n.endswith(_YAML)}
    roles = by_content("suite files", digests, cache, lambda name: _datasets(workspace, name))
    found = set(_USUAL_NAMES)
    for name, datasets in roles.items():
        if datasets is not None:
            found.add(name)
        if datasets:
            folder = Path(workspace.path_of(name)).parent
            beside = [path for pattern in datasets for path in files_matching(folder, pattern)]
            beside += [folder / each for each in (*datasets, *_USUAL_NAMES)]
            found.update(workspace.name_of(os.path.normpath(each)) for each in beside)
    return found


def _datasets(workspace: Workspace, name: str) -> list[str] | None:
    """A config's datasets, none for a policy, or None for any other file."""
    path = Path(workspace.path_of(name))
    try:
        content = path.read_bytes() if path.stat().st_size < _LARGEST_BYTES else b""
    except OSError:
        return None
    words = content.replace(b"\0", b"")  # In UTF-16, every other byte of a word is zero.
    if b"dataset" in words and (config := _valid(workspace, path, "oloproof")):
        blocks = [SuiteSettings(config.top).dataset, *config.top.child("datasets").written.values()]
        return [pattern for each in blocks if each for pattern in patterns_of(each)]
    if b"rules" in words and b"metric" in words:
        return [] if any(_valid(workspace, path, n) for n in ("release", "compare")) else None
    return None


def _valid(workspace: Workspace, path: Path, schema: str) -> Document | None:
    problems = Problems()
    try:
        document = load_document(path, schema, workspace.cache, problems)
    except ConfigError:
        return None
    return None if problems.found else document
