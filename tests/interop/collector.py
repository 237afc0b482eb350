"""A collector of traces, which decodes OTLP/HTTP with OpenTelemetry's own protobuf package."""

import gzip
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2

from support import PATIENCE, eventually


@dataclass
class Export:
    path: str
    headers: dict[str, str]  # with names in lower case
    body: bytes


@dataclass
class Span:
    trace: str
    id: str
    parent: str
    name: str
    kind: str
    has_failed: bool
    attributes: dict
    resource: dict


def values(attributes):
    return {it.key: getattr(it.value, it.value.WhichOneof("value")) for it in attributes}


def decode(body):
    for group in ExportTraceServiceRequest.FromString(body).resource_spans:
        for span in (span for scope in group.scope_spans for span in scope.spans):
            yield Span(
                span.trace_id.hex(),
                span.span_id.hex(),
                span.parent_span_id.hex(),
                span.name,
                trace_pb2.Span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_").lower(),
                span.status.code == trace_pb2.Status.STATUS_CODE_ERROR,
                values(span.attributes),
                values(group.resource.attributes),
            )


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), CollectorHandler)
        self.exports = []
        self.status = 200
        # While this is clear, exports are recorded but wait for their reply.
        self.answering = threading.Event()
        self.answering.set()
        self.variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "OTEL_BSP_SCHEDULE_DELAY": "20",
        }

    def spans(self):
        return [span for export in list(self.exports) for span in decode(export.body)]

    def attempts(self, delivery_id, count=1):
        """Waits for that many spans of a delivery's attempts."""

        def found():
            key = "hookgate.delivery.id"
            spans = [span for span in self.spans() if span.attributes.get(key) == delivery_id]
            return spans if len(spans) >= count else None

        return eventually(found)

    def parent(self, span):
        """Waits for it, since a parent can end after its child."""
        assert span.parent, f"{span} is a root"
        wanted = span.trace, span.parent
        [parent] = eventually(lambda: [it for it in self.spans() if (it.trace, it.id) == wanted])
        return parent


class CollectorHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, length = self.server.status, int(headers["content-length"])
        body = self.rfile.read(length)
        if len(body) < length:
            return  # The gateway was killed meanwhile.
        if headers.get("content-encoding") == "gzip":
            body = gzip.decompress(body)
        self.server.exports.append(Export(self.path, headers, body))
        # Longer than a test waits, so that a gateway which waits for this fails its test.
        self.server.answering.wait(10 * PATIENCE)
        self.send_response(status)
        self.send_header("Content-Type", "application/x-protobuf")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_request(self, code="-", size="-"):
        """Stays quiet, since a reply may be sent after its test has ended."""
