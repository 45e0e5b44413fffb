"""Says what a git baseline borrowed from the working tree, and what to do about it."""

import json
from collections.abc import Sequence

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
    Loan.VARIABLE: "{path} changes ${name}, and both sides would run with its present value.",
    Loan.INSTALLED_COPY: _INSTALLED,
    Loan.CHANGED_COPY: _INSTALLED,
    Loan.UNREAD_INPUT: (
        "{path} differs and the system never read it, so it may use something made from it, such "
        "as a remote index. If not, list only the real inputs under `inputs`."
    ),
}
_STORED_RUN = (
    "To gate this branch, check the base commit out, build it and run its suite there, and then "
    "compare with that run by `--baseline RUN`."
)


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


def remedy(borrowed: Sequence[Borrowed]) -> tuple[str, list[str]]:
    """What to do, and the lines of YAML that go with it, if there are any."""
    paths = [*dict.fromkeys(each.path for each in borrowed if each.kind != Loan.CHANGED_COPY)]
    if not paths:
        return _STORED_RUN, []
    advice = (
        f"{_STORED_RUN} Or, if no branch changes what the system gets from these, "
        "add them to the config:"
    )
    return advice, ["system:", f"  shared: {json.dumps(paths, ensure_ascii=False)}"]


def in_one_line(borrowed: Sequence[Borrowed]) -> str:
    """The findings and the remedy, for a view that has no place for a block of YAML."""
    advice, lines = remedy(borrowed)
    setting = f" system: {{{lines[1].strip()}}}" if lines else ""
    return f"{findings(borrowed)} {advice}{setting}"
