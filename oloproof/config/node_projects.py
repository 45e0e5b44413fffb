"""Reads a Node project's manifests, for its workspaces and the files that an install uses."""

import json
from glob import glob
from pathlib import Path
from typing import Any

PACKAGES = "node_modules"

_READ_BY_INSTALLS = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc"),
    *("pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", ".yarnrc.yml", "bun.lock"),
    *("patches/*", ".yarn/patches/*", "prisma/schema.prisma"),
)


def manifest(folder: Path) -> dict[str, Any]:
    """Its package.json, or nothing if that cannot be read."""
    try:
        return dict(json.loads((folder / "package.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def workspaces(folder: Path) -> list[Path]:
    """The folders of the packages that an install in this folder installs too."""
    listed = manifest(folder).get("workspaces") or _pnpm_workspaces(folder)
    patterns = listed.get("packages") if isinstance(listed, dict) else listed
    found = {
        folder / match
        for pattern in (patterns if isinstance(patterns, list) else ())
        for match in glob(str(pattern), root_dir=folder, recursive=True)
        if PACKAGES not in Path(match).parts
    }
    return sorted(each for each in found - {folder} if (each / "package.json").is_file())


def install_inputs(folder: Path) -> list[Path]:
    """The files that decide what an install in this folder gives."""
    return [
        home / match
        for home in (folder, *workspaces(folder))
        for pattern in _READ_BY_INSTALLS
        for match in sorted(glob(pattern, root_dir=home))
    ]


def _pnpm_workspaces(folder: Path) -> Any:
    if not (path := folder / "pnpm-workspace.yaml").is_file():
        return None
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(path)
    except YAMLError:
        return None
