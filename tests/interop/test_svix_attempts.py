"""Svix's Python SDK follows attempts and retries, and sends again what an endpoint missed."""

import json
import socket
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from svix import api
from svix.models import BulkReplayIn, EndpointPatch, RecoverIn, ReplayIn

from support import eventually
from svix_support import CANCELED, FAIL, PENDING, SENDING, SUCCESS, ids, refusal

AN_HOUR_AGO = datetime.now(UTC) - timedelta(hours=1)


def test_an_attempt_is_read_and_its_response_expunged(svix, customer, recorder):
    endpoint, recorder.reply = customer.endpoint(), b"thanks"
    message = customer.settle(201, event_id="e-1")
    [listed] = customer.attempts("e-1")
    attempt = svix.message_attempt.get(customer.id, message, listed.id)
    assert attempt.id.startswith("atmpt_")
    assert (attempt.msg_id, attempt.endpoint_id, attempt.url) == (message, endpoint, recorder.url)
    assert (attempt.status, attempt.status_text, attempt.trigger_type) == (SUCCESS, "success", 0)
    assert (attempt.response_status_code, attempt.response) == (201, "thanks")

    svix.message_attempt.expunge_content(customer.id, message, attempt.id)
    expunged = svix.message_attempt.get(customer.id, message, attempt.id)
    assert "thanks" not in expunged.response
    assert expunged.response_status_code == 201


def test_no_response_has_the_status_code_0(svix, customer):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = customer.endpoint_without_retries(
            url=f"http://127.0.0.1:{deaf.getsockname()[1]}"
        )
        [attempt] = customer.attempts(customer.send())
    assert (attempt.status, attempt.response_status_code) == (FAIL, 0)
    options = api.MessageAttemptListByEndpointOptions(status_code_class=api.StatusCodeClass(0))
    assert ids(svix.message_attempt.list_by_endpoint(customer.id, endpoint, options)) == [
        attempt.id
    ]


def test_attempts_are_listed_newest_first_and_filtered(svix, customer):
    endpoint = customer.endpoint_without_retries()
    good = customer.settle(200, channels=["eu"])
    missing = customer.settle(404, event_type="user.created")
    broken = customer.settle(500, tags=["big"])

    def page(**options):
        given = api.MessageAttemptListByEndpointOptions(**options)
        return svix.message_attempt.list_by_endpoint(customer.id, endpoint, given)

    def messages(**options):
        return [attempt.msg_id for attempt in page(**options).data]

    assert messages() == messages(after=AN_HOUR_AGO) == [broken, missing, good]
    assert messages(before=AN_HOUR_AGO) == []
    second = page(limit=1, iterator=page(limit=1).iterator)
    assert messages(iterator=second.iterator) == [good]
    assert messages(iterator=second.prev_iterator) == [broken]
    assert messages(status=api.MessageStatus.FAIL) == [broken, missing]
    assert messages(status=api.MessageStatus.SUCCESS) == messages(channel="eu") == [good]
    assert messages(status=api.MessageStatus.PENDING) == []
    assert messages(status_code_class=api.StatusCodeClass.CODE4XX) == [missing]
    assert messages(event_types=["user.created"]) == [missing]
    assert messages(tag="big") == [broken]
    assert page(with_msg=True, with_content=True).data[0].msg.payload == {"amount": 42}


def test_a_messages_attempts_are_filtered_by_endpoint(svix, customer):
    endpoints = {customer.endpoint(uid="a"), customer.endpoint(uid="b")}
    message = customer.send()
    assert {attempt.endpoint_id for attempt in customer.attempts(message, 2)} == endpoints
    options = api.MessageAttemptListByMsgOptions(endpoint_id="a")
    [attempt] = svix.message_attempt.list_by_msg(customer.id, message, options).data
    assert attempt.endpoint_id == svix.endpoint.get(customer.id, "a").id


def test_every_state_is_numbered_listed_and_counted(svix, customer):
    endpoint = customer.endpoint_without_retries()
    states = {SUCCESS: customer.settle(200), FAIL: customer.settle(500)}
    customer.own.patch(f"/endpoints/{endpoint}", retry={"delays_seconds": [86400]})
    states[SENDING] = customer.settle(500)
    customer.pause(endpoint)
    states |= {PENDING: customer.send(), CANCELED: customer.send()}
    [delivery] = customer.own.get(f"/deliveries?message_id={states[CANCELED]}")["deliveries"]
    customer.own.post(f"/deliveries/{delivery['id']}/cancel")

    names = ["success", "pending", "fail", "sending", "canceled"]
    for status, message in states.items():
        options = api.MessageAttemptListAttemptedMessagesOptions(status=api.MessageStatus(status))
        [shown] = svix.message_attempt.list_attempted_messages(customer.id, endpoint, options).data
        assert (shown.id, shown.status, shown.status_text) == (message, status, names[status])
        [destination] = customer.destinations(message).data
        assert (destination.id, destination.status) == (endpoint, status)

    assert svix.endpoint.get_stats(customer.id, endpoint).model_dump() == dict.fromkeys(names, 1)
    earlier = svix.endpoint.get_stats(
        customer.id, endpoint, api.EndpointGetStatsOptions(until=AN_HOUR_AGO)
    )
    assert earlier.model_dump() == dict.fromkeys(names, 0)


def test_a_4xx_is_retried_on_svixs_schedule(customer, recorder):
    endpoint, recorder.status = customer.endpoint(), 400
    recorder.answering.clear()
    message = customer.send()
    [delivery] = customer.own.get(f"/deliveries?message_id={message}")["deliveries"]

    for number, wait in enumerate([5, 300, 1800, 7200, 18_000, 36_000, 36_000], start=1):
        # The pause keeps the next attempt from starting before this one has been looked at.
        assert customer.verified(endpoint).headers["svix-id"] == message
        customer.pause(endpoint)
        recorder.answering.set()
        attempt = customer.attempts(message, number)[0]
        [destination] = customer.destinations(message).data
        assert (destination.status, attempt.trigger_type) == (SENDING, 0)
        assert attempt.timestamp + timedelta(seconds=wait) <= destination.next_attempt
        assert destination.next_attempt <= datetime.now(UTC) + timedelta(seconds=wait * 1.1)

        recorder.answering.clear()
        customer.own.post(f"/deliveries/{delivery['id']}/send-now")
        customer.pause(endpoint, False)

    recorder.answering.set()
    assert len(customer.attempts(message, 8)) == 8
    assert customer.destinations(message).data[0].status == FAIL


@pytest.mark.parametrize("first_status", [200, 500])
def test_a_resend_keeps_the_id_and_is_manual(svix, customer, recorder, first_status):
    endpoint = customer.endpoint()
    customer.own.patch(f"/endpoints/{endpoint}", retry={"delays_seconds": [86400]})
    message = customer.settle(first_status)
    recorder.status = 200
    svix.message_attempt.resend(customer.id, message, endpoint)

    assert customer.verified(endpoint).headers["svix-id"] == message
    assert [attempt.trigger_type for attempt in customer.attempts(message, 2)] == [1, 0]
    assert customer.destinations(message).data[0].status == SUCCESS


def test_a_resend_reaches_an_endpoint_that_came_later(svix, customer):
    message, endpoint = customer.send(), customer.endpoint()
    svix.message_attempt.resend(customer.id, message, endpoint)
    webhook = customer.verified(endpoint)
    assert (webhook.headers["svix-id"], json.loads(webhook.body)) == (message, {"amount": 42})


def test_disabling_cancels_what_is_pending_and_a_replay_sends_it(svix, customer):
    endpoint = customer.endpoint()
    customer.pause(endpoint)
    message = customer.send()
    svix.endpoint.patch(customer.id, endpoint, EndpointPatch(disabled=True))
    eventually(lambda: customer.destinations(message).data[0].status == CANCELED)

    svix.endpoint.patch(customer.id, endpoint, EndpointPatch(disabled=False))
    customer.pause(endpoint, False)
    svix.endpoint.replay_missing(customer.id, endpoint, ReplayIn(since=AN_HOUR_AGO))
    assert customer.verified(endpoint).headers["svix-id"] == message


@pytest.mark.parametrize(
    ("operation", "given", "kind", "expected"),
    [
        ("recover", RecoverIn, "endpoint.recover", {"404", "500"}),
        ("replay_missing", ReplayIn, "endpoint.replay", {"missed"}),
        ("bulk_replay", BulkReplayIn, "endpoint.bulk-replay", {"200", "404", "500"}),
        *(
            ("bulk_replay", partial(BulkReplayIn, **narrowed), "endpoint.bulk-replay", expected)
            for narrowed, expected in [
                ({"status": SUCCESS}, {"200"}),
                ({"status_code_class": 500}, {"500"}),
                ({"channel": "404"}, {"404"}),
                ({"event_types": ["user.created"]}, set()),
            ]
        ),
    ],
)
def test_a_background_task_sends_again(svix, customer, recorder, operation, given, kind, expected):
    endpoint = customer.endpoint_without_retries()
    sent = {str(code): customer.settle(code, channels=[str(code)]) for code in (200, 404, 500)}
    svix.endpoint.patch(customer.id, endpoint, EndpointPatch(disabled=True))
    sent["missed"], recorder.status = customer.send(), 200
    svix.endpoint.patch(customer.id, endpoint, EndpointPatch(disabled=False))

    task = getattr(svix.endpoint, operation)(customer.id, endpoint, given(since=AN_HOUR_AGO))
    assert (task.id[:6], task.task) == ("qtask_", kind)
    eventually(lambda: svix.background_task.get(task.id).status != "running")
    ended = svix.background_task.get(task.id)
    assert (ended.status, ended.data["messagesSent"]) == ("finished", len(expected))
    arrived = {customer.verified(endpoint).headers["svix-id"] for _ in expected}
    assert arrived == {sent[name] for name in expected}

    def listed(**options):
        return ids(svix.background_task.list(api.BackgroundTaskListOptions(**options)))

    assert task.id in listed(task=task.task, status=ended.status)
    assert task.id not in listed(status=api.BackgroundTaskStatus.RUNNING)
    assert listed(task=api.BackgroundTaskType.SDK_GENERATE) == []
    assert refusal(svix.background_task.get, "qtask_unknown") == 404
