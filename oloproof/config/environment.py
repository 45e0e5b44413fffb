"""The variables that a config uses: dotenv files, `${VAR}`, and the names of its secrets."""

import io
import re
from pathlib import Path

from oloproof.config.text import read_text

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_NAME_A_SECRET = ("api_key_env", "key_env", "webhook_env")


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
            own += [name for name, _ in VARIABLE.findall(header)]
    return own + key_variables(list(value.values()))
