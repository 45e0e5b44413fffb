"""Reads a log that was stored in format 1, when secrets and their digests had other rules."""

from collections.abc import Mapping
from dataclasses import replace

from oloproof.config.workspace import Workspace
from oloproof.core.file_state import ABSENT, UNTRACKED
from oloproof.core.records import Read
from oloproof.core.secrets import Secrets, is_secret_name
from oloproof.plan.snapshot import PATHS, Snapshot

FORMAT_1 = "format 1"
"""The kind of assumed read with which the migration marks each log."""


class _SecretsByName(Secrets):
    """In format 1, the end of a variable's name alone made it a secret."""

    def covers(self, name: str, value: str | None = None) -> bool:
        return name in self.named or is_secret_name(name)

    def public_part(self, value: str) -> str:
        return value

    def learn(self, variables: Mapping[str, str]) -> None:
        for name in filter(self.covers, variables):
            self.add(name, variables[name])


def as_in_format_1(workspace: Workspace) -> Workspace:
    return replace(workspace, secrets=_SecretsByName(workspace.environ, workspace.secrets.named))


def upgraded_reads(reads: list[Read], workspace: Workspace, now: Snapshot) -> list[Read]:
    """The log as it would be written today. What it never recorded takes its present value."""
    then = Snapshot(as_in_format_1(workspace))

    def upgraded(read: Read) -> Read:
        kind, name, digest = read
        if kind == "native" and Read("import", name, ABSENT) in reads:
            return Read("import", name, ABSENT)  # It was only looked for.
        if kind == "secret" or (kind == "env" and workspace.secrets.covers(name)):
            return now.normalize(Read("env", name, "")) or read
        unchanged = kind in ("env", "setting", "dotenv") and digest == then.digest(kind, name)
        unknown = kind == "import" and digest == ABSENT and now.is_standard_module(name)
        if digest == UNTRACKED and not now.leaves_out(read):
            # The system's `!` patterns used to cover an evaluator's reads too.
            unknown = kind not in PATHS or now.is_systems_exclusion(name)
        if unchanged or unknown:
            return Read(kind, name, now.digest(kind, name))
        return read

    return [*map(upgraded, reads)]
