"""What a git baseline used that its commit does not hold."""

from enum import StrEnum
from typing import NamedTuple


class Loan(StrEnum):
    """The kinds of thing that a baseline can borrow."""

    IGNORED_FILE = "ignored_file"  # It read a git-ignored file.
    MAYBE_READ = "maybe_read"  # It is opaque, and so may have read one.
    ABSENT_FILE = "absent_file"  # It looked for one that the working tree lacks.
    UNTRACKED_FILE = "untracked_file"  # It looked for one that only the working tree has.
    OUTSIDE_FILE = "outside_file"  # It depends on a file outside the repository.
    WORKING_TREE = "working_tree"  # It is opaque, and a script holds the working tree's path.
    VARIABLE = "variable"  # It inherits a variable that a changed file sets.
    PACKAGES = "packages"  # A dependency file differs.
    INSTALLED_COPY = "installed_copy"  # A package was installed from inside the repository.
    CHANGED_COPY = "changed_copy"  # The same, and its source differs.
    UNREAD_INPUT = "unread_input"  # A declared input differs, and the system never read it.
    SHARED_STORE = "shared_store"  # An external step differs, and ignores its namespace.
    UNREAD_NAMESPACE = "unread_namespace"  # It differs, and the system ignores the namespace.


class Borrowed(NamedTuple):
    """One thing that a baseline borrowed."""

    kind: str
    path: str  # From the config's folder, as `shared` would list it; or a prepare target.
    name: str = ""  # The package or the variable.
