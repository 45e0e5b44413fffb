"""Says what a git baseline borrowed from the working tree, and what to do about it."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oloproof.core import filenames
from oloproof.core.borrowing import Borrowed, Loan

_MOST_NAMED = 8
_INSTALLED = (
    "The package {name} is installed from the working tree ({path}). "
    "Install it as a link instead, as `pip install -e` and npm's workspaces do."
)
_FINDINGS = {
    Loan.IGNORED_FILE: "It read {path}, which git ignores.",
    Loan.MAYBE_READ: "Its reads cannot be seen, so it may read {path}, which git ignores.",
    Loan.ABSENT_FILE: "It looked for {path}, which git ignores and the working tree lacks.",
    Loan.PACKAGES: "{path} differs, but both sides would run on the packages installed now.",
    Loan.UNTRACKED_FILE: (
        "It looked for {path}, which git does not track. If that is part of the change, and not "
        "build output, `git add` it."
    ),
    Loan.OUTSIDE_FILE: "It depends on {path}, which is outside the repository.",
    Loan.WORKING_TREE: (
        "{path} holds the working tree's own path, so it may run the branch's code. Make that "
        "path relative."
    ),
    Loan.VARIABLE: "{path} changes ${name}, and both sides would run with its present value.",
    Loan.INSTALLED_COPY: _INSTALLED,
    Loan.CHANGED_COPY: _INSTALLED,
    Loan.UNREAD_INPUT: (
        "{path} differs and the system never read it, so it may use something made from it, such "
        "as a remote index. If not, list only the real inputs under `inputs`."
    ),
    Loan.SHARED_STORE: (
        "{path} differs and never reads ${name}, so both sides would fill one store. Have the "
        "step and the system use that variable as the name of their table or collection."
    ),
    Loan.UNREAD_NAMESPACE: (
        "{path} differs and the system never reads ${name}, so both sides would read one store. "
        "Have it use that variable as the name of its table or collection. If it does, in a way "
        "that cannot be seen, list the variable under its `env`."
    ),
}
_FILES = (Loan.IGNORED_FILE, Loan.MAYBE_READ, Loan.ABSENT_FILE, Loan.UNTRACKED_FILE)
_NEVER_SHARED = (Loan.CHANGED_COPY, Loan.SHARED_STORE, Loan.UNREAD_NAMESPACE)
_PREPARE = (
    "To gate this branch, have each side make its own with a prepare step. If a step does so "
    "already, add what is missing to its `inputs` or `outputs`:"
)
_STORED_RUN = (
    "To gate this branch, check the base commit out, build it and run its suite there, and then "
    "compare with that run by `--baseline RUN`."
)
_SHARE = "Or, if no branch changes what the system gets from these, add them to the config:"


class Remedy(NamedTuple):
    """One way to keep a baseline from borrowing, with the YAML for it."""

    advice: str
    yaml: tuple[str, ...] = ()  # The lines that go with it, if there are any.


def findings(borrowed: Sequence[Borrowed]) -> str:
    """Why the comparison is held."""
    sentences = [_FINDINGS[Loan(each.kind)].format(**each._asdict()) for each in borrowed]
    if len(sentences) > _MOST_NAMED:
        sentences[_MOST_NAMED:] = [f"There are {len(sentences) - _MOST_NAMED:,} more."]
    return " ".join(
        [
            "The baseline used something that its commit does not hold, so the branch might "
            "have been compared with itself.",
            *sentences,
        ]
    )


def remedies(borrowed: Sequence[Borrowed]) -> list[Remedy]:
    """What to do, the best way first."""
    found = [Remedy(_STORED_RUN)]
    if steps := [f"    - {step}" for step in _prepare_steps(borrowed)]:
        found = [Remedy(_PREPARE, ("system:", "  prepare:", *steps))]
    if paths := [each.path for each in borrowed if each.kind not in _NEVER_SHARED]:
        found.append(Remedy(_SHARE, ("system:", f"  shared: {_listed(paths)}")))
    return found


def in_one_line(borrowed: Sequence[Borrowed]) -> str:
    """The findings and the remedies, for a view that has no place for a block of YAML."""
    sentences = [findings(borrowed)]
    for advice, lines in remedies(borrowed):
        sentences.append(advice)
        key, *items = [line.strip().removeprefix("- ") for line in lines[1:]] or [""]
        if key:
            sentences.append(
                f"system: {{{key} [{', '.join(items)}]}}" if items else f"system: {{{key}}}"
            )
    return " ".join(sentences)


def _prepare_steps(borrowed: Sequence[Borrowed]) -> Iterator[str]:
    def paths(*kinds: Loan) -> list[str]:
        return [each.path for each in borrowed if each.kind in kinds]

    if manifests := paths(Loan.PACKAGES):
        for_node = any(map(filenames.is_for_node, manifests))
        inputs, output = _listed(manifests), "node_modules" if for_node else ".venv"
        yield f"{{name: packages, command: [...], inputs: {inputs}, outputs: [{output}]}}"
    if files := paths(*_FILES):
        yield f"{{name: build, command: [...], inputs: [...], outputs: {_listed(files)}}}"
    if sources := paths(Loan.UNREAD_INPUT):
        yield f"{{name: index, command: [...], inputs: {_listed(sources)}, external: true}}"


def _listed(paths: Sequence[str]) -> str:
    return json.dumps([*dict.fromkeys(paths)], ensure_ascii=False)
