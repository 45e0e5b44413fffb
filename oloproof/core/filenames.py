"""What a file's name says about it: litter, a README, source code or a list of dependencies."""

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import translate

LITTER_FOLDERS = frozenset(
    (
        *(".git", ".hg", ".svn", ".jj", ".oloproof", "node_modules", "__pycache__"),
        *(".mypy_cache", ".ruff_cache", ".pytest_cache", ".import_linter_cache", ".hypothesis"),
        *(".pyre", ".pytype", ".tox", ".nox", ".eggs", ".direnv", ".pixi", "htmlcov"),
        *(".ipynb_checkpoints", ".turbo", ".parcel-cache", ".npm", ".pnpm-store", ".nyc_output"),
        *(".gradle", ".terraform", ".idea", ".vscode", ".vs", ".history", ".Trash"),
    )
)
VIRTUALENV_MARKS = ("pyvenv.cfg", "conda-meta")
SOURCE_ENDINGS = (
    *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".sh", ".bash"),
    *(".go", ".rs", ".rb", ".php", ".pl", ".java", ".kt", ".cs", ".c", ".cc", ".cpp", ".swift"),
)

_LITTER_NAMES = frozenset(
    (
        *(".git", ".DS_Store", "Thumbs.db", "desktop.ini", ".coverage", ".eslintcache"),
        *(".dmypy.json", "oloproof.labels.jsonl"),
    )
)
_LITTER_ENDINGS = ("~", ".swp", ".swo", ".swx", ".pyc", ".pyo", ".tsbuildinfo", ":Zone.Identifier")
_LITTER_STARTS = (".#", "._", "~$", ".~lock.", ".coverage.")
_LOG = re.compile(r"\.log(\.[\d_.-]+)?(\.gz)?$|(^|/)(nohup\.out$|logs?/)")
_README = re.compile(r"(?i)(^|/)readme([._-][\w-]{2,7})?(\.(md|markdown|rst|txt|adoc))?$")
_DEPENDENCIES = re.compile(
    r"""(?xi) (^|/) (
        [^/]*(requirements|constraints)[^/]*\.(txt|in|lock) | requirements/[^/]+\.(txt|in)
        | pyproject\.toml | setup\.(py|cfg) | Pipfile | pylock[^/]*\.toml | pixi\.toml
        | (environment|conda)[^/]*\.ya?ml | \.python-version | \.nvmrc | \.npmrc
        | patches/.+\.(patch|diff) | schema\.prisma
        | (package|package-lock|npm-shrinkwrap|composer|deno)\.json | pnpm-(lock|workspace)\.yaml
        | go\.(mod|sum) | Cargo\.toml | Gemfile | pom\.xml | build\.gradle(\.kts)? | bun\.lockb
        | (uv|poetry|pdm|pixi|Pipfile|yarn|bun|deno|Cargo|Gemfile|composer)\.lock
    ) $"""
)
_FOR_NODE = re.compile(r"(^|/)(package[\w-]*\.json|npm-|pnpm-|yarn\.|bun\.|\.npmrc|patches/)")
_PROJECT_MARKS = (".git", "oloproof.yaml", "oloproof.yml")
_NOT_DOTENV = (".yaml", ".yml", ".json", ".toml", ".py", ".js", ".md")


def is_litter_folder(leaf: str) -> bool:
    return leaf in LITTER_FOLDERS or leaf.endswith(".egg-info")


def is_litter_file(leaf: str) -> bool:
    """Whether an editor, a tool or the operating system left it there."""
    return (
        leaf in _LITTER_NAMES
        or leaf.endswith(_LITTER_ENDINGS)
        or leaf.startswith(_LITTER_STARTS)
        or (leaf[0] == "#" == leaf[-1])
    )


def is_log(name: str) -> bool:
    return ("log" in name or "nohup" in name) and bool(_LOG.search(name)) and not is_source(name)


def is_readme(path: str) -> bool:
    """Whether a file describes a project or its code. A README among documents is a document."""
    if not _README.search(path) or is_source(path):
        return False
    try:
        beside = os.listdir(os.path.dirname(path))
    except OSError:
        return False
    return any(
        leaf in _PROJECT_MARKS or is_source(leaf) or lists_dependencies(leaf) for leaf in beside
    )


def is_built_among_packages(name: str) -> bool:
    """Whether a file in `node_modules` is the project's own build output, and no package's."""
    return bool(re.search(r"(^|/)node_modules/\.(?!bin/|pnpm/)", name))


def is_source(name: str) -> bool:
    return name.endswith(SOURCE_ENDINGS)


def is_dotenv(name: str) -> bool:
    if ".env" not in name:
        return False
    leaf = os.path.basename(name)
    return leaf.endswith(".env") or (leaf.startswith(".env.") and not leaf.endswith(_NOT_DOTENV))


def lists_dependencies(name: str) -> bool:
    return bool(_DEPENDENCIES.search(name))


def is_for_node(name: str) -> bool:
    """Whether a dependency file is one of Node's."""
    return bool(_FOR_NODE.search(name))


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether one of these globs names a path, or a folder above it."""
    forms = [
        form + below
        for pattern in map(os.path.normpath, patterns)
        for form in (pattern, pattern.replace("**/", ""), pattern.removesuffix("/**"))
        for below in ("", "/*")
    ]
    if not forms:
        return lambda name: False
    expression = re.compile("|".join(map(translate, forms)))
    return lambda name: expression.match(name) is not None
