import secrets
import threading

import pytest

from support import BINARY, Gateway, Recorder, free_port, serving


@pytest.fixture
def gateway(tmp_path):
    port, key = free_port(), secrets.token_hex(32)
    command = [BINARY, "serve", "--dev", f"--listen=127.0.0.1:{port}"]
    settings = {"HOOKGATE_DATA_DIR": str(tmp_path / "data"), "HOOKGATE_ADMIN_KEY": key}
    with serving(command, port, tmp_path / "hookgate.log", **settings) as url:
        yield Gateway(url, key)


@pytest.fixture
def recorder():
    with Recorder() as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()
