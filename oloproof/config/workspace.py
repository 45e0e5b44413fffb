"""Where and with what user code runs: its folder, its interpreter and its environment."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from oloproof.config.document import Section
from oloproof.config.environment import VARIABLE, key_variables, read_dotenv
from oloproof.config.interpreters import find_interpreter, is_virtualenv
from oloproof.config.text import read_text
from oloproof.core.canonical import digest
from oloproof.core.file_state import is_inside
from oloproof.core.posix import VIRTUALENV_PYTHON
from oloproof.core.prepared import Prepared
from oloproof.core.secrets import Secrets
from oloproof.errors import ConfigError, suggest
from oloproof.store.cache import ActionCache


@dataclass(frozen=True, eq=False)
class Workspace:
    root: Path
    repository: Path  # The root itself, outside git.
    python: str
    python_path: tuple[str, ...]
    env_file: Path
    environ: dict[str, str] = field(repr=False)
    secrets: Secrets
    cache: ActionCache
    ignored_paths: tuple[str, ...] = ()
    ignored_variables: tuple[str, ...] = ()
    texts: dict[Path, str] = field(default_factory=dict)  # Digests of the prompts and rubrics read.
    original: Path | None = None  # The working tree, when `repository` is a copy.
    commit: str | None = None  # Set if that copy is a git baseline's.
    outputs: tuple[str, ...] = ()  # Those of every prepare step in the config.
    prepared: tuple[Prepared, ...] = ()  # The prepare steps that the code here runs beside.
    shared_paths: tuple[str, ...] = ()
    ignored_if_written: tuple[str, ...] = ()  # For an evaluator, the system's `!` patterns.
    expansions: dict[str, str] = field(default_factory=dict)  # On a cluster, the coordinator's.
    withheld: tuple[str, ...] = ()  # On a cluster, the paths that only the coordinator has.

    def path_of(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.root, name))

    def is_env_file(self, name: str) -> bool:
        return os.path.normpath(self.env_file) == self.path_of(name)

    def existing(self, section: Section, key: str) -> Path:
        path = self.root / section[key]
        if not os.path.isfile(path):
            nearby = sorted(os.listdir(path.parent)) if os.path.isdir(path.parent) else []
            hint = f"Paths start from the config's folder. {suggest(path.name, nearby)}"
            raise section.error(key, f"there is no file '{section[key]}'", hint.strip())
        return Path(path)

    def read(self, section: Section, key: str) -> str:
        path = self.existing(section, key)
        text = read_text(path)
        self.texts[path] = digest(text)
        return text

    def refuse_file_name(self, section: Section, key: str, advice: str) -> None:
        """Where text is wanted, a file's name would be sent to the model as it stands."""
        if key in section and os.path.isfile(self.root / section[key].replace("\0", " ")):
            raise section.error(
                key, f"`{key}` takes the text itself, and this is a file's name", advice
            )

    def rewritten_texts(self) -> list[Path]:
        """The prompts and rubrics that no longer hold what was compiled."""
        changed = []
        for path, before in self.texts.items():
            try:
                if digest(read_text(path)) != before:
                    changed.append(path)
            except ConfigError:
                changed.append(path)
        return changed

    def for_system(self, system: Section) -> "Workspace":
        """With what this system leaves out of its inputs."""
        paths = _exclusions(system, "inputs") + _exclusions(system, "code_paths")
        variables = _exclusions(system, "env")
        shared = tuple(system["shared"] or ()) if system.is_valid("shared") else ()
        if (paths, variables, shared) == (
            self.ignored_paths,
            self.ignored_variables,
            self.shared_paths,
        ):
            return self
        return replace(self, ignored_paths=paths, ignored_variables=variables, shared_paths=shared)

    def for_evaluator(self, evaluator: Section) -> "Workspace":
        """With what this evaluator leaves out. What the system leaves out may matter to it."""
        return replace(self.with_exclusions_of(evaluator), ignored_if_written=self.ignored_paths)

    def with_exclusions_of(self, block: Section) -> "Workspace":
        """With this block's `!` patterns in place of the system's."""
        paths, variables = _exclusions(block, "inputs"), _exclusions(block, "env")
        return replace(self, ignored_paths=paths, ignored_variables=variables)

    def with_prepared(self, prepared: Sequence[Prepared]) -> "Workspace":
        """With what prepare steps give: untracked outputs, a virtualenv and namespaces."""
        if not prepared:
            return self
        outputs = (glob.escape(output) for each in prepared for output in each.outputs)
        python, environ = self.python, dict(self.environ)
        for each in prepared:
            if each.variable and each.identity:
                environ[each.variable] = each.identity
            if each.virtualenv:
                folder = environ["VIRTUAL_ENV"] = self.path_of(each.virtualenv)
                python = os.path.join(folder, VIRTUALENV_PYTHON)
                folders = [os.path.dirname(python), environ.get("PATH", os.defpath)]
                environ["PATH"] = os.pathsep.join(folders)
        return replace(
            self,
            python=python,
            environ=environ,
            ignored_paths=(*self.ignored_paths, *outputs),
            prepared=tuple(prepared),
        )

    @property
    def prepared_python(self) -> Prepared | None:
        """The prepare step that makes this workspace's virtualenv, if one does."""
        return next((each for each in reversed(self.prepared) if each.virtualenv), None)

    def maker_of(self, name: str) -> Prepared | None:
        """The prepare step among whose outputs this path lies."""
        return next((each for each in self.prepared if is_inside(name, each.outputs)), None)

    def name_of(self, path: str | Path) -> str:
        """The inverse of `path_of`."""
        return os.path.relpath(path, self.root)

    def dotenv_variables(self) -> dict[str, str]:
        """What the `env_file` says, whether or not the real environment overrides it."""
        return read_dotenv(self.env_file, True) if self.env_file.is_file() else {}

    def ignores_variable(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.ignored_variables)

    def named_in(self, text: str) -> dict[str, str]:
        """What each `${VAR}` there stands for, but for secrets."""
        names = (name for name, _ in VARIABLE.findall(text) if not self.secrets.covers(name))
        return {name: self.environ.get(name, "") for name in names}

    def relocated(self, path: Path) -> Path:
        """Where a path of the working tree is to be found, when a commit's copy is being built."""
        if self.original is None or not path.is_relative_to(self.original):
            return path
        return self.repository / path.relative_to(self.original)

    def relocated_text(self, text: str) -> str:
        """An argument or a variable's value, with its paths into the working tree relocated."""
        if self.original is None or str(self.original) not in text:
            return text

        def moved(match: re.Match[str]) -> str:
            path = Path(match[0])
            remade = is_inside(self.name_of(self.relocated(path)), self.outputs)
            if not remade and any(map(is_virtualenv, (path, *path.parents))):
                return match[0]  # A virtualenv only works where it is.
            return str(self.repository) + match[1]

        inside = rf"(?<![\w.-]){re.escape(str(self.original))}((?:/[^\s:;,'\"]*)?)(?![\w.-])"
        return re.sub(inside, moved, text)

    def expand(self, section: Section, key: str, *, secrets: bool = False) -> str:
        """The value with `${VAR}` filled in. A secret stays `${VAR}` unless `secrets` is set."""
        try:
            return self.substitute(str(section[key]), secrets=secrets)
        except KeyError as error:
            name = error.args[0]
            hint = f"Set it, put it in {self.env_file.name}, or write ${{{name}:-default}}."
            raise section.error(key, f"the variable {name} is not set", hint) from None

    def substitute(self, text: str, *, secrets: bool = True) -> str:
        def fill(match: re.Match[str]) -> str:
            name, default = match.groups()
            value = self.expansions.get(name, self.environ.get(name)) or default
            if not secrets and self.secrets.covers(name, value):
                return f"${{{name}}}"
            if value is None:
                raise KeyError(name)
            return value

        return VARIABLE.sub(fill, text)


def load_workspace(top: Section, cache: ActionCache, python: str | None = None) -> Workspace:
    root = top.document.path.parent
    repository = repository_of(root)
    env_file = root / top["env_file"]
    if "env_file" in top and env_file.is_dir():
        raise top.error("env_file", f"'{top['env_file']}' is a folder", "Name a file.")
    environ = (read_dotenv(env_file, True) if env_file.is_file() else {}) | dict(os.environ)
    variants = top.child("variants")
    systems = [top.child("system"), *map(variants.child, variants.written)]
    steps = [step for system in systems for step in system.children("prepare")]
    outputs = tuple(dict.fromkeys(output for step in steps for output in outputs_of(step)))
    return Workspace(
        root,
        repository,
        python or find_interpreter(top, repository, outputs),
        tuple(top["python_path"]),
        env_file,
        environ,
        Secrets(environ, key_variables(top.written)),
        cache,
        outputs=outputs,
    ).for_system(top.child("system"))


def repository_of(folder: Path) -> Path:
    """The folder itself, outside git."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def outputs_of(step: Section) -> tuple[str, ...]:
    """A prepare step's outputs, from the config's folder. `index/` and `index/**` mean `index`."""
    root = step.document.path.parent
    written = step["outputs"] if step.is_valid("outputs") else ()
    paths = (root / re.sub(r"/\*\*?$", "", output).replace("\0", "?") for output in written)
    return tuple(dict.fromkeys(os.path.relpath(path, root) for path in paths))


def _exclusions(system: Section, key: str) -> tuple[str, ...]:
    patterns = (system[key] or ()) if system.is_valid(key) else ()
    return tuple(pattern[1:] for pattern in patterns if pattern.startswith("!"))
