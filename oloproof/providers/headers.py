"""The `headers` of a block, in which `${VAR}` expands."""

from contextlib import suppress

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.identity import hidden


class Headers:
    """A block's HTTP headers, with their secrets hidden until a request is sent."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        self._section = section
        self._workspace = workspace
        for name, written in section.written.items():
            with suppress(KeyError):  # A secret that is not set is missed only when it is needed.
                workspace.secrets.add_header(name, workspace.substitute(str(written)))
        self.digests = {
            name.lower(): hidden(workspace.expand(section, name))
            for name in section.written
            if name.lower() != "authorization"
        }
        """What a key holds of each header. A secret counts by its variable's name."""

    @property
    def authorization(self) -> str:
        """As it was written, and so with no secret that a variable holds."""
        written = self._section.written.items()
        return "".join(str(text) for name, text in written if name.lower() == "authorization")

    @property
    def has_credential(self) -> bool:
        return bool(self.authorization) or bool(self.digests.keys() & {"api-key", "x-api-key"})

    def expanded(self) -> dict[str, str]:
        """With their secrets. Raises if one of those is not set."""
        expand, section = self._workspace.expand, self._section
        return {
            name.lower(): expand(section, name, secrets=True).strip() for name in section.written
        }
