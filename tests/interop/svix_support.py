"""Svix's own Python client, pointed at a local gateway."""

import secrets
from dataclasses import replace

import pytest
from svix import Svix, SvixOptions, Webhook
from svix.exceptions import HttpError, HTTPValidationError
from svix.models import ApplicationIn, EndpointIn, EventTypeIn, MessageIn

from support import PATIENCE, eventually, http

SUCCESS, PENDING, FAIL, SENDING, CANCELED = range(5)
EXAMPLES = [{"amount": 1}, {"amount": 2}]


def client(gateway, token=None):
    # Retries would hide a 500.
    options = SvixOptions(server_url=gateway.url, timeout=PATIENCE, retry_schedule=[])
    return Svix(token or gateway.key, options)


def add_event_types(svix):
    schemas = {"1": {"type": "object", "examples": EXAMPLES}}
    for name in ("invoice.paid", "invoice.sent", "user.created"):
        svix.event_type.create(EventTypeIn(name=name, description=name, schemas=schemas))
    return svix


def unique(start="name"):
    return f"{start}.{secrets.token_hex(6)}"


def ids(page):
    return [item.id for item in page.data]


def raw(gateway, method, path, **options):
    """For what the client hides or cannot send, such as a status or a misspelled field."""
    headers = {"Authorization": f"Bearer {gateway.key}"}
    url = f"{gateway.url}/api/v1{path}"
    return http.request(method, url, headers=headers, timeout=PATIENCE, **options)


def refusal(call, *arguments):
    """The status of the error that the client raises."""
    with pytest.raises((HttpError, HTTPValidationError)) as caught:
        call(*arguments)
    return caught.value.status_code


def invalid(call, *arguments):
    """Where the client says that a request was invalid."""
    with pytest.raises(HTTPValidationError) as caught:
        call(*arguments)
    [fault] = caught.value.detail
    assert fault.msg
    assert fault.type
    return fault.loc


class Customer:
    """A new application, whose endpoints lead to the recorder."""

    def __init__(self, gateway, svix, recorder):
        self.svix, self.recorder, self.uid = svix, recorder, unique("customer")
        self.id = svix.application.create(ApplicationIn(name="Acme", uid=self.uid)).id
        # Hookgate's own API, for the same tenant.
        self.own = replace(gateway, tenant=self.id)

    def endpoint(self, **fields):
        given = EndpointIn(**{"url": self.recorder.url} | fields)
        return self.svix.endpoint.create(self.id, given).id

    def endpoint_without_retries(self, **fields):
        endpoint = self.endpoint(**fields)
        self.own.patch(f"/endpoints/{endpoint}", retry={"delays_seconds": []})
        return endpoint

    def pause(self, endpoint, paused=True):
        self.own.patch(f"/endpoints/{endpoint}", paused=paused)

    def send(self, event_type="invoice.paid", **fields):
        given = MessageIn(**{"event_type": event_type, "payload": {"amount": 42}} | fields)
        return self.svix.message.create(self.id, given).id

    def settle(self, status, **fields):
        """Sends a message, and returns its id once the receiver's `status` has been recorded."""
        self.recorder.status = status
        message = self.send(**fields)
        assert self.recorder.next().headers["svix-id"] == message
        self.attempts(message)
        return message

    def attempts(self, message, at_least=1):
        def found():
            data = self.svix.message_attempt.list_by_msg(self.id, message).data
            return data if len(data) >= at_least else None

        return eventually(found)

    def destinations(self, message):
        return self.svix.message_attempt.list_attempted_destinations(self.id, message)

    def secret(self, endpoint):
        return self.svix.endpoint.get_secret(self.id, endpoint).key

    def verified(self, endpoint):
        """The next webhook, which Svix's verifier has accepted with the endpoint's secret."""
        webhook = self.recorder.next()
        Webhook(self.secret(endpoint)).verify(webhook.body, webhook.headers)
        return webhook
