"""Tells the log which environment variables were looked up. The parent knows their values."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

from oloproof.worker.child.read_log import ReadLog

# To a library these describe the machine. To an application they may well be settings.
_EITHER = ("TEMP", "LANG", "LANGUAGE", "USER", "USERNAME", "HOSTNAME", "COLUMNS", "LINES")


class EnvironmentWatcher:
    """Records the environment variables that user code looks up."""

    def __init__(self, log: ReadLog) -> None:
        self._log = log
        self._settings_classes: set[Any] = set()

    def install(self) -> None:
        """`os.environ` raises no audit event, so its class is wrapped.

        Copying or iterating fetches every name, so it is noted once as a copy instead. Those
        fetches use the very string objects that iteration gave out, and look-ups do not.
        """
        environ: Any = type(os.environ)
        fetch, iterate, log = environ.__getitem__, environ.__iter__, self._log
        listed: dict[Any, Any] = {}
        by_user = log.is_users

        def look_up(self: Any, name: Any) -> Any:
            # Python keeps one object for each single character, so those cannot be told apart.
            named = isinstance(name, (str, bytes)) and (
                len(name) < 2 or listed.get(name) is not name
            )
            if named and log.listening and (name not in _EITHER or by_user(sys._getframe(1))):
                log.add("env", os.fsdecode(name))
            return fetch(self, name)

        def names(self: Any) -> Iterator[Any]:
            if log.listening and by_user(sys._getframe(1)):
                log.add("copied", "")
            for name in iterate(self):
                yield listed.setdefault(name, name)

        environ.__getitem__, environ.__iter__ = look_up, names

    def note_settings(self) -> None:
        """pydantic-settings iterates over the environment, so its fields name what it reads."""
        base = getattr(sys.modules.get("pydantic_settings"), "BaseSettings", None)
        pending = base.__subclasses__() if base else []
        while pending:
            settings = pending.pop()
            pending += settings.__subclasses__()
            fields = getattr(settings, "model_fields", {})
            if (settings, len(fields)) not in self._settings_classes:
                self._settings_classes.add((settings, len(fields)))
                for name in _variables(fields, settings.model_config):
                    self._log.add("setting", name.upper())


def _variables(fields: dict[str, Any], config: dict[str, Any]) -> Iterator[str]:
    prefix, delimiter = config.get("env_prefix") or "", config.get("env_nested_delimiter")
    for field_name, field in fields.items():
        alias = field.validation_alias or field.alias
        choices = getattr(alias, "choices", [alias] if alias else [])
        aliases = [getattr(choice, "path", [choice])[0] for choice in choices]
        for name in (*aliases, *(prefix + name for name in (field_name, *aliases))):
            yield name
            if delimiter:
                yield f"{name}{delimiter}*"
