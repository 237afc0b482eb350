"""The built binary, and a receiver that records what it is sent. Everything is on loopback."""

import json
import os
import queue
import secrets
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import requests

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("HOOKGATE_BIN", ROOT / "target/debug/hookgate")).resolve()
POSTGRES = os.environ.get("HOOKGATE_TEST_DATABASE_URL")
PATIENCE = 60

# Spacing, escapes, a big number and non-ASCII text: parsing and encoding again would change it.
AWKWARD_JSON = '{"z": 1.10, "a":"caf\\u00e9 Zoë 🙂 a\\/b", "big": 12345678901234567890123 }'

http = requests.Session()
http.trust_env = False  # no proxy


def eventually(check):
    """Returns the first true result of `check`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {check}"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**variables):
    """Leaves out the developer's own settings, which could name a real gateway or collector."""
    own = ("HOOKGATE_", "OTEL_")
    return {k: v for k, v in os.environ.items() if not k.startswith(own)} | variables


@contextmanager
def serving(command, port, log, **variables):
    """Runs a server for the length of the block, which begins once it listens."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=environment(**variables), stdout=output, stderr=output
        )

    def listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listening)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def database():
    """Gives the settings for a throwaway database on PostgreSQL, or none for SQLite."""
    if not POSTGRES:
        yield {}
        return

    def run(sql):
        psql = ["psql", "--no-psqlrc", "--quiet", "--dbname", POSTGRES, "--command", sql]
        subprocess.run(psql, check=True, timeout=PATIENCE)

    name = f"hookgate_test_{secrets.token_hex(8)}"
    run(f"CREATE DATABASE {name}")
    try:
        yield {
            "HOOKGATE_DATABASE_URL": urlsplit(POSTGRES)._replace(path=name).geturl(),
            "HOOKGATE_MASTER_KEY": secrets.token_hex(32),
        }
    finally:
        run(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def installation(folder):
    """Gives a function that runs a node. All of its nodes have the same store and keys."""
    key = secrets.token_hex(32)
    settings = {"HOOKGATE_DATA_DIR": str(folder / "data"), "HOOKGATE_ADMIN_KEY": key}

    @contextmanager
    def node(*flags, **variables):
        port = free_port()
        command = [BINARY, "serve", "--dev", f"--listen=127.0.0.1:{port}", *flags]
        log = folder / f"hookgate-{port}.log"
        with serving(command, port, log, **settings, **store, **variables) as process:
            yield Gateway(f"http://127.0.0.1:{port}", key, process=process, log=log)

    with database() as store:
        yield node


@contextmanager
def running_gateway(folder, *flags, **variables):
    with installation(folder) as node, node(*flags, **variables) as gateway:
        yield gateway


@contextmanager
def in_background(server):
    """Runs a server of the standard library for the length of the block."""
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()


def run_script(command, given, **variables):
    """Runs a program that reads JSON and prints JSON."""
    result = subprocess.run(
        command,
        input=json.dumps(given),
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)


@dataclass
class Gateway:
    url: str
    key: str
    tenant: str = "default"
    process: subprocess.Popen | None = None
    log: Path | None = None
    ca_file: str | None = None

    def stop(self):
        """Stops it as a service manager does."""
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log.read_text()

    def call(self, method, path, headers=None, **options):
        own = {"Authorization": f"Bearer {self.key}", "Hookgate-Tenant": self.tenant}
        options |= {"headers": own | (headers or {}), "verify": self.ca_file or True}
        reply = http.request(method, self.url + path, timeout=PATIENCE, **options)
        assert reply.ok, reply.text
        return reply

    def get(self, path):
        return self.call("GET", path).json()

    def post(self, path, **fields):
        return self.call("POST", path, json=fields).json()

    def patch(self, path, **fields):
        return self.call("PATCH", path, json=fields).json()

    def publish(self, **headers):
        """Publishes AWKWARD_JSON, and returns the id of its one delivery."""
        body = f'{{"event_type": "invoice.paid", "data": {AWKWARD_JSON}}}'
        reply = self.call("POST", "/messages", headers, data=body.encode())
        [delivery] = reply.json()["deliveries"]
        return delivery["id"]

    def finished(self, delivery_id):
        path = f"/deliveries/{delivery_id}"
        eventually(lambda: self.get(path)["status"] != "pending")
        return self.get(path)


@dataclass
class Webhook:
    headers: dict[str, str]  # with names in lower case
    body: bytes


class Recorder(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), RecordingHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.received = queue.Queue()
        self.status, self.reply = 204, b""
        # While this is clear, requests are recorded but wait for their reply.
        self.answering = threading.Event()
        self.answering.set()

    def next(self):
        return self.received.get(timeout=PATIENCE)


@contextmanager
def recording():
    with in_background(Recorder()) as server:
        try:
            yield server
        finally:
            server.answering.set()


class RecordingHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, reply = self.server.status, self.server.reply
        self.server.received.put(Webhook(headers, self.rfile.read(int(headers["content-length"]))))
        self.server.answering.wait(PATIENCE)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply)

    do_PUT = do_POST

    def log_request(self, code="-", size="-"):
        """Stays quiet, since a reply may be sent after its test has ended."""
