import os

import pytest

from support import recording, running_gateway
from svix_support import Customer, add_event_types, client

# The SDKs would send even a request for loopback through a proxy that the environment names.
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"


@pytest.fixture
def gateway(tmp_path):
    with running_gateway(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def shared_gateway(tmp_path_factory):
    """For tests that keep to a tenant or an event type of their own."""
    with running_gateway(tmp_path_factory.mktemp("shared")) as started:
        yield started


@pytest.fixture
def recorder():
    with recording() as server:
        yield server


@pytest.fixture(scope="session")
def svix(shared_gateway):
    """Svix's own client, with the admin key."""
    return add_event_types(client(shared_gateway))


@pytest.fixture
def customer(shared_gateway, svix, recorder):
    customer = Customer(shared_gateway, svix, recorder)
    yield customer
    # Its retries could otherwise reach a later test's receiver on the same port.
    svix.application.delete(customer.id)
