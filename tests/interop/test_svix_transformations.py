"""Svix's Python SDK gives an endpoint a transformation, whose result is what gets signed."""

import json

from svix.models import EndpointTransformationPatch, EndpointUpsertIn

from support import eventually
from svix_support import CANCELED, invalid

CODE = """function handler(webhook) {
  webhook.cancel = webhook.eventType === "user.created";
  webhook.payload = { text: `${webhook.env?.team}: ${webhook.payload.amount}` };
  return webhook;
}"""


def change(customer, endpoint, **fields):
    transformation = customer.svix.endpoint.transformation
    transformation.patch(customer.id, endpoint, EndpointTransformationPatch(**fields))
    return transformation.get(customer.id, endpoint)


def test_a_transformation_runs_only_while_it_is_enabled(svix, customer, recorder):
    endpoint = customer.endpoint()

    def body():
        customer.send()
        return json.loads(customer.verified(endpoint).body)

    unset = svix.endpoint.transformation.get(customer.id, endpoint)
    assert (unset.code, unset.enabled) == (None, False)

    shown = change(customer, endpoint, code=CODE, enabled=True, variables={"team": "ops"})
    assert (shown.code, shown.enabled, shown.variables) == (CODE, True, {"team": "ops"})
    assert body() == {"text": "ops: 42"}
    svix.endpoint.upsert(customer.id, endpoint, EndpointUpsertIn(url=recorder.url))
    assert body() == {"text": "ops: 42"}

    shown = change(customer, endpoint, enabled=False)
    assert (shown.code, shown.enabled) == (CODE, False)
    assert body() == {"amount": 42}
    assert change(customer, endpoint, code=None).code is None


def test_a_transformation_can_cancel_a_message(customer):
    endpoint = customer.endpoint()
    change(customer, endpoint, code=CODE, enabled=True)
    cancelled = customer.send("user.created")
    eventually(lambda: customer.destinations(cancelled).data[0].status == CANCELED)
    wanted = customer.send()
    assert customer.verified(endpoint).headers["svix-id"] == wanted


def test_code_that_does_not_compile_is_refused(customer):
    endpoint = customer.endpoint()
    assert invalid(lambda: change(customer, endpoint, code="function (")) == ["body", "code"]
