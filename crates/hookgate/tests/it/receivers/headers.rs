//! Receivers that are particular about headers, and careless with their own.

use serde_json::json;

use crate::support::*;

#[track_caller]
fn assert_spelled(seen: &Seen, names: &[&str]) {
    for name in names {
        assert!(seen.headers.iter().any(|(own, _)| own == name), "no {name} in {:?}", seen.headers);
    }
}

fn request_to(server: &Server, endpoint: serde_json::Value) -> Seen {
    let receiver = Receiver::answering(200);
    let id = server.endpoint(&receiver.url, endpoint);
    server.await_status(&server.publish_one(), "succeeded");
    server.delete(&format!("/endpoints/{id}"));
    receiver.seen().remove(0)
}

#[test]
fn names_are_spelled_as_the_format_spells_them() {
    let server = Server::dev();
    assert_spelled(
        &request_to(&server, json!({})),
        &["X-NextPDF-Signature", "X-NextPDF-Timestamp", "X-NextPDF-Delivery-Id", "X-NextPDF-Event"],
    );
    assert_spelled(
        &request_to(&server, json!({"format": "standard"})),
        &["webhook-id", "webhook-timestamp", "webhook-signature", "Content-Type"],
    );
}

#[test]
fn a_prefix_and_an_endpoints_own_names_are_spelled_as_they_were_typed() {
    let server = Server::dev_with(&["--header-prefix", "X-ACME"]);
    let seen = request_to(&server, json!({"headers": {"X-API-key": "k", "api_token": "t"}}));
    assert_spelled(&seen, &["X-ACME-Signature", "X-ACME-Delivery-Id", "X-API-key", "api_token"]);
}

#[test]
fn accept_is_sent_unless_the_endpoint_has_its_own() {
    let server = Server::dev();
    assert_eq!(request_to(&server, json!({})).header("accept"), Some("*/*"));
    let seen = request_to(&server, json!({"headers": {"Accept": "text/xml"}}));
    let accepts = seen.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("accept"));
    assert_eq!(accepts.map(|(_, value)| value).collect::<Vec<_>>(), ["text/xml"]);
}

#[test]
fn a_retry_after_with_a_fraction_is_honoured() {
    let receiver = Receiver::scripted(|seen| match seen.index {
        0 => Answer::Full(429, "Retry-After: 3.0\r\n".into(), Vec::new()),
        _ => Answer::Status(200),
    });
    let server = Server::dev();
    server.endpoint(&receiver.url, json!({"retry": retry(2, 0.01)}));
    server.await_status(&server.publish_one(), "succeeded");
    let seen = receiver.seen();
    assert!((seen[1].at - seen[0].at).as_secs_f64() > 2.9);
}
