"""Proxies and certificates. Every proxy here is a loopback server that answers by itself."""

import socket
import ssl
import subprocess
import threading
from urllib.parse import urlsplit

import pytest

from oloproof.providers.network import Network
from tests.support.server import Server, completion, model, unused_port

BEHIND_THE_PROXY = "http://model.invalid/v1"


def answer(seen):
    return completion(seen, "no")


@pytest.fixture(autouse=True)
def plain_network(project):
    names = ("_proxy", "ssl_cert_file", "ssl_cert_dir", "_ca_bundle")
    project.env = {k: v for k, v in project.env.items() if not k.lower().endswith(names)}


@pytest.fixture
def secure(tmp_path):
    """A TLS server, and the file of the authority that nothing trusts yet."""
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    class Secure(Server):
        def get_request(self):
            connection, address = super().get_request()
            return context.wrap_socket(connection, server_side=True), address

    server = Secure(answer)
    server.url = server.url.replace("http", "https")
    yield server, certificate
    server.close()


def test_loopback_goes_through_no_proxy_and_odd_entries_are_no_failure(project, serve):
    proxy = f"socks5://127.0.0.1:{unused_port()}"
    project.env |= {"ALL_PROXY": proxy, "NO_PROXY": "fd00::/8,[::1],*.corp, bad entry:x"}
    project.system(chat=model(server := serve(answer)))
    project.build()
    assert len(server.seen) == 4


def test_a_proxy_in_the_dotenv_file_is_used(project, serve):
    project.write(".env", f"HTTP_PROXY={(proxy := serve(answer)).url}")
    project.system(chat=model(proxy, base_url=BEHIND_THE_PROXY))
    project.build()
    assert {seen.path for seen in proxy.seen} == {f"{BEHIND_THE_PROXY}/chat/completions"}


def test_a_socks_proxy_is_used(project, serve):
    server, asked = serve(answer), []

    def accept(listener):
        connection, address = listener.accept()
        connection.recv(3)
        connection.sendall(b"\5\0")
        asked.append(connection.recv(300))
        connection.sendall(b"\5\0\0\1" + bytes(6))
        server.process_request(connection, address)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        project.env["ALL_PROXY"] = f"socks://127.0.0.1:{listener.getsockname()[1]}"
        project.cases(1)
        project.system(chat=model(server, base_url=BEHIND_THE_PROXY))
        project.build()
    assert b"model.invalid" in asked[0]


@pytest.mark.parametrize(
    ("spared", "url", "is_direct"),
    [
        ("fd00::/8", "http://[fd12::1]/", True),
        ("10.0.0.0/8", "http://10.1.2.3/", True),
        (".corp.invalid", "http://a.corp.invalid/", True),
        ("corp.invalid", "http://notcorp.invalid/", False),
        ("corp.invalid:8080", "http://corp.invalid:9/", False),
        ("*", "http://a.invalid/", True),
    ],
)
def test_what_no_proxy_covers(spared, url, is_direct):
    network = Network({"all_proxy": "127.0.0.1:9", "no_proxy": spared})
    assert (network.proxy_for(urlsplit(url)) is None) == is_direct


def test_a_certificate_that_is_not_trusted_is_named_as_the_cause(project, secure):
    server, certificate = secure
    project.system(chat=model(server))
    said = project("build", code=5)
    assert "certificate" in said and "SSL_CERT_FILE" in said
    project.write(".env", "SSL_CERT_FILE=/no/such.pem")
    assert "$SSL_CERT_FILE names /no/such.pem" in project("build", code=2)
    project.write(".env", f"SSL_CERT_FILE={certificate}")
    project.build()


def test_the_systems_own_store_is_trusted(secure, monkeypatch):
    """OpenSSL takes the place of that store from the process's own variable."""
    server, certificate = secure
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with (
        socket.create_connection(("127.0.0.1", server.server_port)) as plain,
        Network({}).tls.wrap_socket(plain, server_hostname="127.0.0.1") as connection,
    ):
        assert connection.getpeercert()["subject"] == ((("commonName", "test"),),)
