"""URLs, which may hold credentials."""

from urllib.parse import urlsplit

from oloproof.config.document import Section


def host_of(url: str) -> str:
    """A URL's host, which is the only part of it that messages show."""
    return urlsplit(url).netloc.rpartition("@")[2]


def check_address(url: str, section: Section, key: str) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        hint = "Write it in full, as in http://localhost:8000/v1."
        raise section.error(key, f"{key} is not an http or https address", hint)
