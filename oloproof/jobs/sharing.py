"""The team's cache: `cache push`, `pull` and `prune`, and the pull before a build."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from oloproof.compiler.suite import Suite
from oloproof.core.values import count
from oloproof.errors import ConfigError, OloproofError, UsageError, require_extra
from oloproof.jobs.project import Project

if TYPE_CHECKING:
    from oloproof.store.packs.packing import Counts
    from oloproof.store.packs.remote import Remote

_BEFORE_A_BUILD_SECONDS = 5
_WHEN_ASKED_SECONDS = 30
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|(?<=\?)\S+")
_EMPTY = (
    "Warning: the team's cache at {} is empty. If it should not be, check `cache.remote`, and that "
    "its folder is mounted."
)

Say = Callable[[str], None]


def has_remote(suite: Suite) -> bool:
    return "cache" in suite.top


def pull_once(project: Project, suite: Suite, notice: Say) -> bool:
    """Pull because something is stale. Gives whether anything was new. A failure only warns."""
    if not has_remote(suite) or project.has_pulled:
        return False
    project.has_pulled = True
    try:
        new = pull(project, suite, notice, patience=_BEFORE_A_BUILD_SECONDS)
    except OloproofError as error:
        why = error.problems[0].message if isinstance(error, ConfigError) else error
        notice(f"Warning: going on without the team's cache: {why}")
        return True  # Some packs may have come before the failure.
    if any(new):
        notice(f"Pulled {in_words(new)} from the team's cache.")
    return any(new)


def pull(
    project: Project,
    suite: Suite,
    warn: Say,
    prefers_remote: bool = False,
    patience: float = _WHEN_ASKED_SECONDS,
) -> "Counts":
    """Import the packs that this store does not hold. The caller holds the build lock."""
    from oloproof.store.packs.format import MOST_BYTES, NAME, BadPack, first_shared
    from oloproof.store.packs.packing import Counts
    from oloproof.store.packs.unpacking import held_packs, unpack

    @contextmanager
    def unless_bad(name: str) -> Iterator[None]:
        try:
            yield
        except BadPack as error:
            warn(f"Warning: the pack {name} is skipped, because {error}.")

    evidence, total, fetched = project.evidence, Counts(), []
    held = set() if prefers_remote else set(held_packs(evidence))
    with _opened(project, suite, patience) as remote, _scratch() as folder:
        packs = {name: each for name, each in remote.list().items() if NAME.fullmatch(name)}
        if not packs:
            warn(_EMPTY.format(remote.shown))
        for name in sorted(packs.keys() - held):
            with unless_bad(name):
                if packs[name].size > MOST_BYTES:
                    raise BadPack(f"it is over {MOST_BYTES // 10**6} MB")
                remote.get(name, folder / name, MOST_BYTES)
                fetched.append((first_shared(folder / name), name))
        # In either order, the result that ends up in use is the one that was shared last.
        for shared_at, name in sorted(fetched, reverse=not prefers_remote):
            with unless_bad(name):
                if prefers_remote:
                    evidence.next_generation()
                total = total.plus(unpack(evidence, folder / name, shared_at, prefers_remote))
    return total


def push(project: Project, suite: Suite) -> "Counts":
    """Upload all that the remote lacks. The caller holds the build lock."""
    from oloproof.store.packs.format import MOST_BYTES, name_of
    from oloproof.store.packs.packing import Counts, packings

    total = Counts()
    with _opened(project, suite, _WHEN_ASKED_SECONDS) as remote, _scratch() as folder:
        sizes = {name: each.size for name, each in remote.list().items()}
        for packing in packings(project.evidence, sizes):
            packing.write(path := folder / "new")
            if (size := path.stat().st_size) > MOST_BYTES:
                raise UsageError(
                    f"the pack would be {size // 10**6:,} MB, and the limit is "
                    f"{MOST_BYTES // 10**6}. Drop old results with `oloproof clean --keep 1`."
                )
            remote.put(path, name := name_of(path))
            packing.mark_pushed(name, size)
            total = total.plus(packing.counts)
    return total


def prune(project: Project, suite: Suite, days: float) -> int:
    """Delete old packs, and what killed pushes left. Gives how many files went."""
    from oloproof.store.packs.format import NAME

    with _opened(project, suite, _WHEN_ASKED_SECONDS) as remote:
        limit = time.time() - days * 86400
        old = [n for n, each in remote.list().items() if NAME.match(n) and each.written_at <= limit]
        for name in old:
            remote.delete(name)
    return len(old)


def in_words(counts: "Counts") -> str:
    nouns = ("result", "model call", "run")
    *first, last = (count(n, noun) for n, noun in zip(counts, nouns, strict=True) if n)
    return f"{', '.join(first)} and {last}" if first else last


@contextmanager
def _opened(project: Project, suite: Suite, patience: float) -> Iterator["Remote"]:
    """Each project has a folder of its own there, so that several suites can share one remote."""
    from oloproof.store.packs.remote import Remote, RemoteError

    if not has_remote(suite):
        raise UsageError(
            f"{project.config.name} has no team cache. Add `cache: {{remote: URL}}` to it."
        )
    require_extra("cache", "the team's cache", "fsspec")
    section, workspace = suite.top.child("cache"), suite.workspace
    if not (url := workspace.expand(section, "remote", secrets=True).rstrip("/")):
        raise section.error("remote", "the remote is empty", "Set its variable.")
    folder = re.sub(r"[^\w-]", "_", str(suite.options.project))

    def mask(text: str) -> str:
        return _CREDENTIALS.sub("…", workspace.secrets.mask(text))

    with closing(
        Remote(f"{url}/{folder}", project.root, workspace.environ, mask, patience)
    ) as remote:
        try:
            yield remote
        except RemoteError as error:
            raise RemoteError(
                f"{mask(url)} cannot be used ({error}). Check `cache.remote` and your credentials."
            ) from None


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="oloproof-packs-") as name:
        yield Path(name)
