"""The official Standard Webhooks package verifies live deliveries."""

import json

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from support import AWKWARD_JSON


@pytest.fixture
def endpoint(gateway, recorder):
    return gateway.post("/endpoints", url=recorder.url, format="standard")


def rotate(gateway, endpoint, overlap_seconds):
    path = f"/endpoints/{endpoint['id']}/rotate-secret"
    return gateway.post(path, overlap_seconds=overlap_seconds)["secret"]


def test_a_delivery_verifies(gateway, recorder, endpoint):
    delivery_id = gateway.publish()
    webhook = recorder.next()

    event = Webhook(endpoint["secret"]).verify(webhook.body, webhook.headers)
    assert (event["type"], event["data"]) == ("invoice.paid", json.loads(AWKWARD_JSON))
    assert webhook.headers["webhook-id"] == delivery_id
    assert AWKWARD_JSON.encode() in webhook.body


def test_a_changed_body_does_not_verify(gateway, recorder, endpoint):
    gateway.publish()
    webhook = recorder.next()

    with pytest.raises(WebhookVerificationError):
        Webhook(endpoint["secret"]).verify(webhook.body + b" ", webhook.headers)


def test_both_secrets_verify_during_a_rotation(gateway, recorder, endpoint):
    new_secret = rotate(gateway, endpoint, overlap_seconds=3600)
    gateway.publish()
    webhook = recorder.next()

    assert new_secret != endpoint["secret"]
    for secret in (endpoint["secret"], new_secret):
        assert Webhook(secret).verify(webhook.body, webhook.headers)["type"] == "invoice.paid"


def test_only_the_new_secret_verifies_after_a_rotation(gateway, recorder, endpoint):
    new_secret = rotate(gateway, endpoint, overlap_seconds=0)
    gateway.publish()
    webhook = recorder.next()

    assert Webhook(new_secret).verify(webhook.body, webhook.headers)["type"] == "invoice.paid"
    with pytest.raises(WebhookVerificationError):
        Webhook(endpoint["secret"]).verify(webhook.body, webhook.headers)
