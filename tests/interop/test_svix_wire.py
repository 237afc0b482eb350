"""What Svix's SDKs do not show, but other clients see: statuses, spellings and errors."""

import json
from contextlib import closing
from http.client import HTTPConnection
from select import select

import pytest

from support import PATIENCE
from svix_support import raw, unique


def test_each_operation_has_svixs_status(svix, shared_gateway, recorder):
    def expect(status, method, path, **body):
        reply = raw(shared_gateway, method, path, json=None if method == "GET" else body)
        assert reply.status_code == status, (method, path, reply.text)
        return reply.json() if reply.content else None

    uid, name = unique(), unique()
    app = f"/app/{unique()}"
    expect(201, "POST", "/app/", name="Acme", uid=uid, unknown=1)
    expect(200, "POST", "/app?get_if_exists=true", name="Acme", uid=uid)
    expect(201, "POST", "/app?get_if_exists=true", name="Acme")
    expect(201, "POST", "/event-type", name=name, description="")
    for path, body in [
        (app, {"name": "Acme"}),
        (f"{app}/endpoint/billing", {"url": recorder.url}),
        (f"/event-type/{unique()}", {"description": ""}),
    ]:
        expect(201, "PUT", path, **body)
        expect(200, "PUT", path, **body)
        expect(200, "PATCH", path)

    endpoint = f"{app}/endpoint/billing"
    expect(204, "PUT", f"{endpoint}/headers", headers={"a": "b"})
    expect(204, "PATCH", f"{endpoint}/headers", headers={"a": None})
    assert expect(200, "GET", f"{endpoint}/headers") == {"headers": {}, "sensitive": []}
    expect(202, "POST", f"{endpoint}/recover", since="2020-01-01T00:00:00Z")
    expect(202, "POST", f"{app}/msg", eventType="a", eventId="e", payload={})
    assert expect(202, "POST", f"{app}/msg/e/endpoint/billing/resend") == {}
    expect(201, "POST", f"{app}/endpoint", url=recorder.url)
    for path in (f"{app}/msg/e/content", endpoint, app, f"/event-type/{name}"):
        expect(204, "DELETE", path)


@pytest.mark.parametrize(
    ("types", "rate"), [("filterTypes", "rateLimit"), ("eventTypes", "throttleRate")]
)
def test_both_versions_names_are_taken_and_given(customer, recorder, types, rate):
    given = {"url": recorder.url, types: ["invoice.paid"], rate: 9}
    made = raw(customer.own, "POST", f"/app/{customer.id}/endpoint", json=given).json()
    assert made["filterTypes"] == made["eventTypes"] == ["invoice.paid"]
    assert made["rateLimit"] == made["throttleRate"] == 9
    assert made["channels"] is None

    path = f"/app/{customer.id}/endpoint/{made['id']}"
    reset = raw(customer.own, "PATCH", path, json={types: None, rate: None}).json()
    assert reset["filterTypes"] is reset["eventTypes"] is None
    assert reset["rateLimit"] is reset["throttleRate"] is None


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/app/missing", None, 404),
        ("GET", "/app/%00", None, 404),
        ("GET", "/event-type/%00", None, 404),
        ("GET", "/nothing", None, 404),
        ("DELETE", "/app", None, 405),
        ("POST", "/app", " " * (1 << 20), 413),
    ],
    ids=["unknown", "nul-uid", "nul-name", "no-route", "method", "too-large"],
)
def test_an_error_is_a_code_and_a_detail(shared_gateway, method, path, body, status):
    reply = raw(shared_gateway, method, path, data=body)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/json")
    assert {name: type(value) for name, value in reply.json().items()} == {
        "code": str,
        "detail": str,
    }


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"payload": {}}, "eventType"),
        ({"eventType": 1, "payload": {}}, "eventType"),
        ({"eventType": "a"}, "payload"),
        ({"eventType": "a", "payload": 1}, "payload"),
        ({"eventType": "a", "payload": {}, "deliverAt": "soon"}, "deliverAt"),
    ],
)
def test_a_422_lists_the_place(customer, body, field):
    reply = raw(customer.own, "POST", f"/app/{customer.id}/msg", json=body)
    [fault] = reply.json()["detail"]
    assert (reply.status_code, set(fault)) == (422, {"loc", "msg", "type"})
    assert fault["loc"] == ["body", field]


def test_a_body_that_is_not_json_is_a_422(shared_gateway):
    reply = raw(shared_gateway, "POST", "/app", data="{")
    assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["body"])


def test_an_early_refusal_does_not_break_the_next_request(shared_gateway):
    """Python's SDK writes a request's head and its body separately, and keeps its connections."""
    address = shared_gateway.url.removeprefix("http://")
    with closing(HTTPConnection(address, timeout=PATIENCE)) as connection:
        for _ in range(20):
            connection.putrequest("POST", "/api/v1/app")
            connection.putheader("Content-Length", "2")
            connection.endheaders()
            select([connection.sock], [], [], 0.02)  # lets an early reply come first
            connection.send(b"{}")
            reply = connection.getresponse()
            assert (reply.status, json.load(reply)["code"]) == (401, "authentication_failed")
