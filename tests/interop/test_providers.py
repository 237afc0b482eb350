"""Requests signed by the providers' own SDKs reach a forwarding endpoint byte for byte."""

import hashlib
import time
from dataclasses import dataclass
from urllib.parse import urlencode

import pytest
import stripe
from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook
from twilio.request_validator import RequestValidator

from support import AWKWARD_JSON, PATIENCE, http

SECRET = "whsec_0123456789abcdef0123456789abcdef"
JSON, FORM = "application/json; charset=utf-8", "application/x-www-form-urlencoded"


@dataclass
class Signed:
    url: str
    content_type: str
    body: str
    headers: dict[str, str]

    def send(self):
        headers = self.headers | {"Content-Type": self.content_type}
        return http.post(self.url, self.body.encode(), headers=headers, timeout=PATIENCE)


def stripe_event(url, secret):
    body = f'{{\r\n  "id": "evt_1",\n  "type": "invoice.paid",\n  "data": {AWKWARD_JSON}\n}}\n'
    header = stripe.WebhookSignature.generate_signature_header(body, secret)
    return Signed(url, JSON, body, {"Stripe-Signature": header})


def slack_request(url, secret, content_type, body):
    timestamp = str(int(time.time()))
    signature = SignatureVerifier(secret).generate_signature(timestamp=timestamp, body=body)
    headers = {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": signature}
    return Signed(url, content_type, body, headers)


def slack_event(url, secret):
    event = f'{{"type": "app_mention", "metadata": {AWKWARD_JSON}}}'
    body = f'{{"type": "event_callback", "event_id": "Ev1", "event": {event}}}'
    return slack_request(url, secret, JSON, body)


def slack_command(url, secret):
    body = urlencode({"command": "/deploy", "text": "café & co + 100%", "trigger_id": "1.2.3"})
    return slack_request(url, secret, FORM, body)


def twilio_form(url, secret):
    url += "?campaign=spring%20sale"
    fields = {"To": "+15005550006", "MessageStatus": "delivered", "Body": "Zoë & 🙂", "City": ""}
    signature = RequestValidator(secret).compute_signature(url, fields)
    return Signed(url, FORM, urlencode(fields), {"X-Twilio-Signature": signature})


def twilio_json(url, secret):
    body = f'{{"EventType": "onMessageAdded", "Attributes": {AWKWARD_JSON}}}'
    url += f"?bodySHA256={hashlib.sha256(body.encode()).hexdigest()}"
    signature = RequestValidator(secret).compute_signature(url, {})
    return Signed(url, JSON, body, {"X-Twilio-Signature": signature})


each_request = pytest.mark.parametrize(
    ("provider", "sign", "event_type"),
    [
        ("stripe", stripe_event, "invoice.paid"),
        ("slack", slack_event, "app_mention"),
        ("slack", slack_command, "/deploy"),
        ("twilio", twilio_form, "delivered"),
        ("twilio", twilio_json, "onMessageAdded"),
    ],
)


@each_request
def test_a_signed_request_is_forwarded_unchanged(gateway, recorder, provider, sign, event_type):
    source = gateway.post("/sources", name=provider, provider=provider, secret=SECRET)
    endpoint = gateway.post(
        "/endpoints", url=recorder.url, source_id=source["id"], format="standard"
    )
    request = sign(source["url"], SECRET)

    assert request.send().status_code == 200
    forwarded = recorder.next()
    assert forwarded.body == request.body.encode()
    assert forwarded.headers["content-type"] == request.content_type
    Webhook(endpoint["secret"]).verify(forwarded.body, forwarded.headers, json_parse=False)
    [event] = gateway.get(f"/sources/{source['id']}/events")["events"]
    assert event["event_type"] == event_type


@each_request
def test_a_forged_request_is_refused_and_not_stored(gateway, provider, sign, event_type):
    source = gateway.post("/sources", name=provider, provider=provider, secret=SECRET)
    changed = sign(source["url"], SECRET)
    changed.body = changed.body.replace(event_type[1:], event_type[1:].upper())

    assert changed.send().status_code == 401
    assert sign(source["url"], "another secret").send().status_code == 401
    assert gateway.get(f"/sources/{source['id']}/events")["events"] == []


def test_slack_gets_its_challenge_back(gateway):
    source = gateway.post("/sources", name="slack", provider="slack", secret=SECRET)
    body = '{"type": "url_verification", "challenge": "3eZbrw1a"}'

    reply = slack_request(source["url"], SECRET, JSON, body).send()
    assert (reply.status_code, reply.json()) == (200, {"challenge": "3eZbrw1a"})


def test_an_event_streams_batch_becomes_one_event_for_each_element(gateway):
    source = gateway.post("/sources", name="twilio", provider="twilio", secret=SECRET)
    body = '[{"id": "EZ1", "type": "com.twilio.a"}, {"id": "EZ2", "type": "com.twilio.b"}]'
    url = f"{source['url']}?bodySHA256={hashlib.sha256(body.encode()).hexdigest()}"
    signature = RequestValidator(SECRET).compute_signature(url, {})

    assert Signed(url, JSON, body, {"X-Twilio-Signature": signature}).send().status_code == 200
    events = gateway.get(f"/sources/{source['id']}/events")["events"]
    assert [event["event_id"] for event in events] == ["EZ1", "EZ2"]
