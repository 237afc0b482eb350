//! The query that comes with an event.

use super::*;

#[test]
fn the_query_is_stored_and_its_credentials_are_neither_shown_nor_in_the_clear() {
    let server = Server::dev();
    let source = open_source(&server, json!({"event_type": "query:event_key"}));
    let cases = [
        ("project=lantern&a=%2f+b&flag", "project=lantern&a=%2f+b&flag"),
        (
            "event_key=push&Api%5FKey=hush1&code=hush2",
            "event_key=push&Api%5FKey=[redacted]&code=[redacted]",
        ),
        ("s=open+sesame&open%20sesame", "s=[redacted]&[redacted]"),
        ("next=%2Fa%3Ftoken%3Dhush3&j=eyJhush4.a.b", "next=[redacted]&j=[redacted]"),
    ];
    for (sent, _) in cases {
        let path = format!("{source}/receive?{sent}");
        let sender = server.with_key("").with_header(TOKEN.0, TOKEN.1);
        sender.with_header("X-Original-URI", &path).send("POST", &path, "{}").expect(200);
    }
    post_to(&server, &source, &[TOKEN], "{}").expect(200);

    let events = server.new_key(json!({"scope": "read"})).list("/events");
    assert_eq!(column(&events[..4], "query"), cases.map(|(_, shown)| shown));
    assert_includes(&events[4], json!({"query": null}));
    assert_eq!(events[1]["event_type"], "push");
    let kept = query(&server, "SELECT headers FROM events").concat();
    assert!(!kept.contains("hush") && !kept.contains("sesame"), "{kept}");
}
