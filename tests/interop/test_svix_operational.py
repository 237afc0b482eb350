"""Svix's Python SDK subscribes to operational webhooks, which are Hookgate's own events."""

import json

from svix import Webhook
from svix.models import (
    OperationalWebhookEndpointHeadersIn,
    OperationalWebhookEndpointIn,
    OperationalWebhookEndpointSecretIn,
    OperationalWebhookEndpointUpsertIn,
)

from support import recording, running_gateway
from svix_support import Customer, client, ids, invalid, refusal


def test_an_operational_endpoint_is_managed(gateway, recorder):
    endpoints = client(gateway).operational_webhook.endpoint
    gateway.post("/endpoints", url=recorder.url)
    fields = {"url": recorder.url, "uid": "ops", "event_types": ["endpoint.disabled"]}
    made = endpoints.create(OperationalWebhookEndpointIn(**fields))
    assert made.model_dump(include=set(fields)) == fields
    assert endpoints.list().data == [endpoints.get("ops")] == [made]

    replaced = endpoints.upsert("ops", OperationalWebhookEndpointUpsertIn(url=recorder.url))
    assert (replaced.id, len(replaced.event_types)) == (made.id, 4)
    old = endpoints.get_secret("ops").key
    endpoints.rotate_secret("ops", OperationalWebhookEndpointSecretIn())
    assert endpoints.get_secret("ops").key != old
    endpoints.set_headers("ops", OperationalWebhookEndpointHeadersIn(headers={"X-Team": "ops"}))
    assert endpoints.get_headers("ops").headers == {"X-Team": "ops"}

    endpoints.delete("ops")
    assert (refusal(endpoints.get, made.id), ids(endpoints.list())) == (404, [])
    unsupported = OperationalWebhookEndpointIn(url=recorder.url, event_types=["endpoint.created"])
    assert invalid(endpoints.create, unsupported) == ["body", "eventTypes"]


def test_the_four_events_arrive_in_svixs_shape(tmp_path, recorder):
    with running_gateway(tmp_path, "--breaker-failures=2") as gateway, recording() as operator:
        svix = client(gateway)
        made = svix.operational_webhook.endpoint.create(
            OperationalWebhookEndpointIn(url=operator.url)
        )
        verifier = Webhook(svix.operational_webhook.endpoint.get_secret(made.id).key)
        customer = Customer(gateway, svix, recorder)
        endpoint = customer.endpoint_without_retries(uid="billing")

        def events(count):
            found = {}
            for _ in range(count):
                webhook = operator.next()
                verifier.verify(webhook.body, webhook.headers)
                event = json.loads(webhook.body)
                data = found[event["type"]] = event["data"]
                assert (data["appId"], data["appUid"]) == (customer.id, customer.uid)
                assert data["endpointId"] == endpoint
            return found

        def check_attempt(data, message, status):
            [attempt] = customer.attempts(message)
            assert (data["msgId"], data["lastAttempt"]["id"]) == (message, attempt.id)
            assert data["lastAttempt"]["responseStatusCode"] == status

        message = customer.settle(500, event_id="e-1")
        exhausted = events(1)["message.attempt.exhausted"]
        check_attempt(exhausted, message, 500)

        message = customer.settle(500)
        check_attempt(events(2)["message.attempt.failing"], message, 500)

        message = customer.settle(200)
        check_attempt(events(1)["message.attempt.recovered"], message, 200)

        customer.settle(410)
        disabled = events(2)["endpoint.disabled"]
        assert (disabled["endpointUid"], disabled["trigger"]) == ("billing", "automatic")
        assert svix.endpoint.get(customer.id, endpoint).disabled
        assert exhausted["msgEventId"] == "e-1"
