//! The figures in `/metrics` and `/overview`.

use super::*;

/// Three deliveries succeed, one dies after two attempts, and two wait behind a pause. One event
/// comes, then its copy, then one that is wrongly signed.
fn server_with_traffic() -> (Server, String) {
    let server = Server::dev_with(&["--breaker-failures", "2"]);
    let (healthy, down) = (Receiver::answering(200), Receiver::answering(500));
    server.endpoint(&healthy.url, json!({"events": ["good"]}));
    server.endpoint(&healthy.url, json!({"events": ["paused"], "paused": true}));
    let failing = server.endpoint(&down.url, json!({"events": ["bad"], "retry": retry(2, 0.0)}));
    for event_type in ["paused", "paused", "good", "good", "good", "bad"] {
        server.publish(event_type, json!({}));
    }
    let (source, event) = (server.source("secret"), r#"{"event_id": 1, "event_type": "a"}"#);
    for (secret, status) in [("secret", 201), ("secret", 200), ("wrong", 401)] {
        server.receive(source, secret, event).expect(status);
    }
    server.await_list("/deliveries?status=pending", 2);
    (server, failing)
}

/// The sum of the series whose names start so.
fn metric(api: &Api, name: &str) -> f64 {
    let (page, name) = (api.get("/metrics").text(), format!("hookgate_{name}"));
    let lines: Vec<_> = page.lines().filter(|line| line.starts_with(&name)).collect();
    assert!(!lines.is_empty(), "there is no {name}");
    lines.iter().map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

#[test]
fn the_metrics_count_what_happened() {
    let (server, _) = server_with_traffic();
    wait_until("the backlog ages", || metric(&server, "oldest_due_delivery_age_seconds") >= 1.0);
    for (name, value) in [
        ("messages_accepted_total", 6),
        ("events_accepted_total", 1),
        ("events_duplicate_total", 1),
        ("rejections_total", 1),
        (r#"attempts_total{outcome="succeeded"}"#, 3),
        (r#"attempts_total{outcome="retried"}"#, 1),
        (r#"attempts_total{outcome="dead"}"#, 1),
        ("attempt_duration_seconds_count", 5),
        ("queue_delay_seconds_count", 5),
        ("attempts_in_flight", 0),
        ("backlog_deliveries", 2),
        ("dead_letters", 1),
        ("failing_endpoints", 1),
        ("store_up", 1),
    ] {
        assert_eq!(metric(&server, name), f64::from(value), "{name}");
    }
    assert!(metric(&server, "commit_duration_seconds_count") >= 6.0);
}

#[test]
fn the_overview_sums_a_tenants_traffic_and_names_its_troubled_endpoints() {
    let (server, failing) = server_with_traffic();
    let other = server.new_tenant("other");
    other.publish("good", json!({}));
    let sums = |overview: &Value| {
        let series = overview["series"].as_array().unwrap();
        ["published", "received", "succeeded", "failed", "dead"]
            .map(|field| series.iter().map(|step| step[field].as_i64().unwrap()).sum::<i64>())
    };
    for window in ["1h", "24h", "7d"] {
        let overview = server.get(&format!("/overview?window={window}")).expect(200);
        assert_eq!(sums(&overview), [6, 1, 3, 2, 1]);
        assert_eq!([&overview["backlog"]["pending"], &overview["dead_letters"]], [2, 1]);
        assert!(overview["backlog"]["oldest_due_seconds"].is_i64());
        let attention = overview["attention"].as_array().unwrap();
        let (paused, others): (Vec<_>, Vec<_>) =
            attention.iter().cloned().partition(|endpoint| endpoint["paused"] == true);
        assert_eq!((paused.len(), column(&others, "id")), (1, vec![failing.clone()]));
    }
    let theirs = other.get("/overview").expect(200);
    assert_eq!((sums(&theirs), &theirs["attention"]), ([1, 0, 0, 0, 0], &json!([])));
    assert_eq!(theirs["backlog"]["pending"], 0);
    assert_eq!(sums(&server.for_tenant("*").get("/overview").expect(200))[0], 7);
}
