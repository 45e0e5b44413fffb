"""Where and with what user code runs: its folder, its interpreter and its environment."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from oloproof.config import node_projects
from oloproof.config.checkout import Checkout
from oloproof.config.document import Section
from oloproof.config.environment import Environment, key_variables, placeholders_for, read_dotenv
from oloproof.config.interpreters import find_interpreter
from oloproof.config.text import read_text
from oloproof.core.canonical import digest
from oloproof.core.file_state import is_inside
from oloproof.core.posix import VIRTUALENV_PYTHON
from oloproof.core.prepared import Prepared
from oloproof.core.secrets import Secrets
from oloproof.errors import ConfigError, suggest
from oloproof.store.cache import ActionCache


@dataclass(frozen=True, eq=False, kw_only=True)
class Workspace(Checkout, Environment):
    """A checkout and an environment, with one step's interpreter and what that step leaves out."""

    python: str
    python_path: tuple[str, ...]
    cache: ActionCache
    texts: dict[Path, str] = field(default_factory=dict)  # Digests of the prompts and rubrics read.
    prepared: tuple[Prepared, ...] = ()  # The prepare steps that the code here runs beside.
    ignored_paths: tuple[str, ...] = ()
    ignored_if_written: tuple[str, ...] = ()  # For an evaluator, the system's `!` patterns.
    shared_paths: tuple[str, ...] = ()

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
        """With what this system leaves out. One with no prepare step tracks outputs as files."""
        changes: dict[str, Any] = {
            "ignored_paths": _exclusions(system, "inputs") + _exclusions(system, "code_paths"),
            "ignored_variables": _exclusions(system, "env"),
            "shared_paths": tuple(system["shared"] or ()) if system.is_valid("shared") else (),
            "outputs": all_outputs(system.document.top) if system.children("prepare") else (),
        }
        same = all(getattr(self, name) == value for name, value in changes.items())
        return self if same else replace(self, **changes)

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


def load_workspace(
    top: Section,
    cache: ActionCache,
    python: str | None = None,
    placeholders: Collection[str] | None = None,
) -> Workspace:
    """Make the workspace of a config.

    If there are `placeholders`, those keys and the config's own are filled in where unset.
    """
    root = top.document.path.parent
    repository = repository_of(root)
    env_file = root / top["env_file"]
    if "env_file" in top and env_file.is_dir():
        raise top.error("env_file", f"'{top['env_file']}' is a folder", "Name a file.")
    environ = (read_dotenv(env_file, True) if env_file.is_file() else {}) | dict(os.environ)
    named = key_variables(top.written)
    filled = {} if placeholders is None else placeholders_for([*placeholders, *named], environ)
    replaced = {name: environ[name] for name in filled if name in environ}
    environ |= filled
    secrets = Secrets(environ, named)
    secrets.learn(replaced)
    return Workspace(
        root=root,
        repository=repository,
        python=python or find_interpreter(top, repository, all_outputs(top))[0],
        python_path=tuple(top["python_path"]),
        env_file=env_file,
        environ=environ,
        secrets=secrets,
        placeholders=tuple(filled),
        cache=cache,
    ).for_system(top.child("system"))


def repository_of(folder: Path) -> Path:
    """The top of the git repository that holds a folder. Outside git, it is the folder itself."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def outputs_of(step: Section, root: Path) -> tuple[str, ...]:
    """A prepare step's outputs, from the config's folder. `index/` and `index/**` mean `index`.

    With `node_modules` come those of its workspaces, which one install fills together.
    """
    written = step["outputs"] if step.is_valid("outputs") else ()
    paths = [root / re.sub(r"/\*\*?$", "", output).replace("\0", "?") for output in written]
    for path in [path for path in paths if path.name == node_projects.PACKAGES]:
        paths += [each / path.name for each in node_projects.workspaces(path.parent)]
    return tuple(dict.fromkeys(os.path.relpath(path, root) for path in paths))


def all_outputs(top: Section) -> tuple[str, ...]:
    variants = top.child("variants")
    systems = [top.child("system"), *map(variants.child, variants.written)]
    steps = (step for system in systems for step in system.children("prepare"))
    return tuple(
        dict.fromkeys(
            output for step in steps for output in outputs_of(step, top.document.path.parent)
        )
    )


def _exclusions(system: Section, key: str) -> tuple[str, ...]:
    patterns = (system[key] or ()) if system.is_valid(key) else ()
    return tuple(pattern[1:] for pattern in patterns if pattern.startswith("!"))
