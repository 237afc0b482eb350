"""The providers' own verifiers accept deliveries from the `custom` endpoints in the manual."""

import hmac
import json
import re
import secrets
from dataclasses import replace

import pytest
import stripe

from support import AWKWARD_JSON, ROOT, run_script


def recipe(page, heading):
    """The first block of JSON under a heading."""
    text = (ROOT / "docs" / page).read_text()
    return json.loads(re.search(rf"^#+ {heading}\n.*?```json\n(.*?)```", text, re.M | re.S)[1])


@pytest.fixture
def tenant(shared_gateway):
    name = f"tenant-{secrets.token_hex(6)}"
    shared_gateway.post("/tenants", id=name)
    return replace(shared_gateway, tenant=name)


def create(tenant, recorder, fields):
    return tenant.post("/endpoints", **fields | {"url": recorder.url})


def test_stripes_verifier_accepts_both_secrets_of_a_rotation(tenant, recorder):
    endpoint = create(tenant, recorder, recipe("formats.md", "Sign like Stripe"))
    new_secret = tenant.post(f"/endpoints/{endpoint['id']}/rotate-secret")["secret"]
    tenant.publish()
    webhook = recorder.next()

    header = webhook.headers["stripe-signature"]
    assert webhook.body == AWKWARD_JSON.encode()
    for secret in (endpoint["secret"], new_secret):
        event = stripe.Webhook.construct_event(webhook.body, header, secret)
        assert event["a"] == json.loads(AWKWARD_JSON)["a"]
    with pytest.raises(stripe.SignatureVerificationError):
        stripe.Webhook.construct_event(webhook.body + b" ", header, new_secret)


@pytest.mark.parametrize(
    ("provider", "id_header", "type_header"),
    [
        ("GitHub", "x-github-delivery", "x-github-event"),
        ("Shopify", "x-shopify-webhook-id", "x-shopify-topic"),
    ],
)
def test_a_verifier_in_javascript_accepts_it(tenant, recorder, provider, id_header, type_header):
    endpoint = create(tenant, recorder, recipe("formats.md", f"Sign like {provider}"))
    delivery_id = tenant.publish()
    webhook = recorder.next()

    assert webhook.body == AWKWARD_JSON.encode()
    assert webhook.headers[id_header] == delivery_id
    assert webhook.headers[type_header] == "invoice.paid"
    webhooks = [{"headers": webhook.headers, "body": AWKWARD_JSON + extra} for extra in ("", " ")]
    given = {"provider": provider, "secret": endpoint["secret"], "webhooks": webhooks}
    assert run_script(["node", ROOT / "tests/interop/clients/verifiers.js"], given) == [True, False]


def test_the_home_made_sender_is_matched(tenant, recorder):
    fields = recipe("moving-in.md", "From your own sender")
    create(tenant, recorder, fields)
    tenant.publish()
    webhook = recorder.next()

    signed = f"{webhook.headers['x-acme-timestamp']}.{AWKWARD_JSON}".encode()
    digest = hmac.new(fields["secret"].encode(), signed, "sha256").hexdigest()
    assert webhook.headers["x-acme-signature"] == f"sha256={digest}"
    assert webhook.headers["user-agent"] == fields["headers"]["User-Agent"]
    assert webhook.body == AWKWARD_JSON.encode()
