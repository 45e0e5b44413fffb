"""What an import would find today, worked out from listings and without importing anything."""

import json
import os
import sys
from contextlib import suppress
from functools import cached_property
from glob import glob
from pathlib import Path

from oloproof.config.workspace import Workspace
from oloproof.core.canonical import digest
from oloproof.core.file_state import ABSENT, is_inside
from oloproof.worker.interpreter import probe

_STANDARD = "the standard library"


class Packages:
    """Resolves imports against today's files and packages."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._owners: dict[str, dict[str, list[str]]] = {}

    def resolve(self, name: str) -> str:
        """`name` is a top-level module, or `folder/leaf` for one that is sought in one folder."""
        if "/" in name:
            folder, _, leaf = name.rpartition("/")
            entries = self._entries(os.path.join(self._workspace.root, folder), leaf)
            return " ".join(entry for entry in entries if not entry.endswith("/")) or ABSENT
        if maker := self._workspace.prepared_python:
            return f"made by {maker.target}"
        interpreter = probe(self._workspace)
        found = []
        for folder in interpreter.search_path:
            if not (entries := self._entries(folder, name)):
                continue
            if folder in interpreter.standard:
                return _STANDARD
            if folder in interpreter.sites:
                places = self._versions(folder, name) or [name]
            else:
                places = [self._name(os.path.join(folder, entry)) for entry in entries]
            if any(not entry.endswith("/") for entry in entries):
                return ", ".join(places)
            found += places  # A part of a namespace package: later folders may add to it.
        if self.is_standard(name):
            return _STANDARD
        hooked = [self._version(record, name) for record in self._from_folders.get(name, ())]
        return ", ".join(dict.fromkeys(found + hooked)) or ABSENT

    def is_standard(self, name: str) -> bool:
        """One build of Python has such a module as a file, and another has it built in."""
        return (
            name in sys.stdlib_module_names
            or (not self._workspace.prepared_python and name in probe(self._workspace).built_in)
            or name.startswith("_sysconfigdata")
        )

    @cached_property
    def _from_folders(self) -> dict[str, list[Path]]:
        """An editable install may be on no path, and found by an import hook of its own."""
        found: dict[str, list[Path]] = {}
        for site in probe(self._workspace).sites:
            for origin in sorted(glob("*-info/direct_url.json", root_dir=site)):
                record = Path(site, origin).parent
                for name in _lines(record / "top_level.txt"):
                    found.setdefault(name, []).append(record)
        return found

    def _entries(self, folder: str, leaf: str) -> list[str]:
        """The files that make `leaf` a module in `folder`. A bare folder ends in a slash."""
        if folder not in self._listings:
            by_stem = self._listings.setdefault(folder, {})
            with suppress(OSError):
                for entry in sorted(os.listdir(folder)):
                    by_stem.setdefault(entry.partition(".")[0], []).append(entry)
        entries = []
        for entry in self._listings[folder].get(leaf, ()):
            if self._workspace.maker_of(self._name(os.path.join(folder, entry))):
                continue  # The identity of its prepare step stands for it.
            if entry in (f"{leaf}.py", f"{leaf}.pyc") or entry.endswith(".so"):
                entries.append(entry)
            elif entry == leaf and os.path.isdir(path := os.path.join(folder, leaf)):
                regular = os.path.isfile(os.path.join(path, "__init__.py"))
                entries.append(f"{leaf}/{'__init__.py' if regular else ''}")
        return entries

    def _versions(self, site: str, name: str) -> list[str]:
        if site not in self._owners:
            records = sorted(p.name for p in Path(site).glob("*-info"))
            self._owners[site] = self._workspace.cache.remember(
                ["distributions", records], lambda: _owners(Path(site), records)
            )
        return [
            self._version(Path(site, record), name) for record in self._owners[site].get(name, ())
        ]

    def _version(self, record: Path, name: str) -> str:
        label = record.stem.replace("-", " ", 1)
        try:
            origin = json.loads((record / "direct_url.json").read_bytes())
        except (OSError, ValueError):
            return label
        if origin.get("dir_info", {}).get("editable"):
            return f"editable {self._name(origin['url'].removeprefix('file://'))}"
        # From git or a folder, new code often keeps its old version number.
        files = [line for line in _lines(record / "RECORD") if _top_name(line) == name]
        return f"{label} ({digest(sorted(f for f in files if '.pyc,' not in f))[:8]})"

    def _name(self, path: str) -> str:
        workspace = self._workspace
        path = str(workspace.relocated(Path(path)))
        inside = is_inside(path, [str(workspace.repository)])
        return os.path.relpath(path, workspace.root) if inside else path


def _owners(site: Path, records: list[str]) -> dict[str, list[str]]:
    owners: dict[str, list[str]] = {}
    for record in records:
        lines = _lines(site / record / "RECORD") + _lines(site / record / "top_level.txt")
        starts = {line.partition("/")[0] for line in lines}
        for name in sorted(set(map(_top_name, starts))):
            owners.setdefault(name, []).append(record)
    return owners


def _top_name(line: str) -> str:
    return line.partition("/")[0].partition(",")[0].partition(".")[0].strip()


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []
