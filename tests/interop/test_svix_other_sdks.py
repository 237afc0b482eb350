"""Svix's JavaScript SDK, and version 1 of its Python SDK, each in a process of its own."""

import sys

from support import ROOT, run_script

CLIENTS = ROOT / "tests/interop/clients"


def test_the_javascript_sdk_goes_through_every_operation(gateway):
    ended = run_script(["node", CLIENTS / "svix.js"], {"url": gateway.url, "key": gateway.key})
    assert ended == {"finished": True}


def test_version_1_of_the_python_sdk_works(gateway):
    """`.ci/run` installs it."""
    ended = run_script(
        [sys.executable, CLIENTS / "svix_1.py"],
        {"url": gateway.url, "key": gateway.key},
        PYTHONPATH=f"{ROOT / 'target/ci/svix-1'}:{CLIENTS.parent}",
    )
    assert ended["version"].startswith("1.")
