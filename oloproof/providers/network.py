"""How this machine reaches a service: through which proxy, and trusting which certificates."""

import ipaddress
import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from urllib.parse import SplitResult, urlsplit

import httpx

from oloproof.errors import UsageError

_CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CA_FOLDER = "SSL_CERT_DIR"
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


class Network:
    """The proxy and certificate settings.

    `environ` has the variables of the dotenv file too, which httpx itself would not see.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._spared = [each.strip().lower() for each in self._variable("no_proxy").split(",")]

    def proxy_for(self, url: SplitResult) -> str | None:
        names = (f"{url.scheme}_proxy", "all_proxy")
        name = next((name for name in names if self._variable(name)), None)
        if name is None or self._goes_direct(url):
            return None
        proxy = self._variable(name)
        proxy = proxy.replace("socks://", "socks5://") if "://" in proxy else f"http://{proxy}"
        with suppress(httpx.InvalidURL):
            if (parsed := httpx.URL(proxy)).scheme in _PROXY_SCHEMES and parsed.host:
                return proxy
        raise UsageError(
            f"${name.upper()} is not a proxy that can be used. Write an address that starts with "
            "http://, https:// or socks5://, or list this service's host in NO_PROXY."
        )

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """A variable's file of authorities, or else the system's store with certifi's list."""
        if (name := self._ca_variable) is None:
            import certifi
            import truststore

            context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(certifi.where())
            return context
        path = self._environ[name]
        try:
            if name == _CA_FOLDER or os.path.isdir(path):
                return ssl.create_default_context(capath=path)
            return ssl.create_default_context(cafile=path)
        except (OSError, ValueError) as error:
            why = "holds no certificate" if isinstance(error, ssl.SSLError) else "cannot be read"
            raise UsageError(
                f"${name} names {path}, which {why}. Name a PEM file, or unset it."
            ) from None

    def trust_advice(self) -> str:
        if (name := self._ca_variable) is None:
            return "Add its authority to the system's store, or name its PEM file in SSL_CERT_FILE."
        trusted = self._environ[name]
        return f"Only {trusted} is trusted, because ${name} names it. Add its authority there."

    @property
    def _ca_variable(self) -> str | None:
        return next((name for name in (*_CA_FILES, _CA_FOLDER) if self._environ.get(name)), None)

    def _variable(self, name: str) -> str:
        return (self._environ.get(name) or self._environ.get(name.upper()) or "").strip()

    def _goes_direct(self, url: SplitResult) -> bool:
        host = url.hostname or ""
        spared = ("localhost", "127.0.0.0/8", "::1", "0.0.0.0", *filter(None, self._spared))
        return any(_covers(entry, host, url.port) for entry in spared)


def _covers(entry: str, host: str, port: int | None) -> bool:
    """Whether an entry of NO_PROXY covers the host. Like curl, it ignores one that is malformed."""
    if entry == "*":
        return True
    with suppress(ValueError):
        network = ipaddress.ip_network(entry.replace("[", "").replace("]", ""), strict=False)
        return ipaddress.ip_address(host) in network
    with suppress(ValueError):
        named = urlsplit(entry if "://" in entry else f"//{entry}")
        domain = (named.hostname or "").lstrip("*.")
        return named.port in (None, port) and (host == domain or host.endswith(f".{domain}"))
    return False
