"""The files of the repository that a step might read, for when its reads cannot be seen."""

import glob
import os
import re
import stat
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from oloproof.config.workspace import Workspace
from oloproof.core import filenames
from oloproof.core.canonical import digest
from oloproof.core.file_state import is_inside
from oloproof.core.git import git
from oloproof.errors import UsageError
from oloproof.plan.digests import file_digests, state_digest
from oloproof.plan.snapshot import NO_VARIABLES, Snapshot
from oloproof.plan.suite_files import suite_files
from oloproof.plan.walking import walk
from oloproof.store.logs import Listing, Logs

MOST_FILES = 500_000
_MAYBE_UNREAD = re.compile(r"[Rr](?i:eadme)|log|nohup|\.ya?ml")  # A quick first sieve.


class Repository:
    """A listing of the repository's files.

    One look at the files, taken when it is first needed. Names are from the config's folder.
    """

    def __init__(self, workspace: Workspace, logs: Logs) -> None:
        self._workspace = workspace
        self._logs = logs
        self._is_excluded = filenames.matcher(
            [*workspace.ignored_paths, *map(glob.escape, workspace.outputs)]
        )

    @cached_property
    def statuses(self) -> dict[str, os.stat_result]:
        """Each file that could matter: all but litter, READMEs, outputs and suites' files."""
        found = dict(walk(self._workspace, str(self._workspace.repository), self._is_excluded))
        if self._workspace.ignored_paths or self._workspace.outputs:
            found = {name: status for name, status in found.items() if not self._is_excluded(name)}
        self._note_redirections(found)
        for name in self.unread(found):
            found.pop(name, None)
        return found

    @cached_property
    def listing(self) -> Listing:
        """A dotenv file counts by its variables, and the `env_file`'s are assumed one by one."""
        workspace, statuses = self._workspace, dict(self.statuses)
        if len(statuses) > MOST_FILES:
            raise UsageError(
                f"{workspace.repository} has over {MOST_FILES:,} files, and a step whose reads "
                "cannot be seen depends on them all. List what it reads under `inputs`."
            )
        statuses.pop(workspace.name_of(workspace.env_file), None)
        remember = workspace.commit is None
        listing = file_digests(str(workspace.root), statuses, workspace.cache, remember)
        snapshot = Snapshot(workspace)
        for name, status in statuses.items():
            if filenames.is_dotenv(name):
                listing[name] = snapshot.digest("dotenv", name)
                if listing[name] == NO_VARIABLES:
                    del listing[name]
            elif status.st_mode & stat.S_IXUSR:
                listing[name] += "x"
        return listing

    @cached_property
    def digest(self) -> str:
        """The listing's digest. While no file's status changes, it is known without the listing."""
        workspace = self._workspace
        if (state := state_digest(self.statuses)) is None:
            return digest(self.listing)
        dotenv_rules = [workspace.ignored_variables, sorted(workspace.secrets.named)]
        key = ["repository", state, workspace.name_of(workspace.env_file), dotenv_rules]
        return str(workspace.cache.remember(key, lambda: digest(self.listing)))

    def look_now(self) -> Listing:
        """Take the look at this moment, unless it has been taken."""
        return self.listing

    def listing_if_used(self) -> Listing | None:
        """The listing, if any result has been checked against this look or made under it."""
        return self.listing if vars(self).keys() & {"listing", "digest"} else None

    def unread(self, names: Collection[str]) -> set[str]:
        """Those of `names`, and other files, that a step is assumed not to read."""
        outputs = self._workspace.outputs
        found = {name for name in names if is_inside(name, outputs)} if outputs else set()
        names = [*filter(_MAYBE_UNREAD.search, names)]
        found |= suite_files(self._workspace, names) | self._logs.outputs()
        found.update(name for name in names if self._is_readme(name))
        # A log that has been committed is data.
        found.update(n for n in names if filenames.is_log(n) and not self.is_tracked(n))
        return found

    def leaves_out(self, name: str) -> bool:
        """Whether a file that an earlier listing had would be in none today."""
        return self._is_excluded(name) or name in self._outputs

    def is_tracked(self, name: str) -> bool:
        path = self._workspace.path_of(name)
        return os.path.relpath(path, self._workspace.repository) in self._tracked

    def _is_readme(self, name: str) -> bool:
        return filenames.is_readme(self._workspace.path_of(name))

    @cached_property
    def _outputs(self) -> set[str]:
        return self._logs.outputs()

    @cached_property
    def _tracked(self) -> set[str]:
        workspace = self._workspace
        if workspace.original and workspace.commit:
            listed = git(workspace.original, "ls-tree", "-rz", "--name-only", workspace.commit)
        else:
            listed = git(workspace.repository, "ls-files", "-z", "--recurse-submodules")
        return set((listed or "").split("\0"))

    def _note_redirections(self, statuses: dict[str, os.stat_result]) -> None:
        """In `oloproof run > out.txt`, out.txt is a file that the command writes."""
        for descriptor in (1, 2):
            with suppress(OSError):
                if stat.S_ISREG((own := os.fstat(descriptor)).st_mode):
                    for name, status in statuses.items():
                        if os.path.samestat(own, status):
                            self._logs.add_output(name)
