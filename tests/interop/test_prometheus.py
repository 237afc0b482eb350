"""Prometheus's own checker accepts the live metrics and the example alerts, and the two agree."""

import re
import subprocess

import pytest

from support import PATIENCE, ROOT, Gateway, http

ALERTS = ROOT / "deploy/alerts.yml"


def promtool(*arguments, stdin=None):
    done = subprocess.run(
        ["promtool", *arguments], input=stdin, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def metrics(gateway, recorder):
    """The metrics after one delivery and one refused request, as Prometheus reads them."""
    gateway.post("/endpoints", url=recorder.url)
    gateway.finished(gateway.publish())
    source = gateway.post("/sources", name="shop", secret="secret")
    assert http.post(source["url"], b"{}", timeout=PATIENCE).status_code == 401
    scraper = Gateway(gateway.url, gateway.post("/keys", scope="metrics")["key"])
    return scraper.call("GET", "/metrics").text


def test_promtool_accepts_the_metrics(metrics):
    assert 'hookgate_attempts_total{outcome="succeeded"} 1\n' in metrics
    promtool("check", "metrics", stdin=metrics)


def test_promtool_accepts_the_alerts():
    promtool("check", "rules", "--lint-fatal", ALERTS)


def test_the_alerts_use_only_real_metrics_and_labels(metrics):
    used = set(re.findall(r'(hookgate_\w+)(?:\{(\w+)!?=("\w+")\})?', ALERTS.read_text()))
    assert used
    for name, label, value in used:
        series = f"{name}{{{label}={value}}}" if label else name
        assert re.search(rf"^{re.escape(series)}[ {{]", metrics, re.MULTILINE), series
