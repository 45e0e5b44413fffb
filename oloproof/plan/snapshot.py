"""The project as it is now: the present digest of anything that a trace can name."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from oloproof.config.workspace import Workspace, read_dotenv
from oloproof.core.canonical import digest, digest_bytes
from oloproof.core.records import Read
from oloproof.errors import ConfigError
from oloproof.plan.packages import Packages
from oloproof.plan.syntax import syntax_digest
from oloproof.worker.child import fingerprints
from oloproof.worker.child.fingerprints import ABSENT, UNTRACKED
from oloproof.worker.interpreter import probe

NOTES = frozenset(("written", "writable", "subprocess", "native", "outside", "secret", "withheld"))
"""Kinds of entry that lead to a warning, and never make a result stale."""

PATHS = frozenset(("module", "file", "dotenv", "database", "folder"))

# These say where the code runs, not what it does. They differ between a laptop and CI.
_MACHINE_NAMES = (
    *("PATH", "PATHEXT", "HOME", "LOGNAME", "LNAME", "SHELL", "SHLVL", "_", "PWD", "OLDPWD"),
    *("TMP", "TMPDIR", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "XDG_*", "NETRC", "DISPLAY"),
    *("TERM", "TERM_PROGRAM*", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "TTY_*", "REQUEST_METHOD"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_*", "SSLKEYLOGFILE"),
    *("*_CA_BUNDLE", "PYTHON[!_]*", "PYTHON_COLORS", "_PYTHON*", "VIRTUAL_ENV", "CONDA_PREFIX"),
    *("LD_LIBRARY_PATH", "*_NUM_THREADS", "MALLOC_*", "CUDA_VISIBLE_DEVICES"),
)
_NOT_DOTENV = (".yaml", ".yml", ".json", ".toml", ".py", ".js", ".md")


class Snapshot:
    """Each thing is looked at once. Make another snapshot to look again."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._packages = Packages(workspace)
        self._seen: dict[tuple[str, str], str] = {}
        self._lookers: dict[str, Callable[[str], str]] = {
            "module": self._module,
            "file": lambda name: fingerprints.of_file(self._workspace.path_of(name)),
            "database": lambda name: fingerprints.of_database(self._workspace.path_of(name)),
            "folder": lambda name: fingerprints.of_folder(
                self._workspace.path_of(name), name, workspace.ignored_paths
            ),
            "dotenv": self._dotenv,
            "env": self._variable,
            "setting": self._setting,
            "import": self._packages.resolve,
            "python": lambda _: probe(workspace).version,
            "escaped": lambda _: "never fresh",
        }

    def digest(self, kind: str, name: str) -> str:
        if (kind, name) not in self._seen:
            self._seen[kind, name] = self._lookers[kind](name)
        return self._seen[kind, name]

    def holds(self, read: Read) -> bool:
        if read.kind in NOTES or self.leaves_out(read):
            return True
        return read.digest == self.digest(read.kind, read.name)

    def settle(self, read: Read) -> Read | None:
        """A child's entry in the form that is stored, or None if it is no input."""
        kind, name, seen = read
        if kind in NOTES or kind in ("python", "escaped"):
            return read
        if kind == "env" and self._workspace.secrets.covers(name):
            return Read("secret", name, "")
        if (kind, name) == ("import", "oloproof") or (kind == "env" and not self._counts(name)):
            return None
        if kind == "file" and self.is_dotenv(name):
            kind = "dotenv"
        if self.leaves_out(read):
            return Read(kind, name, UNTRACKED)
        if kind in ("module", "dotenv"):
            # The child saw bytes. If they have changed since, its digest stays and never matches.
            settled = self._lookers[kind](name)
            same = fingerprints.of_file(self._workspace.path_of(name)) == seen
            return Read(kind, name, settled if same else f"raw {seen}")
        return read if kind in PATHS else Read(kind, name, self.digest(kind, name))

    def leaves_out(self, read: Read) -> bool:
        if read.kind in PATHS:
            return fingerprints.is_ignored(read.name, self._workspace.ignored_paths)
        return read.kind in ("env", "setting") and self._workspace.ignores_variable(read.name)

    def is_dotenv(self, name: str) -> bool:
        leaf = os.path.basename(name)
        return (
            self._workspace.is_env_file(name)
            or leaf.endswith(".env")
            or (leaf.startswith(".env.") and not leaf.endswith(_NOT_DOTENV))
        )

    def _module(self, name: str) -> str:
        try:
            source = Path(self._workspace.path_of(name)).read_bytes()
        except OSError:
            return ABSENT
        key = ["syntax", digest_bytes(source)]
        return str(self._workspace.cache.remember(key, lambda: syntax_digest(source)))

    def _dotenv(self, name: str) -> str:
        """A file of nothing but secrets is the same as none, which is what CI has."""
        path = self._workspace.path_of(name)
        try:
            values = read_dotenv(Path(path), False) if os.path.isfile(path) else {}
        except ConfigError:
            return fingerprints.of_file(path)
        secrets = self._workspace.secrets
        for variable in filter(secrets.covers, values):
            secrets.add(variable, values[variable])  # The application may load this file itself.
        return digest({name: value for name, value in values.items() if self._matters(name)})

    def _variable(self, name: str) -> str:
        value = self._workspace.environ.get(name)
        return ABSENT if value is None else digest(value)

    def _setting(self, pattern: str) -> str:
        environ = self._workspace.environ
        names = [n for n in environ if fnmatchcase(n.upper(), pattern) and self._matters(n)]
        return digest({name: environ[name] for name in names}) if names else ABSENT

    def _counts(self, variable: str) -> bool:
        if self._workspace.secrets.covers(variable):
            return False
        return not any(fnmatchcase(variable.upper(), pattern) for pattern in _MACHINE_NAMES)

    def _matters(self, variable: str) -> bool:
        return self._counts(variable) and not self._workspace.ignores_variable(variable)
