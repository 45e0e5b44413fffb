"""The project as it is now: the present digest of anything that a log can name."""

import os
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from oloproof.config.environment import read_dotenv
from oloproof.config.interpreters import is_virtualenv
from oloproof.config.workspace import Workspace
from oloproof.core import file_state, filenames
from oloproof.core.canonical import digest, digest_bytes
from oloproof.core.file_state import ABSENT, UNREAD, UNTRACKED
from oloproof.core.prepared import NAMESPACE_PREFIX, Prepared
from oloproof.core.records import Read
from oloproof.errors import ConfigError
from oloproof.plan import installed
from oloproof.plan.digests import file_digest
from oloproof.plan.packages import Packages
from oloproof.plan.syntax import syntax_digest
from oloproof.plan.walking import walk
from oloproof.worker.interpreter import probe

NOTES = frozenset(
    (
        *("written", "writable", "made", "outside", "withheld"),
        *("program", "subprocess", "native", "incremental"),
        *("died", "installed", "copied", "env_file", "host", "driver"),
    )
)
"""Kinds of entry that have no digest. They lead to a warning, or to reads being assumed."""

OF_A_CRASH = frozenset(("secret", "secrets", "dotenv secrets"))
"""Kinds of entry that say whether secrets are set, which is an input of a crash alone."""

PATHS = frozenset(("module", "file", "source", "dotenv", "database", "folder", "entries", "probe"))

NO_VARIABLES = digest({})

PENDING = "#pending"
"""Stands for what cannot be known until a prepare step has run. It matches nothing stored."""

# These say where the code runs, not what it does. They differ between a laptop and CI.
_MACHINE_NAMES = (
    *("PATH", "PATHEXT", "HOME", "LOGNAME", "LNAME", "SHELL", "SHLVL", "_", "PWD", "OLDPWD"),
    *("TMP", "TMPDIR", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "XDG_*", "NETRC", "DISPLAY"),
    *("TERM", "TERM_PROGRAM*", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "TTY_*", "REQUEST_METHOD"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_*", "SSLKEYLOGFILE"),
    *("*_CA_BUNDLE", "PYTHON[!_]*", "PYTHON_COLORS", "_PYTHON*", "VIRTUAL_ENV", "CONDA_PREFIX"),
    *("LD_LIBRARY_PATH", "*_NUM_THREADS", "MALLOC_*", "CUDA_VISIBLE_DEVICES"),
    f"{NAMESPACE_PREFIX}*",  # The identity of its step stands for each of these.
)


class Snapshot:
    """Gives the current digest of any file, variable or package.

    Each thing is looked at once. Make another snapshot to look again.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._packages = Packages(workspace)
        self._seen: dict[tuple[str, str], str] = {}
        self.is_standard_module = self._packages.is_standard
        self.is_systems_exclusion = filenames.matcher(workspace.ignored_if_written)
        path_of, ignored = workspace.path_of, workspace.ignored_paths
        self._lookers: dict[str, Callable[[str], str]] = {
            "module": self._module,
            "file": lambda name: file_digest(path_of(name), workspace.cache),
            "source": lambda name: file_digest(path_of(name), workspace.cache),
            "database": self._database,
            "folder": lambda name: file_state.of_folder(path_of(name), name, ignored),
            "entries": lambda name: file_state.of_folder(path_of(name), name, ignored, True),
            "probe": self._probe,
            "dotenv": self._dotenv,
            "overrides": self._overrides,
            "env": self._variable,
            "setting": self._setting,
            "secret": lambda name: "set" if workspace.environ.get(name) else ABSENT,
            "secrets": lambda pattern: self._secret_names(workspace.environ, pattern),
            "dotenv secrets": lambda name: self._secret_names(self._variables_in(name) or {}, "*"),
            "import": self._packages.resolve,
            "python": self._python_version,
            "python packages": lambda program: installed.python_digest(
                installed.python_sites(workspace, program)
            ),
            "package source": self._package_source,
            "prepared": self._prepared,
            "namespace": lambda name: workspace.environ.get(name, ""),
            "node packages": lambda name: installed.node_digest(path_of(name)),
            "escaped": lambda _: "never fresh",
            "edited": lambda _: "never fresh",
        }

    def digest(self, kind: str, name: str) -> str:
        if (kind, name) not in self._seen:
            self._seen[kind, name] = self._lookers[kind](name)
        return self._seen[kind, name]

    def is_current(self, read: Read, crashed: bool = False) -> bool:
        """Whether the read would give today what it gave then."""
        if read.kind in PATHS and self._workspace.maker_of(read.name):
            return False  # It was read before a prepare step made it.
        if read.kind in NOTES or self.leaves_out(read):
            return True
        if read.kind == "secret" and self.is_setting(read.name):
            return False
        if read.kind in OF_A_CRASH and not crashed:
            return True
        return read.digest == self.digest(read.kind, read.name)

    def normalize(self, read: Read) -> Read | None:
        """A child's entry in the form that is stored, or None if it is no input."""
        kind, name, seen = read
        if kind in ("env", "setting") and name.startswith(NAMESPACE_PREFIX):
            return Read("namespace", name, self.digest("namespace", name))
        if self._workspace.prepared and self._concerns_outputs(read):
            return self._as_prepared(read)
        if kind in NOTES or kind in ("python", "escaped"):
            return read
        if kind == "env" and self._workspace.secrets.covers(name):
            return Read("secret", name, self.digest("secret", name))
        if (kind, name) == ("import", "oloproof") or (kind == "env" and _is_machine_name(name)):
            return None
        if kind == "probe" and self.is_litter(name):
            return None
        if kind == "probe" and self.is_dotenv(name):
            kind, seen = "dotenv", UNREAD
        elif kind == "file" and self.is_dotenv(name):
            kind = "dotenv"
        if self.leaves_out(read):
            return Read(kind, name, UNTRACKED)
        if UNREAD in seen:
            return Read(kind, name, self._lookers[kind](name))
        if kind in ("module", "dotenv"):
            # The child saw bytes. If they have changed since, its digest stays and never matches.
            settled = self._lookers[kind](name)
            same = file_state.of_file(self._workspace.path_of(name)) == seen
            return Read(kind, name, settled if same else f"raw {seen}")
        return read if kind in PATHS else Read(kind, name, self.digest(kind, name))

    def leaves_out(self, read: Read) -> bool:
        if read.kind in PATHS:
            return file_state.is_ignored(read.name, self._workspace.ignored_paths)
        is_variable = read.kind in ("env", "setting", "secret")
        return is_variable and self._workspace.ignores_variable(read.name)

    def is_dotenv(self, name: str) -> bool:
        return filenames.is_dotenv(name) or self._workspace.is_env_file(name)

    def is_litter(self, name: str) -> bool:
        """Whether a path is litter, or lies in a folder that is."""
        path, root = Path(self._workspace.path_of(name)), self._workspace.root
        if root.is_relative_to(path):
            return False
        if filenames.is_litter_file(path.name) or filenames.is_log(name):
            return True
        folders = (each for each in (path, *path.parents) if not root.is_relative_to(each))
        return any(
            filenames.is_litter_folder(each.name) or each.name == ".venv" or is_virtualenv(each)
            for each in folders
        )

    def is_setting(self, variable: str, value: str | None = None) -> bool:
        """Whether a variable can change a result. Its value is the environment's by default."""
        workspace = self._workspace
        return not (
            workspace.secrets.covers(variable, value)
            or _is_machine_name(variable)
            or workspace.ignores_variable(variable)
        )

    def _concerns_outputs(self, read: Read) -> bool:
        workspace = self._workspace
        if read.kind == "import":
            return "/" not in read.name and workspace.prepared_python is not None
        if read.kind == "probe" and read.name != ".":  # A step may make its outputs' parents.
            outputs = (output for each in workspace.prepared for output in each.outputs)
            if any(file_state.is_inside(output, [read.name]) for output in outputs):
                return True
        named = read.kind in PATHS or read.kind in ("written", "writable", "made", "withheld")
        return named and workspace.maker_of(read.name) is not None

    def _as_prepared(self, read: Read) -> Read | None:
        """A read of a step's outputs counts as a read of that step's identity."""
        maker = self._workspace.maker_of(read.name) if read.kind in PATHS else None
        if maker is None or maker.is_own:
            return None
        only_looked = read.kind in ("probe", "folder", "entries")
        return None if maker.identity is None and only_looked else prepared_read(maker)

    def _package_source(self, name: str) -> str:
        workspace = self._workspace
        names = (each for each, _ in walk(workspace, workspace.path_of(name)))
        kept = (
            n for n in names if not (self.leaves_out(Read("file", n, "")) or filenames.is_log(n))
        )
        return digest({each: self.digest("file", each) for each in kept})

    def _prepared(self, target: str) -> str:
        found = (each.identity for each in self._workspace.prepared if each.target == target)
        return next(found, None) or PENDING

    def _python_version(self, _: str) -> str:
        if maker := self._workspace.prepared_python:
            return maker.python or ABSENT
        return probe(self._workspace).version

    def _module(self, name: str) -> str:
        try:
            source = Path(self._workspace.path_of(name)).read_bytes()
        except OSError:
            return ABSENT
        key = ["syntax", digest_bytes(source)]
        return str(self._workspace.cache.remember(key, lambda: syntax_digest(source)))

    def _database(self, name: str) -> str:
        cache = self._workspace.cache
        path = self._workspace.path_of(name)
        return file_state.of_database(path, lambda each: file_digest(each, cache))

    def _probe(self, name: str) -> str:
        workspace = self._workspace
        original = str(workspace.original) if workspace.original else None
        return file_state.of_probe(workspace.path_of(name), str(workspace.repository), original)

    def _dotenv(self, name: str) -> str:
        """A file of nothing but secrets is the same as none, which is what CI has."""
        if (values := self._variables_in(name)) is None:
            return file_state.of_file(self._workspace.path_of(name))
        self._workspace.secrets.learn(values)  # The application may load this file itself.
        return digest(self._settings_among(values))

    def _overrides(self, name: str) -> str:
        """Where the `env_file` and the environment disagree. Code may let the file win."""
        environ, values = self._workspace.environ, self._workspace.dotenv_variables()
        self._workspace.secrets.learn(values)
        return digest(
            self._settings_among({n: v for n, v in values.items() if v != environ.get(n)})
        )

    def _variables_in(self, name: str) -> dict[str, str] | None:
        path = self._workspace.path_of(name)
        try:
            return read_dotenv(Path(path), False) if os.path.isfile(path) else {}
        except ConfigError:
            return None

    def _variable(self, name: str) -> str:
        value = self._workspace.environ.get(name)
        return ABSENT if value is None else digest(self._workspace.secrets.public_part(value))

    def _setting(self, pattern: str) -> str:
        environ = self._workspace.environ
        found = self._settings_among({n: environ[n] for n in environ if _is_named(n, pattern)})
        return digest(found) if found else ABSENT

    def _settings_among(self, values: Mapping[str, str]) -> dict[str, str]:
        public_part = self._workspace.secrets.public_part
        return {n: public_part(value) for n, value in values.items() if self.is_setting(n, value)}

    def _secret_names(self, values: Mapping[str, str], pattern: str) -> str:
        covers = self._workspace.secrets.covers
        names = (n for n, value in values.items() if _is_named(n, pattern) and value)
        return digest(sorted(name for name in names if covers(name, values[name])))


def prepared_read(maker: Prepared) -> Read:
    return Read("prepared", maker.target, maker.identity or ABSENT)


def _is_named(variable: str, pattern: str) -> bool:
    return fnmatchcase(variable.upper(), pattern)


def _is_machine_name(variable: str) -> bool:
    globs = (pattern for pattern in _MACHINE_NAMES if "*" in pattern)
    return variable.upper() in _MACHINE_NAMES or any(_is_named(variable, each) for each in globs)
