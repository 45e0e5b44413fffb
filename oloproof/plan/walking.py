"""Lists the files under a folder, without litter."""

import os
import stat
from collections.abc import Callable, Iterator

from oloproof.config.workspace import Workspace
from oloproof.core import filenames
from oloproof.core.file_state import is_inside


def walk(
    workspace: Workspace, top: str, is_excluded: Callable[[str], bool] = lambda name: False
) -> Iterator[tuple[str, os.stat_result]]:
    """The files under `top` that are not litter, nor in a folder that `is_excluded`.

    Links are followed, unless they lead back up.
    """

    def is_skipped(folder: os.DirEntry[str], name: str) -> bool:
        left_out = filenames.is_litter_folder(folder.name) or is_excluded(name)
        return left_out and not workspace.root.is_relative_to(folder.path)

    root = f"{workspace.root}/"
    pending: list[tuple[str, tuple[str, ...]]] = [(top, (os.path.realpath(top),))]
    while pending:
        folder, entered = pending.pop()
        try:
            with os.scandir(folder) as found:
                entries = {entry.name: entry for entry in found}
        except OSError:
            continue
        is_virtualenv = any(mark in entries for mark in filenames.VIRTUALENV_MARKS)
        if is_virtualenv and not workspace.root.is_relative_to(folder):
            continue
        name = folder[len(root) :] if folder.startswith(root) else workspace.name_of(folder)
        prefix = "" if name == "." else f"{name}/"
        for leaf, entry in entries.items():
            try:
                status = entry.stat()
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                if not filenames.is_litter_file(leaf):
                    yield prefix + leaf, status
            elif not stat.S_ISDIR(status.st_mode) or is_skipped(entry, prefix + leaf):
                continue
            elif not entry.is_symlink():
                pending.append((entry.path, entered))
            else:
                target, above = os.path.realpath(entry.path), (*entered, os.path.realpath(folder))
                if not any(is_inside(each, [target]) for each in above):
                    pending.append((entry.path, (*above, target)))
