"""Both listeners serve HTTPS to OpenSSL's clients, and follow their certificate's renewals."""

import json
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.parse import urlsplit

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
)

from support import BINARY, PATIENCE, environment, eventually, free_port, http, running_gateway

KEPT = "still serving the earlier TLS certificate"


@dataclass
class Identity:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
    chain: bytes  # in PEM, without the root

    def key_pem(self, form=PrivateFormat.PKCS8, encryption=None):
        return self.key.private_bytes(Encoding.PEM, form, encryption or NoEncryption())


def issue(name, issuer=None, key=None, is_authority=False):
    key, now = key or ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject, signer = x509.Name.from_rfc4514_string(f"CN={name}"), issuer.key if issuer else key
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.BasicConstraints(is_authority, None), True)
        # Python's strict verification wants the key identifiers and an authority's key usage.
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False
        )
    )
    if is_authority:
        signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        builder = builder.add_extension(signs_certificates, True)
    else:
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        builder = builder.add_extension(names, False)
    certificate = builder.sign(signer, hashes.SHA256())
    chain = certificate.public_bytes(Encoding.PEM) + issuer.chain if issuer else b""
    return Identity(certificate, key, chain)


ROOT_CA = issue("root", is_authority=True)
# Clients know only the root, so each handshake also shows that the whole chain is sent.
ISSUER = issue("issuer", ROOT_CA, is_authority=True)
FIRST, RENEWED = issue("first", ISSUER), issue("renewed", ISSUER)


class Site:
    """The files of a gateway's certificate, and a client that trusts their root."""

    def __init__(self, folder):
        self.folder, self.ports = folder, []
        self.chain, self.key, self.ca = folder / "chain.pem", folder / "key.pem", folder / "ca.pem"
        self.flags = [f"--tls-cert={self.chain}", f"--tls-key={self.key}"]
        self.ca.write_bytes(ROOT_CA.certificate.public_bytes(Encoding.PEM))
        self.client = ssl.create_default_context(cafile=self.ca)
        self.install(FIRST)

    def install(self, identity):
        self.chain.write_bytes(identity.chain)
        self.key.write_bytes(identity.key_pem())

    @contextmanager
    def running(self, *flags):
        public = free_port()
        flags = *self.flags, f"--public-listen=127.0.0.1:{public}", *flags
        with running_gateway(self.folder, *flags) as plain:
            gateway = replace(plain, url=plain.url.replace("http:", "https:"), ca_file=str(self.ca))
            # Once it answers, both listeners are bound.
            gateway.get("/whoami")
            self.ports = [urlsplit(gateway.url).port, public]
            yield gateway

    def handshake(self, port):
        return self.client.wrap_socket(connect(port), server_hostname="127.0.0.1")

    def serves(self, identity):
        """Whether both listeners do."""
        with ExitStack() as stack:
            streams = [stack.enter_context(self.handshake(port)) for port in self.ports]
            served = [stream.getpeercert(binary_form=True) for stream in streams]
        return served == [identity.certificate.public_bytes(Encoding.DER)] * 2

    def client_hello(self):
        sent = ssl.MemoryBIO()
        with suppress(ssl.SSLWantReadError):
            self.client.wrap_bio(ssl.MemoryBIO(), sent, server_hostname="127.0.0.1").do_handshake()
        return sent.read()


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def read_to_end(stream):
    received = b""
    with suppress(ConnectionResetError):
        while chunk := stream.recv(65536):
            received += chunk
    return received


def hookgate(*arguments, **variables):
    return subprocess.run(
        [BINARY, *arguments],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def secure(site):
    with site.running() as gateway:
        yield gateway


def test_an_event_arrives_over_the_public_listener(site, secure, recorder):
    source = secure.post("/sources", name="monitor", provider="custom", custom={"auth": "url"})
    secure.post("/endpoints", url=recorder.url, source_id=source["id"])
    # Many records long.
    body = json.dumps({"text": "x" * 1_000_000}).encode()

    assert source["url"].startswith(f"https://127.0.0.1:{site.ports[1]}/")
    assert http.post(source["url"], body, verify=secure.ca_file, timeout=PATIENCE).ok
    assert recorder.next().body == body
    [event] = secure.get(f"/sources/{source['id']}/events")["events"]
    assert secure.call("GET", f"/events/{event['id']}/body").content == body


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=repr)
@pytest.mark.usefixtures("secure")
def test_a_client_that_offers_http_2_gets_a_whole_reply_in_http_1(site, version):
    site.client.minimum_version = site.client.maximum_version = version
    site.client.set_alpn_protocols(["h2", "http/1.1"])
    with site.handshake(site.ports[0]) as stream:
        assert stream.selected_alpn_protocol() == "http/1.1"
        # An end without TLS's own notice of it is an error to strict clients.
        stream.suppress_ragged_eofs = False
        stream.sendall(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n")
        assert read_to_end(stream).startswith(b"HTTP/1.1 200 ")


def test_a_renewed_certificate_is_served_without_a_restart(site, secure):
    assert site.serves(FIRST)
    with site.handshake(site.ports[0]) as earlier:
        request = b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        earlier.sendall(request + b"\r\n")

        # As certbot and Kubernetes do it: links come to point at new files.
        for path, content in (site.chain, RENEWED.chain), (site.key, RENEWED.key_pem()):
            path.with_suffix(".2").write_bytes(content)
            path.with_suffix(".link").symlink_to(path.with_suffix(".2"))
            path.with_suffix(".link").replace(path)

        eventually(lambda: site.serves(RENEWED))
        earlier.sendall(request + b"Connection: close\r\n\r\n")
        assert read_to_end(earlier).count(b"HTTP/1.1 200 ") == 2


def test_a_half_written_renewal_keeps_the_old_certificate(site, secure):
    def is_kept_since(fault):
        eventually(lambda: fault in secure.log.read_text())
        return site.serves(FIRST)

    site.chain.write_bytes(RENEWED.chain[:300])
    assert is_kept_since("--tls-cert holds no certificate")
    site.chain.write_bytes(RENEWED.chain)
    assert is_kept_since("--tls-key is not the key")
    site.key.unlink()
    assert is_kept_since("cannot read --tls-key")
    assert KEPT in secure.log.read_text()

    site.key.write_bytes(RENEWED.key_pem())
    eventually(lambda: site.serves(RENEWED))


@pytest.mark.parametrize(
    ("chain", "key", "message"),
    [
        (FIRST.chain, RENEWED.key_pem(), "--tls-key is not the key of the first certificate"),
        (ISSUER.chain + FIRST.chain, FIRST.key_pem(), "not the key of the first certificate"),
        (FIRST.key_pem(), FIRST.chain, "--tls-cert holds no certificate"),
        (FIRST.chain, FIRST.key_pem(encryption=BestAvailableEncryption(b"word")), "passphrase"),
        (FIRST.chain, FIRST.key_pem()[:120], "--tls-key holds no private key"),
    ],
    ids=["another key", "issuer first", "files swapped", "encrypted key", "half a key"],
)
def test_an_unusable_pair_is_refused_at_the_start(site, chain, key, message):
    site.chain.write_bytes(chain)
    site.key.write_bytes(key)

    done = hookgate("serve", "--listen=127.0.0.1:0", f"--data-dir={site.folder}/data", *site.flags)

    assert done.returncode != 0
    assert message in done.stderr
    assert key.splitlines()[1].decode() not in done.stdout + done.stderr


@pytest.mark.parametrize("form", ["crlf", "bom", "one file", "sec1", "pkcs1"])
def test_pem_is_read_as_people_have_it(site, form):
    own = issue("rsa", ISSUER, rsa.generate_private_key(65537, 2048)) if form == "pkcs1" else FIRST
    files = own.chain, own.key_pem()
    traditional = own.chain, own.key_pem(PrivateFormat.TraditionalOpenSSL)
    chain, key = {
        "crlf": [text.replace(b"\n", b"\r\n") for text in files],
        "bom": [b"\xef\xbb\xbf" + text.rstrip() for text in files],
        "one file": [b"Bag Attributes\n    friendlyName: gateway\n" + b"\n".join(files)] * 2,
        "sec1": traditional,
        "pkcs1": traditional,
    }[form]
    site.chain.write_bytes(chain)
    site.key.write_bytes(key)

    with site.running():
        assert site.serves(own)


def test_stalled_handshakes_delay_neither_callers_nor_a_stop(site, recorder):
    hello = site.client_hello()
    # Whatever waited for one of them would outlast the test's patience.
    with site.running(f"--header-timeout={10 * PATIENCE}s") as gateway, ExitStack() as stalled:
        for port in site.ports:
            for start in [b"", hello[:20], hello] * 10:
                stalled.enter_context(connect(port)).sendall(start)

        assert site.serves(FIRST)
        gateway.post("/endpoints", url=recorder.url)
        assert gateway.finished(gateway.publish())["status"] == "succeeded"
        gateway.stop()


def test_a_stalled_handshake_is_closed(site):
    hello = site.client_hello()
    with site.running("--header-timeout=2s"), ExitStack() as stack:
        streams = [stack.enter_context(connect(site.ports[1])) for _ in range(3)]
        for stream, start in zip(streams, [b"", hello[:20], hello], strict=True):
            stream.sendall(start)

        assert [bool(read_to_end(stream)) for stream in streams] == [False, False, True]


def test_plain_http_is_not_served_and_harms_nothing(site, secure):
    body = '{"event_type": "invoice.paid", "data": {}}'
    head = f"Host: 127.0.0.1\r\nAuthorization: Bearer {secure.key}\r\nContent-Length: {len(body)}"
    for port in site.ports:
        with connect(port) as stream:
            stream.sendall(f"POST /messages HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            assert not read_to_end(stream).startswith(b"HTTP/1.1 2")

    assert site.serves(FIRST)
    assert secure.get("/messages")["messages"] == []
    secure.stop()
    assert secure.key not in secure.log.read_text()


def test_the_command_line_works_once_it_trusts_the_root(site, secure, recorder):
    endpoint = secure.post("/endpoints", url=recorder.url)
    command = "endpoints", "list", "--json", f"--gateway={secure.url}"

    trusting = hookgate(*command, f"--ca-file={site.ca}", HOOKGATE_KEY=secure.key)
    assert trusting.returncode == 0, trusting.stderr
    assert json.loads(trusting.stdout)["id"] == endpoint["id"]

    doubting = hookgate(*command, HOOKGATE_KEY=secure.key)
    assert doubting.returncode != 0
    assert "certificate" in doubting.stderr
    assert "--ca-file" in doubting.stderr


def test_the_consoles_cookie_is_secure_and_works(secure):
    with requests.Session() as browser:
        browser.trust_env, browser.verify = False, secure.ca_file

        def call(method, path, origin=secure.url, **fields):
            options = {"json": fields or None, "headers": {"Origin": origin}, "timeout": PATIENCE}
            return browser.request(method, secure.url + path, **options).status_code

        assert call("POST", "/ui/session", key=secure.key) == 204
        [cookie] = browser.cookies
        assert cookie.secure
        assert cookie.has_nonstandard_attr("HttpOnly")
        assert call("GET", "/whoami") == 200
        message = {"event_type": "invoice.paid", "data": {}}
        assert call("POST", "/messages", **message) == 202
        assert call("POST", "/messages", "https://elsewhere.example", **message) == 403
        assert call("DELETE", "/ui/session") == 204
        assert call("GET", "/whoami") == 401
