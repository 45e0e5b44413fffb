"""`init`: a project that runs at once, and a workflow that gates pull requests."""

import json
import os
import shlex
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from oloproof.config.schemas import refresh_copies
from oloproof.config.workspace import repository_of
from oloproof.core.git import git
from oloproof.core.package import DATA
from oloproof.errors import UsageError, suggest
from oloproof.jobs.project import CONFIG
from oloproof.store.folder import Folder

STARTER = "starter"
NO_SOURCE = "REPLACE_WITH_THE_GIT_URL_OF_OLOPROOF"
_EXAMPLES = DATA / "examples"
_WITH_THE_STAND_IN = ("agent", "classifier", "rag")


def examples() -> dict[str, str]:
    """Each one's name, and the comment that opens its config."""
    return {
        config.parent.name: config.read_text(encoding="utf-8").split("\n")[1].removeprefix("# ")
        for config in sorted(_EXAMPLES.glob(f"*/{CONFIG}"))
    }


def example_files(name: str, folder: Path) -> dict[Path, bytes]:
    if name not in examples():
        raise UsageError(f"there is no example '{name}'. {suggest(name, examples())}")
    source = _EXAMPLES / name
    files = {
        folder / path.relative_to(source): path.read_bytes()
        for path in sorted(source.rglob("*"))
        if path.is_file()
        and not any(p.startswith((".", "__py")) for p in path.relative_to(source).parts)
    }
    if name in _WITH_THE_STAND_IN:
        files[folder / "server.py"] = (_EXAMPLES / "stand_in" / "server.py").read_bytes()
    if (readme := folder / "README.md").exists():
        files.pop(readme, None)
    return files


def workflow_file(folder: Path) -> dict[Path, bytes]:
    """It goes at the top of the repository, where GitHub looks. Empty if it is there already."""
    top = repository_of(folder.resolve())
    path = Path(os.path.relpath(top / ".github/workflows/oloproof.yml"))
    if path.is_file() and b"oloproof run --all" in path.read_bytes():
        return {}
    branch = git(top, "symbolic-ref", "--short", "refs/remotes/origin/HEAD") or ""
    branches = [branch.removeprefix("origin/")] if branch else ["main", "master"]
    text = (Path(__file__).parent / "github-workflow.yml").read_text(encoding="utf-8")
    for name, value in {
        "__BRANCHES__": branches,
        "__INSTALL__": f"pip install {shlex.quote(install_source())}",
    }.items():
        text = text.replace(name, json.dumps(value))
    return {path: text.encode()}


def install_source() -> str:
    """Where this oloproof came from. Never its bare name: on PyPI that is another program."""
    try:
        origin = json.loads(metadata.distribution("oloproof").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:"):
        clone = Path(unquote(urlsplit(url).path))
        url = git(clone, "remote", "get-url", "origin") or "" if (clone / ".git").exists() else ""
        commit = commit or git(clone, "rev-parse", "HEAD")
    if url.startswith("git@"):
        url = "https://" + url.removeprefix("git@").replace(":", "/", 1)
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https", "ssh"):
        return f"git+{NO_SOURCE}"
    if parts.scheme != "ssh":  # A clone's address may carry a token.
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
    return f"git+{url}@{commit}" if commit else url


def write_new(files: dict[Path, bytes], project: Path | None) -> None:
    """Write them all, or none if one exists. A new `project` gets the schemas for editors too."""
    if taken := [str(path) for path in files if os.path.lexists(path)]:
        raise UsageError(
            f"{', '.join(taken)} already exist{'s' * (len(taken) == 1)}, so nothing was written. "
            "Name another folder, as in `oloproof init evals`."
        )
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise UsageError(
            f"cannot write {error.filename}: {error.strerror}. Name another folder."
        ) from None
    if project is not None:
        refresh_copies(Folder(project))
