"""`init`: a project that runs at once, and a workflow that gates pull requests."""

import json
import os
import re
import shlex
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from oloproof.config.json_schema import parse_data
from oloproof.config.schemas import refresh_copies
from oloproof.config.text import read_text
from oloproof.config.workspace import repository_of
from oloproof.core.git import git
from oloproof.core.package import DATA
from oloproof.errors import ConfigError, UsageError, suggest
from oloproof.jobs.project import CONFIG
from oloproof.jobs.suites import suites_below
from oloproof.store.folder import Folder

STARTER = "starter"
NO_SOURCE = "REPLACE_WITH_THE_GIT_URL_OF_OLOPROOF"
_EXAMPLES = DATA / "examples"
_WITH_THE_STAND_IN = ("agent", "classifier", "rag")
# For each kind of team cache, its package and the variables that hold its credentials.
_REMOTES: dict[str, tuple[str, tuple[str, ...]]] = {
    "s3": ("s3fs", ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")),
    **dict.fromkeys(("gs", "gcs"), ("gcsfs", ("FSSPEC_GCS",))),
    **dict.fromkeys(("az", "abfs"), ("adlfs", ("AZURE_STORAGE_CONNECTION_STRING",))),
}
_ANY_REMOTE = ("fsspec", ("TOKEN",))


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
    branches = [branch.removeprefix("origin/")] if branch else _likely_branches(top)
    text = (Path(__file__).parent / "github-workflow.yml").read_text(encoding="utf-8")
    remotes = [*filter(None, map(_remote_of, suites_below(top)))]
    text = _with_team_cache(text, remotes[0]) if remotes else re.sub(r"(?m)^#team.*\n", "", text)
    packages = [install_source()]
    if remotes:
        packages += dict.fromkeys(_REMOTES.get(each, _ANY_REMOTE)[0] for each in remotes)
    for name, value in {
        "__BRANCHES__": branches,
        "__INSTALL__": f"pip install {shlex.join(packages)}",
    }.items():
        text = text.replace(name, json.dumps(value))
    return {path: text.encode()}


def _likely_branches(top: Path) -> list[str]:
    """With no remote to name the default branch, it is a usual one or else the only one."""
    own = (git(top, "branch", "--format=%(refname:short)") or "").split()
    return list(dict.fromkeys(["main", "master", *(own if len(own) == 1 else ())]))


def _remote_of(config: Path) -> str | None:
    """The scheme of a suite's team cache, if it has one. One in a variable is taken to be S3."""
    try:
        remote = parse_data(config.name, read_text(config))["cache"]["remote"]
    except (ConfigError, KeyError, TypeError):
        return None
    return "s3" if str(remote).startswith("$") else urlsplit(str(remote)).scheme or "file"


def _with_team_cache(text: str, scheme: str) -> str:
    """Switch on the lines that start with #team."""
    for access in ("READ", "WRITE"):
        names = _REMOTES.get(scheme, _ANY_REMOTE)[1]
        lines = (f"#team     {name}: ${{{{ secrets.CACHE_{access}_{name} }}}}\n" for name in names)
        text = text.replace(f"#team     __{access}_CREDENTIALS__\n", "".join(lines))
    return text.replace("#team\n", "\n").replace("#team", " " * 5)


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
        verb = "exists" if len(taken) == 1 else "exist"
        raise UsageError(
            f"{', '.join(taken)} already {verb}, so nothing was written. "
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
