"""Svix's Python SDK publishes and reads messages, and its verifier accepts what arrives."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from svix import Webhook, WebhookVerificationError, api
from svix.api.message import message_in_raw
from svix.models import ApplicationIn, EventExampleIn, MessageIn, MessagePrecheckIn

from support import AWKWARD_JSON, ROOT
from svix_support import EXAMPLES, PENDING, ids, invalid, raw, refusal, unique

WITH_CONTENT = api.MessageGetOptions(with_content=True)


def test_the_body_is_the_payload_and_the_id_is_the_messages(svix, customer, recorder):
    first = customer.endpoint()
    customer.endpoint(secret=customer.secret(first))
    fields = {"event_type": "never.made", "payload": {"name": "Zoë 🙂"}, "event_id": "e-1"}
    fields |= {"channels": ["eu"], "tags": ["big"]}
    whole = api.MessageCreateOptions(with_content=True)
    message = svix.message.create(customer.uid, MessageIn(**fields), whole)
    assert message.id.startswith("msg_")
    assert message.model_dump(include=set(fields)) == fields
    for name in (message.id, "e-1"):
        assert svix.message.get(customer.id, name, WITH_CONTENT) == message

    for _ in range(2):
        webhook = customer.verified(first)
        assert json.loads(webhook.body) == fields["payload"]
        assert webhook.headers["svix-id"] == message.id
        assert webhook.headers["content-type"] == "application/json"
        for name in ("id", "timestamp", "signature"):
            assert webhook.headers[f"svix-{name}"] == webhook.headers[f"webhook-{name}"]
    with pytest.raises(WebhookVerificationError):
        Webhook(customer.secret(first)).verify(webhook.body + b" ", webhook.headers)


def test_a_payload_keeps_its_bytes(customer):
    endpoint, body = customer.endpoint(), f'{{"eventType": "a", "payload": {AWKWARD_JSON}}}'
    assert raw(customer.own, "POST", f"/app/{customer.id}/msg", data=body.encode()).ok
    assert customer.verified(endpoint).body == AWKWARD_JSON.encode()


@pytest.mark.parametrize(
    ("text", "content_type", "shown"),
    [
        ("<paid>Zoë</paid>\n", "application/xml", {"raw": "<paid>Zoë</paid>\n"}),
        ('{ "n": 1.0 }', None, {"n": 1}),
        ("[1, 2]", None, {"raw": [1, 2]}),
    ],
    ids=["xml", "object", "array"],
)
def test_a_raw_payload_is_sent_as_it_is(svix, customer, text, content_type, shown):
    endpoint = customer.endpoint()
    given = message_in_raw("invoice.paid", text, content_type)
    message = svix.message.create(customer.id, given, api.MessageCreateOptions(with_content=True))
    webhook = customer.verified(endpoint)
    assert webhook.body == text.encode()
    assert webhook.headers["content-type"] == (content_type or "application/json")
    assert svix.message.get(customer.id, message.id, WITH_CONTENT).payload == shown
    assert message.payload == shown


def test_a_repeated_request_makes_one_message(svix, customer):
    given = MessageIn(event_type="invoice.paid", payload={"n": 1}, event_id="e-1")
    once = api.MessageCreateOptions(idempotency_key=unique())
    first = svix.message.create(customer.id, given, once)
    assert svix.message.create(customer.id, given, once) == first
    assert refusal(svix.message.create, customer.id, given) == 409
    assert ids(svix.message.list(customer.id)) == [first.id]


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"event_id": "msg_1"}, "eventId"),
        ({"event_id": "a b"}, "eventId"),
        ({"event_type": ""}, "eventType"),
        ({"channels": ["a b"]}, "channels"),
    ],
)
def test_a_bad_field_is_named(customer, fields, place):
    assert invalid(lambda: customer.send(**fields))[:2] == ["body", place]


def test_a_message_creates_its_application_on_first_use(svix):
    uid, fields = unique(), {"event_type": "invoice.paid", "payload": {}}
    assert refusal(svix.message.create, uid, MessageIn(**fields)) == 404
    for name in ("First", "Second"):
        application = ApplicationIn(name=name, uid=uid)
        svix.message.create(uid, MessageIn(**fields, application=application))
    assert svix.application.get(uid).name == "First"
    assert len(svix.message.list(uid).data) == 2


def test_types_and_channels_choose_the_endpoints(svix, customer):
    def is_wanted(event_type, channels=None):
        given = MessagePrecheckIn(event_type=event_type, channels=channels)
        return svix.message.precheck(customer.id, given).active

    customer.endpoint(disabled=True)
    paid = customer.endpoint(event_types=["invoice.paid"])
    europe = customer.endpoint(channels=["eu", "uk"])
    for event_type, channels, expected in [
        ("invoice.paid", None, {paid}),
        ("invoice.paid", ["eu", "us"], {paid, europe}),
        ("user.created", ["uk"], {europe}),
        ("user.created", ["us"], set()),
        ("user.created", None, set()),
    ]:
        message = customer.send(event_type, channels=channels)
        assert set(ids(customer.destinations(message))) == expected
        assert is_wanted(event_type, channels) == bool(expected)


def test_a_message_waits_for_its_time(svix, customer):
    customer.endpoint()
    later = (datetime.now(UTC) + timedelta(days=1)).replace(microsecond=0)
    message = customer.send(deliver_at=later)
    customer.settle(204)

    [destination] = customer.destinations(message).data
    assert (destination.status, destination.next_attempt) == (PENDING, later)
    assert svix.message.get(customer.id, message).deliver_at == later


def test_messages_are_listed_newest_first_and_filtered(svix, customer):
    paid = customer.send("invoice.paid", channels=["eu"])
    sent = customer.send("invoice.sent", tags=["big"], payload_retention_period=5)
    user = customer.send("user.created", channels=["eu", "us"])

    def page(**options):
        return svix.message.list(customer.id, api.MessageListOptions(**options))

    assert ids(page()) == [user, sent, paid]
    assert ids(page(iterator=page(limit=2).iterator)) == [paid]
    assert ids(page(channel="eu")) == [user, paid]
    assert ids(page(tag="big")) == [sent]
    assert ids(page(event_types=["invoice.paid", "invoice.sent"])) == [sent, paid]
    assert ids(page(event_types=["invoice.paid", "invoice.sent"], channel="eu")) == [paid]

    past, future = (datetime.now(UTC) + timedelta(hours=hours) for hours in (-1, 1))
    assert ids(page(after=past, before=future)) == [user, sent, paid]
    assert ids(page(before=past)) == ids(page(after=future)) == []


@pytest.mark.parametrize(
    "query",
    [
        "event_types=a,b",
        "event_types=a&event_types=b",
        "event_types[]=a&event_types[]=b",
        "event_types[0]=a&event_types[1]=b&unknown=1",
    ],
)
def test_event_types_have_several_spellings(customer, query):
    a, b, _ = map(customer.send, "abc")
    found = raw(customer.own, "GET", f"/app/{customer.id}/msg/?{query}").json()
    assert [message["id"] for message in found["data"]] == [b, a]


def test_content_can_be_left_out(svix, customer):
    given = MessageIn(event_type="invoice.paid", payload={"n": 1})
    message = svix.message.create(customer.id, given, api.MessageCreateOptions(with_content=False))
    assert message.payload == {}
    for with_content, payload in ((False, {}), (True, {"n": 1})):
        one = svix.message.get(customer.id, message.id, api.MessageGetOptions(with_content))
        page = svix.message.list(customer.id, api.MessageListOptions(with_content=with_content))
        assert one.payload == page.data[0].payload == payload


def test_an_expunged_payload_reads_as_expired(svix, customer):
    endpoint = customer.endpoint()
    message = customer.settle(204)
    svix.message.expunge_content(customer.id, message)

    assert svix.message.get(customer.id, message, WITH_CONTENT).payload == {"expired": True}
    assert len(customer.attempts(message)) == 1
    assert refusal(svix.message_attempt.resend, customer.id, message, endpoint) == 409


@pytest.mark.parametrize(
    ("fields", "payload"),
    [({}, EXAMPLES[0]), ({"example_index": 1}, EXAMPLES[1]), ({"payload": {"n": 3}}, {"n": 3})],
)
def test_an_example_goes_to_one_endpoint(svix, customer, fields, payload):
    endpoint, _ = customer.endpoint(), customer.endpoint()
    given = EventExampleIn(event_type="invoice.paid", **fields)
    message = svix.endpoint.send_example(customer.id, endpoint, given)
    assert json.loads(customer.verified(endpoint).body) == message.payload == payload
    assert ids(customer.destinations(message.id)) == [endpoint]


def test_another_applications_objects_are_not_found(svix, customer):
    endpoint, message = customer.endpoint(), customer.settle(204)
    [attempt] = customer.attempts(message)
    other = svix.application.create(ApplicationIn(name="Other")).id
    assert refusal(svix.endpoint.get, other, endpoint) == 404
    assert refusal(svix.message.get, other, message) == 404
    assert refusal(svix.message.expunge_content, other, message) == 404
    assert refusal(svix.message_attempt.get, other, message, attempt.id) == 404
    assert refusal(svix.message_attempt.resend, other, message, endpoint) == 404


def test_the_manuals_first_example_runs(shared_gateway, recorder):
    code = (ROOT / "docs/svix.md").read_text().split("```python\n")[1].split("```")[0]
    local = {
        "http://127.0.0.1:8780": shared_gateway.url,
        "https://example.com/webhooks": recorder.url,
    }
    code = re.sub(r'https?://[^"]+', lambda url: local[url[0]], code)
    exec(code, {"KEY": shared_gateway.key})
    assert json.loads(recorder.next().body) == {"amount": 4200}
