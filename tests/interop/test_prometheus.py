"""Prometheus's own checker accepts the live metrics, the alerts and the dashboard, which agree."""

import json
import re
import subprocess
from collections import defaultdict
from itertools import product
from string import Template

import promql_parser as promql
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import PATIENCE, ROOT, Gateway, http, recording, running_gateway

ALERTS = ROOT / "deploy/alerts.yml"
DASHBOARD = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
TARGETS = [target for panel in PANELS for target in panel["targets"]]
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
# Prometheus adds these to all that it scrapes.
SCRAPE_LABELS = {"job": "hookgate", "instance": "node"}


def promtool(*arguments, stdin=None):
    done = subprocess.run(
        ["promtool", *arguments], input=stdin, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stdout + done.stderr


def query(text):
    """As Grafana would send it. An unknown variable is an error."""
    return Template(text).substitute(SCRAPE_LABELS, __rate_interval="1m", __range="6h")


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    """After a delivery, an invalid message and a refusal, so that each metric has a series."""
    folder = tmp_path_factory.mktemp("metrics")
    with running_gateway(folder, "--validate-messages=warn") as gateway, recording() as recorder:
        gateway.post("/endpoints", url=recorder.url)
        gateway.finished(gateway.publish())
        source = gateway.post("/sources", name="shop", secret="secret")
        assert http.post(source["url"], b"{}", timeout=PATIENCE).status_code == 401
        scraper = Gateway(gateway.url, gateway.post("/keys", scope="metrics")["key"])
        return scraper.call("GET", "/metrics").text


@pytest.fixture(scope="module")
def series(metrics):
    """The labels of each series that Prometheus would store, by the metric's name."""
    found = defaultdict(list, up=[SCRAPE_LABELS])
    for family in text_string_to_metric_families(metrics):
        for sample in family.samples:
            found[sample.name].append(sample.labels | SCRAPE_LABELS)
    return dict(found)


def labels_of(expression, series):
    """The labels of an expression's result. Fails if it names anything that is not there."""
    match expression:
        case promql.VectorSelector(name=name, matchers=matchers):
            for matcher in matchers.matchers:
                assert matcher.value in {labels[matcher.name] for labels in series[name]}
            return set(series[name][0])
        case promql.AggregateExpr(expr=inner, modifier=by):
            kept = set(by.labels if by else [])
            assert kept <= labels_of(inner, series)
            return kept
        case promql.Call(func=function, args=[_, buckets]) if function.name == "histogram_quantile":
            labels = labels_of(buckets, series)
            assert "le" in labels
            return labels - {"le"}
        case promql.Call(args=arguments):
            return set().union(*(labels_of(argument, series) for argument in arguments))
        case promql.BinaryExpr(lhs=left, rhs=right):
            return labels_of(left, series) | labels_of(right, series)
        case promql.ParenExpr(expr=inner) | promql.MatrixSelector(vector_selector=inner):
            return labels_of(inner, series)
        case promql.NumberLiteral():
            return set()
    pytest.fail(f"cannot check {expression}")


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


def test_promtool_accepts_the_dashboards_queries(tmp_path):
    rules = [{"record": f"query:{n}", "expr": query(it["expr"])} for n, it in enumerate(TARGETS)]
    file = tmp_path / "rules.yml"
    file.write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", file)


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_a_panel_uses_only_real_metrics_and_labels(panel, series):
    assert panel["targets"]
    for target in panel["targets"]:
        labels = labels_of(promql.parse(query(target["expr"])), series)
        assert set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))) <= labels


@pytest.mark.parametrize("name", SCRAPE_LABELS)
def test_a_variable_lists_a_real_label(name, series):
    selector, label = re.fullmatch(
        r"label_values\((.+), (\w+)\)", VARIABLES[name]["query"]
    ).groups()
    assert label == name
    assert label in labels_of(promql.parse(query(selector)), series)


def test_the_dashboard_shows_every_metric(metrics):
    queries = " ".join(target["expr"] for target in TARGETS)
    names = re.findall(r"^# TYPE (\w+)", metrics, re.MULTILINE)
    assert "hookgate_messages_invalid_total" in names
    assert [name for name in names if name not in queries] == []


def test_the_dashboard_asks_only_the_chosen_data_source():
    chooser = VARIABLES["datasource"]
    assert (chooser["type"], chooser["query"]) == ("datasource", "prometheus")
    for asker in PANELS + [VARIABLES[name] for name in SCRAPE_LABELS]:
        assert asker["datasource"] == {"type": "prometheus", "uid": "${datasource}"}


def test_each_panel_has_its_own_id_and_place():
    panels = DASHBOARD["panels"]
    assert len({panel["id"] for panel in panels}) == len(panels)
    cells = [
        cell
        for at in (panel["gridPos"] for panel in panels)
        for cell in product(range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"]))
    ]
    assert len(set(cells)) == len(cells)
    assert {column for column, _ in cells} == set(range(24))
