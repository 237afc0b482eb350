"""Receives webhooks in the `nextpdf` format.

WEBHOOK_SECRET=... PORT=9000 python3 receiver.py

During a rotation, give the new secret as WEBHOOK_NEXT_SECRET. Either one is then accepted.
"""

import hmac
import os
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRETS = [os.environ["WEBHOOK_SECRET"], os.environ.get("WEBHOOK_NEXT_SECRET", "")]
TOLERANCE_SECONDS = 300
MAX_BODY_BYTES = 32 << 20


def verify(secret: str, timestamp: str, signature: str, body: bytes) -> bool:
    """`body` must be the bytes as they arrived, before any JSON parser has seen them."""
    if not re.fullmatch(r"[0-9]{1,12}", timestamp):
        return False
    if abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        return False
    mac = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, "sha256")
    return hmac.compare_digest(f"sha256={mac.hexdigest()}".encode(), signature.encode())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.send_response(self.receive())
        self.end_headers()

    def receive(self) -> int:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            return 411
        if int(length) > MAX_BODY_BYTES:
            return 413
        body = self.rfile.read(int(length))
        timestamp = self.headers.get("X-NextPDF-Timestamp", "")
        signature = self.headers.get("X-NextPDF-Signature", "")
        if not any(verify(secret, timestamp, signature, body) for secret in SECRETS if secret):
            return 401
        # The body is a message's JSON envelope, or a forwarded event as its provider sent it.
        # A delivery can arrive twice: skip an id that you have handled. This header is unsigned.
        print("received", self.headers.get("X-NextPDF-Delivery-Id"), flush=True)
        return 204


if __name__ == "__main__":
    port = int(os.environ.get("PORT", "9000"))
    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
