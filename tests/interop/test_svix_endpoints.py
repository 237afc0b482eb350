"""Svix's Python SDK manages endpoints, with their secrets and headers."""

import os
from base64 import b64decode, b64encode
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from svix import Webhook, WebhookVerificationError, api
from svix.models import (
    ApplicationPatch,
    EndpointHeadersIn,
    EndpointHeadersPatchIn,
    EndpointIn,
    EndpointPatch,
    EndpointSecretRotateIn,
    EndpointUpsertIn,
)

from svix_support import client, ids, invalid, refusal, unique


def secret_of(length):
    return "whsec_" + b64encode(os.urandom(length)).decode()


def test_an_endpoint_is_created_changed_and_deleted(svix, customer, recorder):
    fields = {
        "url": recorder.url,
        "uid": "billing",
        "description": "Billing",
        "event_types": ["invoice.paid"],
        "channels": ["eu"],
        "metadata": {"team": "money"},
        "throttle_rate": 7,
    }
    made = svix.endpoint.create(customer.id, EndpointIn(**fields))
    assert made.id.startswith("ep_")
    assert made.model_dump(include=set(fields)) == fields
    assert svix.endpoint.get(customer.uid, "billing") == made
    secret = customer.secret(made.id)

    patched = svix.endpoint.patch(customer.id, made.id, EndpointPatch(disabled=True, channels=None))
    assert patched.disabled
    assert patched.model_dump(include=set(fields)) == fields | {"channels": None}

    replaced = svix.endpoint.upsert(customer.id, "billing", EndpointUpsertIn(url=recorder.url))
    assert (replaced.id, replaced.disabled, replaced.description) == (made.id, False, "")
    assert (replaced.event_types, replaced.channels, replaced.throttle_rate) == (None, None, None)
    assert (replaced.metadata, customer.secret(made.id)) == ({}, secret)

    svix.endpoint.delete(customer.id, "billing")
    assert refusal(svix.endpoint.get, customer.id, made.id) == 404
    assert ids(svix.endpoint.list(customer.id)) == []


def test_a_uid_is_unique_and_is_free_after_a_change_or_a_delete(svix, customer, recorder):
    first = svix.endpoint.upsert(customer.id, "a", EndpointUpsertIn(url=recorder.url)).id
    assert refusal(lambda: customer.endpoint(uid="a")) == 409
    svix.endpoint.patch(customer.id, "a", EndpointPatch(uid="b"))
    second = customer.endpoint(uid="a")
    svix.endpoint.delete(customer.id, "b")
    third = customer.endpoint(uid="b")
    assert third != first
    assert ids(svix.endpoint.list(customer.id)) == [third, second]


def test_deleting_an_endpoint_erases_its_attempts_but_not_the_messages(svix, customer):
    endpoint = customer.endpoint()
    message = customer.settle(204)
    svix.endpoint.delete(customer.id, endpoint)
    assert svix.message.get(customer.id, message).id == message
    assert ids(svix.message_attempt.list_by_msg(customer.id, message)) == []
    assert ids(customer.destinations(message)) == []


def test_endpoints_are_paged_newest_first(svix, customer):
    made = [customer.endpoint() for _ in range(5)][::-1]

    def page(**options):
        return svix.endpoint.list(customer.id, api.EndpointListOptions(limit=2, **options))

    second = page(iterator=page().iterator)
    last = page(iterator=second.iterator)
    assert (ids(second), second.done, ids(last), last.done) == (made[2:4], False, made[4:], True)
    assert ids(page(iterator=second.prev_iterator)) == made[:2]
    assert ids(page(order=api.Ordering.ASCENDING)) == [made[4], made[3]]


def test_a_repeated_request_creates_one_endpoint(svix, customer, recorder):
    given, once = EndpointIn(url=recorder.url), api.EndpointCreateOptions(idempotency_key=unique())
    first = svix.endpoint.create(customer.id, given, once)
    assert svix.endpoint.create(customer.id, given, once) == first
    assert ids(svix.endpoint.list(customer.id)) == [first.id]


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"url": "not a url"}, "url"),
        ({"uid": "ep_1"}, "uid"),
        ({"event_types": ["never.made"]}, "eventTypes"),
        ({"event_types": []}, "eventTypes"),
        ({"channels": []}, "channels"),
        ({"secret": secret_of(23)}, "secret"),
        ({"secret": secret_of(76)}, "secret"),
        ({"headers": {"svix-id": "mine"}}, "headers"),
    ],
)
def test_a_bad_field_is_named(customer, fields, place):
    assert invalid(lambda: customer.endpoint(**fields))[:2] == ["body", place]


@pytest.mark.parametrize("length", [24, 75])
def test_a_given_secret_signs_and_is_read_back(customer, length):
    secret = secret_of(length)
    endpoint = customer.endpoint(secret=secret)
    message = customer.send()
    assert customer.secret(endpoint) == secret
    assert customer.verified(endpoint).headers["svix-id"] == message


def test_a_secret_may_lack_its_prefix(customer, recorder):
    secret = secret_of(24)
    customer.endpoint(secret=secret.removeprefix("whsec_"))
    message, webhook = customer.send(), recorder.next()
    Webhook(secret).verify(webhook.body, webhook.headers)
    assert webhook.headers["svix-id"] == message


def test_an_ed25519_key_signs(customer, recorder):
    key = Ed25519PrivateKey.generate()
    pair = key.private_bytes_raw() + key.public_key().public_bytes_raw()
    customer.endpoint(secret="whsk_" + b64encode(pair).decode())
    message, webhook = customer.send(), recorder.next()

    version, signature = webhook.headers["svix-signature"].split(",")
    signed = f"{message}.{webhook.headers['svix-timestamp']}.".encode() + webhook.body
    key.public_key().verify(b64decode(signature), signed)
    assert version == "v1a"


def test_both_secrets_sign_during_a_rotation(svix, customer, recorder):
    endpoint = customer.endpoint()
    old, once = customer.secret(endpoint), api.EndpointRotateSecretOptions(idempotency_key=unique())
    new, repeated = (
        svix.endpoint.rotate_secret(customer.id, endpoint, EndpointSecretRotateIn(), once).key
        for _ in range(2)
    )
    assert old != new == repeated == customer.secret(endpoint)

    customer.send()
    webhook = recorder.next()
    assert len(webhook.headers["svix-signature"].split()) == 2
    for secret in (old, new):
        Webhook(secret).verify(webhook.body, webhook.headers)


def test_a_rotation_without_grace_ends_the_old_secret(svix, customer):
    endpoint, new = customer.endpoint(), secret_of(32)
    old, rotation = (
        customer.secret(endpoint),
        EndpointSecretRotateIn(key=new, grace_period_seconds=0),
    )
    assert svix.endpoint.rotate_secret(customer.id, endpoint, rotation).key == new

    customer.send()
    webhook = customer.verified(endpoint)
    with pytest.raises(WebhookVerificationError):
        Webhook(old).verify(webhook.body, webhook.headers)


def test_a_secret_of_another_format_stays_hidden_after_a_switch(svix, customer, recorder):
    customer.own.post("/endpoints", id="old", url=recorder.url, format="standard")
    assert refusal(customer.secret, "old") == 403
    customer.own.patch("/endpoints/old", format="svix")
    assert refusal(customer.secret, "old") == 403

    new = svix.endpoint.rotate_secret(customer.id, "old", EndpointSecretRotateIn()).key
    assert customer.secret("old") == new


def test_a_read_key_sees_no_secret(customer):
    endpoint = customer.endpoint()
    reader = client(customer.own, customer.own.post("/keys", scope="read")["key"])
    assert reader.endpoint.get(customer.id, endpoint).id == endpoint
    assert refusal(reader.endpoint.get_secret, customer.id, endpoint) == 403


def test_headers_are_sent_and_credentials_are_hidden(svix, customer):
    endpoint = customer.endpoint(headers={"X-Region": "eu", "Authorization": "Bearer abc"})

    def shown_and_sent():
        shown = svix.endpoint.get_headers(customer.id, endpoint)
        customer.send()
        sent = customer.verified(endpoint).headers
        names = ("x-region", "x-team", "authorization")
        return shown.headers, shown.sensitive, [sent.get(name) for name in names]

    assert shown_and_sent() == ({"X-Region": "eu"}, ["Authorization"], ["eu", None, "Bearer abc"])

    patch = EndpointHeadersPatchIn(headers={"X-Team": "a"}, delete_headers=["x-region"])
    svix.endpoint.patch_headers(customer.id, endpoint, patch)
    assert shown_and_sent() == ({"X-Team": "a"}, ["Authorization"], [None, "a", "Bearer abc"])

    svix.endpoint.set_headers(customer.id, endpoint, EndpointHeadersIn(headers={"X-Region": "us"}))
    assert shown_and_sent() == ({"X-Region": "us"}, [], ["us", None, None])


def test_a_header_from_hookgates_own_api_stays_hidden(svix, customer):
    endpoint = customer.endpoint(headers={"X-Region": "eu"})
    customer.own.patch(f"/endpoints/{endpoint}", headers={"X-Region": "private"})
    patch = EndpointHeadersPatchIn(headers={"X-Team": "a"})
    svix.endpoint.patch_headers(customer.id, endpoint, patch)

    shown = svix.endpoint.get_headers(customer.id, endpoint)
    assert (shown.headers, shown.sensitive) == ({"X-Team": "a"}, ["X-Region"])


@pytest.mark.parametrize("on_application", [False, True])
def test_a_throttle_rate_spaces_the_attempts(svix, customer, on_application):
    if on_application:
        svix.application.patch(customer.id, ApplicationPatch(throttle_rate=4))
    endpoint = customer.endpoint(throttle_rate=None if on_application else 4)
    messages = [customer.send() for _ in range(4)]

    # A slow machine can only make this longer. It is three gaps, less one for rounding.
    start = svix.message.get(customer.id, messages[0]).timestamp
    attempts = [customer.attempts(message)[0] for message in messages]
    assert {attempt.endpoint_id for attempt in attempts} == {endpoint}
    assert max(attempt.timestamp for attempt in attempts) - start >= timedelta(seconds=0.5)
