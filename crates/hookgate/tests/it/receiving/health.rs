//! A source that refuses everything says so, and says when that is over.

use super::*;

#[test]
fn a_failing_source_is_on_the_overview_in_the_log_and_in_own_events_until_it_accepts_one() {
    let (server, operator) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&operator.url, json!({"events": ["hookgate.source.*"]}));
    let acme = server.new_tenant("acme");
    let source = acme.source("typo");
    let health = || acme.get(&format!("/sources/{source}")).expect(200)["health"].clone();
    let failing = |api: &Api| api.get("/overview").expect(200)["failing_sources"].clone();

    (0..5).for_each(|_| {
        _ = server.with_key("").get(&format!("/sources/{source}/receive")).expect(405)
    });
    (0..2).for_each(|_| _ = server.receive(source, "secret", &event("1")).expect(401));
    assert_includes(&health(), json!({"status": "healthy", "reason": null}));

    (0..5).for_each(|_| _ = server.receive(source, "secret", &event("1")).expect(401));
    assert_eq!(health()["status"], "failing");
    assert!(text(&health()["reason"]).contains("signature does not match"));
    assert_eq!((&failing(&acme)[0]["id"], failing(&server)), (&json!(source), json!([])));
    assert!(server.get("/metrics").text().contains("hookgate_failing_sources 1\n"));
    wait_until("it is logged", || server.log().contains("a source refuses all of its requests"));

    server.receive(source, "typo", &event("2")).expect(201);
    assert_eq!((&health()["status"], failing(&acme)), (&json!("healthy"), json!([])));
    let mut events = Vec::from_iter(operator.await_requests(2).iter().map(Seen::json));
    events.sort_by_key(|event| text(&event["event_type"]));
    assert_eq!(
        column(&events, "event_type"),
        ["hookgate.source.failing", "hookgate.source.recovered"]
    );
    assert_includes(&events[1]["data"], json!({"source_id": source, "tenant_id": "acme"}));
    operator.stays_at(2);
}

/// On PostgreSQL, the forged requests and the genuine ones reach different nodes.
#[test]
fn forged_requests_between_genuine_ones_leave_a_source_healthy() {
    let first = Server::dev();
    let second = first.install.database.is_some().then(|| first.install.start(&[]));
    let (source, other) = (first.source("secret"), second.as_ref().unwrap_or(&first));
    for number in 0..5 {
        first.receive(source, "secret", &event(&number.to_string())).expect(201);
        (0..4).for_each(|_| _ = other.receive(source, "forged", &event("x")).expect(401));
        assert_eq!(other.get(&format!("/sources/{source}")).json["health"]["status"], "healthy");
    }
}
