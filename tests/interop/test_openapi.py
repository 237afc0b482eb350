"""A client made from the OpenAPI file spells words as the server does."""

import pytest


@pytest.fixture
def description(gateway):
    return gateway.get("/openapi.json")


def test_replies_use_the_words_that_are_described(gateway, recorder, description):
    endpoint = gateway.post("/endpoints", url=recorder.url)
    caller = gateway.get("/whoami")
    seen = {
        "DeliveryStatus": gateway.finished(gateway.publish())["status"],
        "HealthStatus": endpoint["health"]["status"],
        "RetryName": endpoint["retry"],
        "Kind": caller["kind"],
        "Scope": caller["scope"],
    }
    for name, word in seen.items():
        assert word in description["components"]["schemas"][name]["enum"]


@pytest.mark.parametrize(("path", "name"), [("/messages", "order"), ("/overview", "window")])
def test_every_described_word_is_accepted(gateway, description, path, name):
    parameters = {each["name"]: each for each in description["paths"][path]["get"]["parameters"]}
    words = parameters[name]["schema"]["enum"]
    assert words
    for word in words:
        assert gateway.call("GET", path, params={name: word}).status_code == 200
