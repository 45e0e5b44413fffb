"""Guesses which environment variables some code reads, from the names that its source mentions."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from oloproof.config.workspace import Workspace
from oloproof.core.filenames import is_source
from oloproof.plan.digests import by_content

# The vendors' client libraries read these themselves, in every language.
CLIENT_VARIABLES = (
    *("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"),
    *("AZURE_OPENAI_ENDPOINT", "OLLAMA_HOST"),
)

_LARGEST_BYTES = 8_000_000
_PATTERNS = {
    # process.env.X, env["X"], getenv("X"), environ.get("X"), env::var("X"), and $X in a shell.
    "look-ups": re.compile(
        rb"""(?:(?:env|Env|ENV)\w*(?:[.:]{1,2}(?:get|fetch|var))?[.(\[{]\s*["'`]?|\$\{?)"""
        rb"([A-Z][A-Z0-9_]+)\b"
    ),
    "literals": re.compile(rb"""["']([A-Z][A-Z0-9_]+)["']"""),
}
_DESTRUCTURED = re.compile(rb"\{([^{}]{1,2000})\}\s*=\s*(?:process|Bun)\.env\b")
_WORD = re.compile(rb"\b[A-Z][A-Z0-9_]+\b")
# A repository's other scripts mention these, and they differ in every job or session.
_VOLATILE = (
    *("CI", "CI_*", "GITHUB_*", "RUNNER_*", "GITLAB_*", "BUILDKITE*", "CIRCLE*", "BUILD_*"),
    *("USER", "USERNAME", "HOSTNAME", "LANG", "LANGUAGE", "TEMP", "COLUMNS", "LINES"),
    *("SSH_*", "TMUX*", "EDITOR", "PAGER", "PS1", "PYTEST_*"),
)


def looked_up(workspace: Workspace, digests: Mapping[str, str]) -> set[str]:
    """The variables that the source files among these appear to look up."""
    return _mentioned(workspace, digests, "look-ups")


def quoted(workspace: Workspace, digests: Mapping[str, str]) -> set[str]:
    """The upper-case strings in these modules, any of which may index a copy of the environment."""
    return _mentioned(workspace, digests, "literals")


def _mentioned(workspace: Workspace, digests: Mapping[str, str], how: str) -> set[str]:
    def scan(name: str) -> list[str]:
        try:
            with open(workspace.path_of(name), "rb") as file:
                source = file.read(_LARGEST_BYTES)
        except OSError:
            return []
        words = _PATTERNS[how].findall(source)
        if b".env" in source:
            words += _WORD.findall(b" ".join(_DESTRUCTURED.findall(source)))
        return sorted({word.decode() for word in words})

    sources = {name: digest for name, digest in digests.items() if is_source(name)}
    found = {n for names in by_content(how, sources, workspace.cache, scan).values() for n in names}
    return {name for name in found if not any(fnmatchcase(name, each) for each in _VOLATILE)}
