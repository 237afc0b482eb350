"""Tokens come from oauthlib's authorization server, and its resource server checks them."""

import time
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote_plus

import pytest
from oauthlib.oauth2 import BackendApplicationServer, RequestValidator

from support import eventually, in_background

# Each needs encoding, in the header as in the body.
CLIENT_ID, SECRET = "urn:gateway", "p+ss w%41rd&é=:"
SCOPE = "hooks:write audit"


class Registry(RequestValidator):
    """What oauthlib leaves to its application: the one client, and the tokens in force."""

    def __init__(self):
        self.sign_ins = []  # where each request had its credentials
        self.tokens = {}

    def authenticate_client(self, request):
        scheme, _, pair = request.headers.get("Authorization", "").partition(" ")
        given = {}
        if scheme == "Basic":
            given["header"] = tuple(map(unquote_plus, b64decode(pair).decode().split(":", 1)))
        if request.client_secret:
            given["body"] = (request.client_id, request.client_secret)
        self.sign_ins += given
        request.client = SimpleNamespace(client_id=CLIENT_ID)
        return list(given.values()) == [(CLIENT_ID, SECRET)]

    def validate_grant_type(self, client_id, grant_type, client, request):
        return grant_type == "client_credentials"

    def get_default_scopes(self, client_id, request):
        return ["audit"]

    def validate_scopes(self, client_id, scopes, client, request):
        return set(scopes) <= set(SCOPE.split())

    def save_bearer_token(self, token, request):
        self.tokens[token["access_token"]] = request.scopes, time.monotonic() + token["expires_in"]

    def validate_bearer_token(self, token, scopes, request):
        granted, expires_at = self.tokens.get(token, ([], 0))
        return set(scopes) <= set(granted) and time.monotonic() < expires_at


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), ReceiverHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.registry, self.token_life = Registry(), 3600
        self.oauth = BackendApplicationServer(
            self.registry, token_expires_in=lambda _: self.token_life
        )
        self.statuses = []  # of the webhooks

    def client(self, **fields):
        usual = {"client_id": CLIENT_ID, "client_secret": SECRET, "scope": SCOPE}
        return {"token_url": f"{self.url}/token"} | usual | fields

    def subscribe(self, gateway, **fields):
        return gateway.post(
            "/endpoints",
            url=f"{self.url}/hook",
            oauth2=self.client(**fields),
            retry={"delays_seconds": [3600]},
        )


class ReceiverHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        request = server.url + self.path, "POST", body, dict(self.headers)
        if self.path == "/token":
            headers, reply, status = server.oauth.create_token_response(*request)
        else:
            is_valid, _ = server.oauth.verify_request(*request, scopes=["hooks:write"])
            headers, reply, status = {}, "", 204 if is_valid else 401
            server.statuses.append(status)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.encode())


@pytest.fixture
def receiver():
    with in_background(Receiver()) as server:
        yield server


def deliver(gateway):
    delivery = gateway.finished(gateway.publish())
    assert delivery["status"] == "succeeded", delivery
    return delivery


@pytest.mark.parametrize("place", ["header", "body"])
def test_one_token_with_the_scope_serves_many_deliveries(gateway, receiver, place):
    receiver.subscribe(gateway, credentials_in_body=place == "body")

    gateway.post("/messages/batch", messages=[{"event_type": "invoice.paid", "data": {}}] * 4)
    eventually(lambda: len(receiver.statuses) == 4)
    deliver(gateway)

    assert receiver.statuses == [204] * 5
    assert receiver.registry.sign_ins == [place]
    [(scopes, _)] = receiver.registry.tokens.values()
    assert scopes == SCOPE.split()


def test_a_token_is_renewed_before_the_receiver_refuses_it(gateway, receiver):
    receiver.token_life = 2
    receiver.subscribe(gateway)
    gateway.finished(gateway.publish())
    receiver.token_life = 3600
    expires_at = max(expires_at for _, expires_at in receiver.registry.tokens.values())
    receiver.statuses.clear()

    # The gateway counts a token's life from the reply's arrival, which was before this.
    time.sleep(2 * 0.9)
    deliver(gateway)

    assert receiver.statuses == [204]
    assert max(expires_at for _, expires_at in receiver.registry.tokens.values()) > expires_at


def test_a_revoked_token_is_replaced_within_the_attempt(gateway, receiver):
    receiver.subscribe(gateway)
    deliver(gateway)

    receiver.registry.tokens.clear()

    assert deliver(gateway)["attempt_count"] == 1
    assert receiver.statuses == [204, 401, 204]


@pytest.mark.parametrize(
    ("mistake", "code"),
    [({"client_secret": "mistyped"}, "invalid_client"), ({"scope": "admin"}, "invalid_scope")],
)
def test_a_refused_client_is_named_as_the_cause_and_retried(gateway, receiver, mistake, code):
    endpoint = receiver.subscribe(gateway, **mistake)
    delivery_id = gateway.publish()
    path = f"/deliveries/{delivery_id}"

    [attempt] = eventually(lambda: gateway.get(path)["attempts"])
    assert "OAuth2 token" in attempt["error"]
    assert code in attempt["error"]
    assert attempt["http_status"] is None
    assert receiver.statuses == []
    waiting = gateway.get(path)
    assert waiting["status"] == "pending"
    assert waiting["next_attempt_at"] > attempt["at"]

    gateway.patch(f"/endpoints/{endpoint['id']}", oauth2=receiver.client())
    gateway.post(f"{path}/send-now")
    assert gateway.finished(delivery_id)["status"] == "succeeded"
    assert receiver.statuses == [204]
