"""The manual's receivers accept live deliveries in the `nextpdf` format, and refuse forgeries."""

import hmac
import sys
from types import SimpleNamespace

import pytest

from support import PATIENCE, ROOT, free_port, http, serving

SECRET = "whsec_a secret that is used as text"
NEXT_SECRET = "whsec_the secret that replaces it"
TIMESTAMP, SIGNATURE = "x-nextpdf-timestamp", "x-nextpdf-signature"
LANGUAGES = ["php", "py", "mjs"]


@pytest.fixture(scope="module", params=LANGUAGES)
def receiver(request, tmp_path_factory):
    yield from start(request.param, tmp_path_factory, WEBHOOK_NEXT_SECRET="")


@pytest.fixture(params=LANGUAGES)
def rotating_receiver(request, tmp_path_factory):
    yield from start(request.param, tmp_path_factory, WEBHOOK_NEXT_SECRET=NEXT_SECRET)


def start(language, tmp_path_factory, **variables):
    port, log = free_port(), tmp_path_factory.mktemp("receiver") / "log"
    php = ["php", "-d", "enable_post_data_reading=0", "-S", f"127.0.0.1:{port}"]
    runner = {"php": php, "py": [sys.executable], "mjs": ["node"]}
    command = [*runner[language], ROOT / f"docs/receivers/receiver.{language}"]
    with serving(command, port, log, WEBHOOK_SECRET=SECRET, PORT=str(port), **variables):
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}", log=log)


def test_a_delivery_is_accepted(gateway, receiver):
    gateway.post("/endpoints", url=receiver.url, secret=SECRET)
    delivery = gateway.finished(gateway.publish())

    assert delivery["status"] == "succeeded"
    assert f"received {delivery['id']}" in receiver.log.read_text()


@pytest.mark.parametrize(
    "content",
    [
        {"json": {"delivery_id": "the provider's own"}},
        {"json": {"id": "evt_1"}},
        {"data": {"EventType": "delivered"}},
        {"files": {"attachment": b"\xff\x00"}},
    ],
)
def test_a_forwarded_event_is_accepted(gateway, receiver, content):
    custom = {"auth": "token", "header": "X-Token"}
    source = gateway.post("/sources", name="shop", provider="custom", secret="open", custom=custom)
    gateway.post("/endpoints", url=receiver.url, secret=SECRET, source_id=source["id"])
    assert http.post(source["url"], headers={"X-Token": "open"}, timeout=PATIENCE, **content).ok
    [delivery] = gateway.get("/deliveries")["deliveries"]

    assert gateway.finished(delivery["id"])["status"] == "succeeded"
    assert f"received {delivery['id']}" in receiver.log.read_text()


def test_deliveries_are_accepted_during_and_after_a_rotation(gateway, rotating_receiver):
    endpoint = gateway.post("/endpoints", url=rotating_receiver.url, secret=SECRET)
    rotate = f"/endpoints/{endpoint['id']}/rotate-secret"
    for overlap_seconds in [3600, 0]:
        gateway.post(rotate, secret=NEXT_SECRET, overlap_seconds=overlap_seconds)
        assert gateway.finished(gateway.publish())["status"] == "succeeded"


def test_a_delivery_signed_with_another_secret_is_refused(gateway, receiver):
    gateway.post("/endpoints", url=receiver.url)
    delivery = gateway.finished(gateway.publish())

    assert (delivery["status"], delivery["last_http_status"]) == ("dead", 401)
    assert delivery["id"] not in receiver.log.read_text()


def test_a_captured_delivery_is_refused_once_it_is_changed(gateway, recorder, receiver):
    gateway.post("/endpoints", url=recorder.url, secret=SECRET)
    gateway.publish()
    genuine = recorder.next()
    now = int(genuine.headers[TIMESTAMP])

    def status(timestamp=now, signature=genuine.headers[SIGNATURE], body=genuine.body):
        headers = {TIMESTAMP: timestamp and str(timestamp), SIGNATURE: signature}
        return http.post(receiver.url, body, headers=headers, timeout=PATIENCE).status_code

    def sign(prefix, secret=SECRET):
        return "sha256=" + hmac.digest(secret.encode(), prefix + genuine.body, "sha256").hex()

    def signed_at(timestamp):
        return status(timestamp, sign(f"{timestamp}.".encode()))

    assert (status(), signed_at(now - 1)) == (204, 204)
    forgeries = {
        "another body": status(body=genuine.body.replace(b"1.10", b"9.10")),
        "another timestamp": status(timestamp=now - 1),
        "no timestamp": status(timestamp=None),
        "no signature": status(signature=None),
        "a short signature": status(signature="sha256=00"),
        "a signature that is not ASCII": status(signature="sha256=" + "é" * 64),
        "a signature over the body alone": status(signature=sign(b"")),
        "an empty secret": status(signature=sign(f"{now}.".encode(), secret="")),
        "an old time": signed_at(now - 600),
        "a future time": signed_at(now + 600),
        "a time that is no number": signed_at("NaN"),
    }
    assert forgeries == dict.fromkeys(forgeries, 401)
