"""The variables that a config uses: dotenv files, `${VAR}`, and the names of its secrets."""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from oloproof.config.document import Section
from oloproof.config.text import read_text
from oloproof.core.secrets import Secrets

MODEL_KEYS = (
    *("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AZURE_OPENAI_API_KEY"),
    *("OPENROUTER_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "DEEPSEEK_API_KEY", "XAI_API_KEY"),
)

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_NAME_A_SECRET = ("api_key_env", "key_env", "webhook_env")


@dataclass(frozen=True, eq=False, kw_only=True)
class Environment:
    """The variables that user code gets, and which of them are secrets."""

    env_file: Path
    environ: dict[str, str] = field(repr=False)
    secrets: Secrets
    ignored_variables: tuple[str, ...] = ()
    expansions: dict[str, str] = field(default_factory=dict)  # On a cluster, the coordinator's.
    placeholders: tuple[str, ...] = ()  # The key variables that --replay-only has filled in.

    def dotenv_variables(self) -> dict[str, str]:
        """What the `env_file` says, whether or not the real environment overrides it."""
        return read_dotenv(self.env_file, True) if self.env_file.is_file() else {}

    def ignores_variable(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.ignored_variables)

    def named_in(self, text: str) -> dict[str, str]:
        """What each `${VAR}` there stands for, but for secrets."""
        names = (name for name, _ in _VARIABLE.findall(text) if not self.secrets.covers(name))
        return {name: self.environ.get(name, "") for name in names}

    def secrets_in(self, text: str) -> list[str]:
        return [name for name, _ in _VARIABLE.findall(text) if self.secrets.covers(name)]

    def expand(self, section: Section, key: str, *, secrets: bool = False) -> str:
        """The value with `${VAR}` filled in. A secret stays `${VAR}` unless `secrets` is set."""
        try:
            return self.substitute(str(section[key]), secrets=secrets)
        except KeyError as error:
            name = error.args[0]
            hint = f"Set it, put it in {self.env_file.name}, or write ${{{name}:-default}}."
            raise section.error(key, f"the variable {name} is not set", hint) from None

    def substitute(self, text: str, *, secrets: bool = True) -> str:
        def fill(match: re.Match[str]) -> str:
            name, default = match.groups()
            value = self.expansions.get(name, self.environ.get(name)) or default
            if not secrets and self.secrets.covers(name, value):
                return f"${{{name}}}"
            if value is None:
                raise KeyError(name)
            return value

        return _VARIABLE.sub(fill, text)


def placeholders_for(names: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    """A stand-in for each of these keys that is unset, so that a client can be made.

    A model's key is replaced even if it is set, or a call that is not seen could still be paid for.
    """
    lacking = (name for name in names if name in MODEL_KEYS or not environ.get(name))
    return {name: f"placeholder-key-for-{name}" for name in lacking}


def read_dotenv(path: Path, interpolate: bool) -> dict[str, str]:
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=interpolate)
    return {name: value for name, value in values.items() if value is not None}


def key_variables(value: object) -> list[str]:
    """The variables that a config's data says are credentials, whatever they are called."""
    if isinstance(value, list):
        return [name for item in value for name in key_variables(item)]
    if not isinstance(value, dict):
        return []
    own = [value[key] for key in _NAME_A_SECRET if isinstance(value.get(key), str)]
    for key, header in value.items():
        if key.lower() == "authorization" and isinstance(header, str):
            own += [name for name, _ in _VARIABLE.findall(header)]
    return own + key_variables(list(value.values()))
