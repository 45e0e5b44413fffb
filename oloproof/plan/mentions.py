"""Guesses which environment variables some code reads, from the names that its source mentions.

Code reaches a variable in too many ways to list, such as a schema or a helper function. So every
upper-case word counts, and the few that name a variable are told from the rest by the environment.
"""

import re
from collections.abc import Mapping
from fnmatch import translate
from pathlib import Path

from oloproof.config.workspace import Workspace
from oloproof.core.filenames import is_source
from oloproof.plan.digests import by_content

# The vendors' client libraries read these themselves, in every language.
_CLIENT_VARIABLES = (
    *("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"),
    *("AZURE_OPENAI_ENDPOINT", "OLLAMA_HOST"),
)
# A repository's other scripts mention these, and they differ in every job or session.
_VOLATILE = (
    *("CI", "CI_*", "GITHUB_*", "RUNNER_*", "GITLAB_*", "BUILDKITE*", "CIRCLE*", "BUILD_*"),
    *("USER", "USERNAME", "HOSTNAME", "LANG", "LANGUAGE", "TEMP", "COLUMNS", "LINES", "MAIL"),
    *("SSH_*", "TMUX*", "EDITOR", "PAGER", "PS1", "PYTEST_*"),
    *("BASE", "HEAD_SHA"),  # The workflow that `init` writes sets these.
)
_WORD = re.compile(rb"[A-Z][A-Z0-9_]+\b")


def variables(workspace: Workspace, digests: Mapping[str, str]) -> set[str]:
    """The variables that the source files among these may read."""

    def scan(name: str) -> list[str]:
        try:
            source = Path(workspace.path_of(name)).read_bytes()
        except OSError:
            return []
        return sorted(word.decode() for word in set(_WORD.findall(source)))

    sources = {name: digest for name, digest in digests.items() if is_source(name)}
    words = set(_CLIENT_VARIABLES).union(
        *by_content("words", sources, workspace.cache, scan).values()
    )
    is_volatile = re.compile("|".join(map(translate, _VOLATILE))).match
    return {word for word in words if not is_volatile(word)}
