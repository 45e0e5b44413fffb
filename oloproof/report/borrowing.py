"""Says what a git baseline borrowed from the working tree, and what to do about it."""

import json
from collections.abc import Sequence

from oloproof.core.borrowing import Borrowed, Loan

_MOST_NAMED = 8
_FINDINGS = {
    Loan.IGNORED_FILE: "It read {path}, which git ignores.",
    Loan.MAYBE_READ: "Its reads cannot be seen, so it may read {path}, which git ignores.",
    Loan.ABSENT_FILE: "It looked for {path}, which git ignores and the working tree lacks.",
    Loan.PACKAGES: "{path} differs, but both sides would run on the packages installed now.",
    Loan.INSTALLED_COPY: (
        "The package {package} is installed from the working tree ({path}). "
        "For Python, install it with `pip install -e` instead."
    ),
    Loan.UNREAD_INPUT: (
        "{path} is under `inputs` and differs, but the system never read it, so it probably "
        "uses something made from it, such as a remote index."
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
    # Sharing the whole project would vouch for everything at once.
    paths = [*dict.fromkeys(each.path for each in borrowed if set(each.path) - set("./"))]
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
