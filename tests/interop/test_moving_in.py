"""What PHP stored for NENE2 and NextPDF moves in, and its senders and receivers notice nothing."""

import hmac
import json
import subprocess
import threading
from dataclasses import replace

import pytest

from support import BINARY, PATIENCE, ROOT, Recorder

PRETTY_PRINT, UNESCAPED_SLASHES, UNESCAPED_UNICODE = 128, 64, 256
DELIVERY_ID = "0123456789abcdef0123456789abcdef"


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def php(script, *arguments):
    return run("php", ROOT / f"tests/interop/php/{script}.php", *arguments)


def hookgate_import(gateway, *arguments):
    """Returns how many of each kind were imported."""
    flags = ["--json", "--gateway", gateway.url, "--key", gateway.key]
    lines = run(BINARY, "import", *arguments, *flags)
    return {tally["kind"]: tally["imported"] for tally in map(json.loads, lines.splitlines())}


@pytest.fixture
def bystander():
    with Recorder() as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("flags", [[], ["--keys-only"]])
def test_an_old_event_is_a_duplicate_at_its_old_url(gateway, tmp_path, flags):
    php("nene2_database", tmp_path / "old.db")
    arguments = ["nene2", tmp_path / "old.db", "--timezone", "Asia/Tokyo", *flags]
    assert hookgate_import(gateway, *arguments) == {"sources": 2, "events": 3}
    assert hookgate_import(gateway, *arguments) == {"sources": 0, "events": 0}

    def send(source, secret, event_id):
        url = f"{gateway.url}/sources/{source}/receive"
        return json.loads(php("nene2_sender", url, secret, event_id))

    assert send(8, "billing-secret", "evt-1") == {"status": "already_processed", "id": 11}
    assert send(8, "billing-secret", "77") == {"status": "already_processed", "id": 40}
    assert send(8, "billing-secret", "evt-2")["status"] == "processed"
    assert send(3, "old-secret", "evt-2")["code"] == "source_inactive"

    old = gateway.get("/events?until=2024-01-01&containing=Nº 7/1")["events"]
    assert [event["id"] for event in old] == ([] if flags else [11, 12, 40])
    made = [source["created_at"] for source in gateway.get("/sources")["sources"]]
    assert {*made, *(event["received_at"] for event in old)} == {"2023-11-14T22:13:20.000Z"}


@pytest.mark.parametrize("flags", [0, PRETTY_PRINT | UNESCAPED_SLASHES | UNESCAPED_UNICODE])
def test_a_dead_letter_is_replayed_as_it_was_to_its_own_endpoint(
    gateway, recorder, bystander, tmp_path, flags
):
    body = php("nextpdf_files", tmp_path, recorder.url, bystander.url, flags)
    arguments = ["nextpdf", tmp_path / "dead-letters.json", tmp_path / "registrations.json"]
    everything = {"endpoints": 3, "dead_letters": 1}
    assert hookgate_import(gateway, *arguments, "--dry-run") == everything
    assert hookgate_import(gateway, *arguments) == everything

    acme = replace(gateway, tenant="acme")
    [letter] = acme.get("/dead-letters")["dead_letters"]
    assert (letter["failed_at"], letter["attempts"]) == ("2025-07-01T10:00:00.678Z", 5)
    assert acme.post("/endpoints/audit/backfill", since="2020-01-01")["count"] == 0
    assert recorder.received.empty()

    acme.post(f"/dead-letters/{letter['id']}/replay")
    webhook = recorder.next()
    signed = f"{webhook.headers['x-nextpdf-timestamp']}.".encode() + body
    mac = hmac.digest(b"acme-secret", signed, "sha256").hex()
    assert webhook.body == body
    assert webhook.headers["x-nextpdf-signature"] == f"sha256={mac}"
    assert webhook.headers["x-nextpdf-delivery-id"] == DELIVERY_ID
    assert acme.finished(DELIVERY_ID)["status"] == "succeeded"

    assert hookgate_import(gateway, *arguments) == {"endpoints": 0, "dead_letters": 0}
    assert not replace(gateway, tenant="globex").get("/endpoints/billing")["active"]
    assert bystander.received.empty()
