"""One trace runs from the publisher to every attempt, and holds nothing private."""

import secrets
import socket
import subprocess
from base64 import b64encode
from dataclasses import dataclass, field

import pytest

from collector import Collector
from support import (
    BINARY,
    PATIENCE,
    POSTGRES,
    eventually,
    http,
    in_background,
    installation,
    running_gateway,
)

MESSAGE = {"event_type": "invoice.paid", "data": {"amount": 42}}
SVIX_MESSAGE = {"eventType": "invoice.paid", "payload": {"amount": 42}}
SLOW_RETRY = {"delays_seconds": [3600]}
URL_SOURCE = {"name": "monitor", "provider": "custom", "custom": {"auth": "url"}}


@dataclass
class Publisher:
    """The span of an application that calls the gateway."""

    flags: str = "01"
    trace: str = field(default_factory=lambda: secrets.token_hex(16))
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def headers(self):
        return {"traceparent": f"00-{self.trace}-{self.id}-{self.flags}"}


@pytest.fixture
def collector():
    with in_background(Collector()) as server:
        yield server
        server.answering.set()


@pytest.fixture
def traced(tmp_path, collector):
    with running_gateway(tmp_path, **collector.variables) as gateway:
        yield gateway


def descent(collector, attempt, publisher):
    """Checks that an attempt descends from the publisher's span, and gives the two in between."""
    commit = collector.parent(attempt)
    request = collector.parent(commit)
    assert (request.kind, commit.kind, attempt.kind) == ("server", "producer", "client")
    assert (request.trace, request.parent) == (publisher.trace, publisher.id)
    return request, commit


def all_spans_so_far(gateway, collector):
    """Spans leave in order, so those of one more message come after all that have ended."""
    last = Publisher()
    gateway.call("POST", "/messages", last.headers, json=MESSAGE)
    eventually(lambda: any(span.parent == last.id for span in collector.spans()))
    return collector.spans()


def only_delivery(gateway):
    reply = gateway.call("GET", "/deliveries", {"Hookgate-Tenant": "*"})
    [delivery] = reply.json()["deliveries"]
    return delivery["id"]


def test_an_attempt_descends_from_the_publishers_span(traced, collector, recorder):
    endpoint, publisher = traced.post("/endpoints", url=recorder.url), Publisher()

    delivery = traced.finished(traced.publish(**publisher.headers))

    [attempt] = collector.attempts(delivery["id"])
    request, commit = descent(collector, attempt, publisher)
    assert not any(span.has_failed for span in (request, commit, attempt))
    assert request.name == "POST /messages"
    assert request.attributes == {
        "http.request.method": "POST",
        "http.route": "/messages",
        "http.response.status_code": 202,
        "url.path": "/messages",
        "url.scheme": "http",
    }
    assert commit.name == "publish invoice.paid"
    assert commit.attributes["messaging.operation.type"] == "send"
    assert commit.attributes["messaging.message.id"] == delivery["message_id"]
    assert attempt.name == "POST"
    assert attempt.attributes == {
        "http.request.method": "POST",
        "http.response.status_code": 204,
        "server.address": "127.0.0.1",
        "server.port": recorder.server_port,
        "url.full": f"http://127.0.0.1:{recorder.server_port}/[hidden]",
        "hookgate.tenant.id": "default",
        "hookgate.endpoint.id": endpoint["id"],
        "hookgate.delivery.id": delivery["id"],
    }
    assert attempt.resource["service.name"] == "hookgate"
    export = collector.exports[0]
    assert (export.path, export.headers["content-type"]) == ("/v1/traces", "application/x-protobuf")


@pytest.mark.parametrize(
    ("path", "has_key", "status"),
    [
        ("/messages", False, 401),
        ("/messages", True, 422),
        ("/api/v1/app/nobody/msg", True, 404),
        ("/sources/9/receive", False, 404),
    ],
)
def test_a_refusal_has_its_status(traced, collector, path, has_key, status):
    headers = {"Authorization": f"Bearer {traced.key}"} if has_key else {}

    reply = http.post(traced.url + path, json=SVIX_MESSAGE, headers=headers, timeout=PATIENCE)

    [request] = eventually(collector.spans)
    assert reply.status_code == request.attributes["http.response.status_code"] == status
    # By the conventions, a caller's mistake is no failure of the server.
    assert not request.has_failed


def test_each_attempt_of_a_batch_descends_from_it(traced, collector, recorder):
    traced.post("/endpoints", url=recorder.url)
    publisher = Publisher()

    traced.call("POST", "/messages/batch", publisher.headers, json={"messages": [MESSAGE] * 3})

    deliveries = traced.get("/deliveries")["deliveries"]
    assert len(deliveries) == 3
    for delivery in deliveries:
        [attempt] = collector.attempts(delivery["id"])
        _, commit = descent(collector, attempt, publisher)
        assert commit.attributes["messaging.batch.message_count"] == 3


def test_a_retry_after_a_restart_is_in_the_same_trace(tmp_path, collector, recorder):
    recorder.status, publisher = 500, Publisher()
    with installation(tmp_path) as node:
        with node(**collector.variables) as gateway:
            gateway.post("/endpoints", url=recorder.url, retry=SLOW_RETRY)
            delivery = gateway.publish(**publisher.headers)
            descent(collector, *collector.attempts(delivery), publisher)
            gateway.stop()
        recorder.status = 204
        with node(**collector.variables) as gateway:
            gateway.post(f"/deliveries/{delivery}/send-now")
            first, second = collector.attempts(delivery, 2)

    descent(collector, second, publisher)
    assert first.id != second.id
    assert (first.has_failed, first.attributes["error.type"]) == (True, "500")
    assert not second.has_failed


@pytest.mark.skipif(not POSTGRES, reason="two nodes need HOOKGATE_TEST_DATABASE_URL")
def test_an_attempt_on_another_node_is_in_the_same_trace(tmp_path, collector, recorder):
    def named(name):
        return collector.variables | {"OTEL_RESOURCE_ATTRIBUTES": f"service.instance.id={name}"}

    publisher = Publisher()
    with installation(tmp_path) as node, node(**named("a")) as a, node(**named("b")) as b:
        endpoint = a.post("/endpoints", url=recorder.url)
        a.patch(f"/endpoints/{endpoint['id']}", paused=True)
        delivery = a.publish(**publisher.headers)
        eventually(lambda: len(collector.spans()) == 2)
        a.stop()
        b.patch(f"/endpoints/{endpoint['id']}", paused=False)
        [attempt] = collector.attempts(delivery)

    spans = *descent(collector, attempt, publisher), attempt
    assert [span.resource["service.instance.id"] for span in spans] == ["a", "a", "b"]


def test_a_message_on_svixs_route_is_traced(traced, collector, recorder):
    app, publisher = traced.post("/api/v1/app", name="Acme")["id"], Publisher()
    traced.post(f"/api/v1/app/{app}/endpoint", url=recorder.url)

    traced.call("POST", f"/api/v1/app/{app}/msg", publisher.headers, json=SVIX_MESSAGE)

    [attempt] = collector.attempts(only_delivery(traced))
    request, _ = descent(collector, attempt, publisher)
    assert request.name == "POST /api/v1/app/{app_id}/msg"
    assert attempt.attributes["hookgate.tenant.id"] == app


@pytest.mark.parametrize("propagate", [True, False])
def test_a_forwarded_event_has_a_trace_that_its_sender_cannot_choose(
    traced, collector, recorder, propagate
):
    source, stranger = traced.post("/sources", **URL_SOURCE), Publisher(flags="00")
    traced.post("/endpoints", url=recorder.url, source_id=source["id"], propagate_trace=propagate)

    assert http.post(source["url"], json=MESSAGE, headers=stranger.headers, timeout=PATIENCE).ok

    [attempt] = collector.attempts(only_delivery(traced))
    request = collector.parent(attempt)
    assert (request.name, request.parent) == ("POST /sources/{id}/receive", "")
    assert request.trace != stranger.trace
    expected = f"00-{attempt.trace}-{attempt.id}-01" if propagate else None
    assert recorder.next().headers.get("traceparent") == expected


def test_a_receiver_gets_the_attempts_span_only_if_its_endpoint_asks(traced, collector, recorder):
    endpoint, publisher = traced.post("/endpoints", url=recorder.url), Publisher()
    assert endpoint["propagate_trace"] is False

    collector.attempts(traced.publish(**publisher.headers, tracestate="vendor=private"))
    assert not {"traceparent", "tracestate"} & recorder.next().headers.keys()

    traced.patch(f"/endpoints/{endpoint['id']}", propagate_trace=True)
    [attempt] = collector.attempts(traced.publish(**publisher.headers))
    assert recorder.next().headers["traceparent"] == f"00-{publisher.trace}-{attempt.id}-01"


def test_a_transformed_attempts_span_shows_what_was_sent(traced, collector, recorder):
    script = f"const handler = (webhook) => ({{...webhook, method: 'PUT', url: '{recorder.url}'}})"
    traced.post("/endpoints", url="http://127.0.0.1:1/", transform=script, propagate_trace=True)
    publisher = Publisher()

    delivery = traced.finished(traced.publish(**publisher.headers))

    [attempt] = collector.attempts(delivery["id"])
    assert attempt.name == attempt.attributes["http.request.method"] == "PUT"
    assert attempt.attributes["server.port"] == recorder.server_port
    assert recorder.next().headers["traceparent"] == f"00-{publisher.trace}-{attempt.id}-01"
    assert delivery["attempts"][0]["request"]["method"] == "PUT"


def test_each_lease_of_a_polled_delivery_descends_from_the_publishers_span(traced, collector):
    endpoint, publisher = traced.post("/endpoints", kind="poll"), Publisher()
    traced.publish(**publisher.headers)

    def take(lease):
        token = {"Authorization": f"Bearer {endpoint['token']}"}
        wanted = {"wait_seconds": 5, "lease_seconds": lease}
        [delivery] = traced.call("POST", "/poll", token, json=wanted).json()["deliveries"]
        return delivery

    assert "traceparent" not in take(0.1)
    traced.patch(f"/endpoints/{endpoint['id']}", propagate_trace=True)
    again = take(60)

    first, second = [span for span in all_spans_so_far(traced, collector) if span.name == "poll"]
    assert again["traceparent"] == f"00-{publisher.trace}-{second.id}-01"
    for span in (first, second):
        assert span.attributes["hookgate.delivery.id"] == again["id"]
        assert collector.parent(collector.parent(span)).parent == publisher.id


def test_the_command_of_hookgate_poll_gets_the_span_of_its_lease(traced, collector):
    endpoint = traced.post("/endpoints", kind="poll", propagate_trace=True)
    publisher = Publisher()
    delivery = traced.publish(**publisher.headers)

    worker = [BINARY, "poll", "--gateway", traced.url, "--key", endpoint["token"], "--drain"]
    printed = subprocess.check_output([*worker, "--", "printenv", "TRACEPARENT"], timeout=PATIENCE)

    [lease] = collector.attempts(delivery)
    assert printed.decode().strip() == f"00-{publisher.trace}-{lease.id}-01"


def test_an_unsampled_trace_is_passed_on_but_not_exported(traced, collector, recorder):
    traced.post("/endpoints", url=recorder.url, propagate_trace=True)
    publisher = Publisher(flags="00")

    delivery = traced.finished(traced.publish(**publisher.headers))["id"]

    _, trace, _, flags = recorder.next().headers["traceparent"].split("-")
    assert (trace, flags) == (publisher.trace, "00")
    for span in all_spans_so_far(traced, collector):
        assert span.trace != publisher.trace
        assert delivery not in span.attributes.values()


def test_a_malformed_traceparent_starts_a_new_trace(traced, collector, recorder):
    traced.post("/endpoints", url=recorder.url)
    trace, span = Publisher().trace, Publisher().id
    for traceparent in [
        "",
        "nonsense",
        "caf\xe9",
        f"00-{trace}-{span}",
        f"ff-{trace}-{span}-01",
        f"00-{'0' * 32}-{span}-01",
        f"00-{trace}-{'0' * 16}-01",
        f"00-{trace}ab-{span}-01",
        f"00-{'AB' * 16}-{span}-01",
        f"00-{trace}-{span}-01-{'x' * 4000}",
        f"00-{trace[:8]}-{span}-01",
        f"00-{trace}-{span[:8]}-01",
    ]:
        [attempt] = collector.attempts(traced.publish(traceparent=traceparent))
        request = collector.parent(collector.parent(attempt))
        assert (request.kind, request.parent) == ("server", ""), traceparent


@pytest.mark.parametrize(
    ("path", "headers", "body"),
    [
        ("/messages", {"Idempotency-Key": "42"}, MESSAGE),
        ("/messages/batch", {}, {"messages": [MESSAGE | {"idempotency_key": "42"}]}),
        ("/api/v1/app/acme/msg", {"Idempotency-Key": "42"}, SVIX_MESSAGE),
    ],
    ids=["message", "batch", "svix"],
)
def test_a_repeat_from_another_trace_is_still_a_repeat(
    traced, collector, recorder, path, headers, body
):
    traced.tenant = traced.post("/tenants", id="acme")["id"]
    traced.post("/endpoints", url=recorder.url)
    first = Publisher()

    replies = [
        traced.call("POST", path, headers | context, json=body).json()
        for context in (first.headers, Publisher().headers, {})
    ]

    assert replies == [replies[0]] * 3
    descent(collector, *collector.attempts(only_delivery(traced)), first)


def test_nothing_private_is_exported(traced, collector, recorder):
    private = {}

    def mark(name):
        # It is short, since any long segment of a path is hidden for its length alone.
        return private.setdefault(name, secrets.token_hex(8))

    recorder.status, recorder.reply = 400, mark("reply").encode()
    origin, data = f"127.0.0.1:{recorder.server_port}", {mark("field"): mark("value")}
    url = f"http://{mark('user')}:{mark('password')}@{origin}/{mark('path')}?key={mark('query')}"
    source = traced.post("/sources", **URL_SOURCE)
    receive, _, token = source["url"].rpartition("/")
    usual = {"url": url, "headers": {"X-Api-Key": mark("header")}, "retry": {"delays_seconds": []}}
    script = "function handler(webhook) { throw new Error(JSON.stringify(webhook.payload)) }"
    endpoints = [
        traced.post("/endpoints", **usual),
        traced.post("/endpoints", **usual, transform=script),
        traced.post("/endpoints", **usual, source_id=source["id"], forward_query=True),
    ]

    headers = {"Idempotency-Key": mark("idempotency"), "baggage": f"user={mark('baggage')}"}
    traced.call("POST", "/messages", headers, json=MESSAGE | {"data": data})
    assert http.post(f"{source['url']}?code={mark('code')}", json=data, timeout=PATIENCE).ok
    assert not http.post(f"{receive}/{mark('wrong token')}", json=data, timeout=PATIENCE).ok

    deliveries = [traced.finished(it["id"]) for it in traced.get("/deliveries")["deliveries"]]
    assert [delivery["status"] for delivery in deliveries] == ["dead"] * 3
    attempts = [attempt for delivery in deliveries for attempt in delivery["attempts"]]
    assert any(private["value"] in attempt["response"] for attempt in attempts)
    assert sum("receive" in span.name for span in all_spans_so_far(traced, collector)) == 2
    private |= {"key": traced.key, "token": token}
    private |= {endpoint["id"]: endpoint["secret"] for endpoint in endpoints}
    private["basic"] = b64encode(f"{private['user']}:{private['password']}".encode()).decode()
    exported = b"".join(export.body for export in collector.exports)
    assert endpoints[0]["id"].encode() in exported
    assert endpoints[2]["id"].encode() in exported
    assert [name for name, text in private.items() if text.encode() in exported] == []


def test_the_service_name_and_the_collectors_headers_are_used(tmp_path, collector, recorder):
    variables = collector.variables | {
        "OTEL_SERVICE_NAME": "webhooks-eu",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=loses,deployment.environment.name=staging",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Basic%20c2VjcmV0IQ==,X-Scope-OrgID=team",
    }
    with running_gateway(tmp_path, "--log-level=debug", **variables) as gateway:
        gateway.post("/endpoints", url=recorder.url)
        [attempt] = collector.attempts(gateway.publish())
        gateway.stop()

    assert attempt.resource["service.name"] == "webhooks-eu"
    assert attempt.resource["deployment.environment.name"] == "staging"
    headers = collector.exports[0].headers
    assert (headers["authorization"], headers["x-scope-orgid"]) == ("Basic c2VjcmV0IQ==", "team")
    assert headers["content-encoding"] == "gzip"
    assert "c2VjcmV0IQ" not in gateway.log.read_text()


def test_a_collector_that_hangs_costs_no_delivery_and_no_stop(tmp_path, collector, recorder):
    collector.answering.clear()
    # Whatever waited for an export would outlast the test's patience.
    variables = collector.variables | {"OTEL_EXPORTER_OTLP_TIMEOUT": str(10 * PATIENCE * 1000)}
    with running_gateway(tmp_path, **variables, OTEL_BSP_MAX_QUEUE_SIZE="4") as gateway:
        gateway.post("/endpoints", url=recorder.url)
        gateway.publish()
        eventually(lambda: collector.exports)

        for delivery in [gateway.publish() for _ in range(10)]:
            assert gateway.finished(delivery)["status"] == "succeeded"
        gateway.stop()


def test_a_collector_that_is_away_costs_no_delivery_and_no_stop(tmp_path, collector, recorder):
    # It is bound but does not listen, so it refuses and nothing else can take its port.
    with socket.socket() as away:
        away.bind(("127.0.0.1", 0))
        address = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{away.getsockname()[1]}"}
        with running_gateway(tmp_path, **collector.variables | address) as gateway:
            gateway.post("/endpoints", url=recorder.url)
            gateway.publish()
            eventually(lambda: "cannot export traces" in gateway.log.read_text())

            assert gateway.finished(gateway.publish())["status"] == "succeeded"
            gateway.stop()


def test_exports_go_on_once_the_collector_is_well_again(traced, collector, recorder):
    collector.status = 503
    traced.post("/endpoints", url=recorder.url)
    traced.publish()
    eventually(lambda: "the collector refuses traces" in traced.log.read_text())

    collector.status, publisher = 200, Publisher()

    attempt = collector.attempts(traced.publish(**publisher.headers))[0]
    assert attempt.trace == publisher.trace
