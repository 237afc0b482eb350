//! What counts as a copy, where an id alone does not say.

use super::*;

#[test]
fn a_custom_source_keeps_equal_bodies_unless_told_otherwise() {
    let server = Server::dev();
    for (custom, kept) in [
        (json!({}), &["down", "up", "down"][..]),
        (json!({"id": "body:absent"}), &["down", "up", "down"]),
        (json!({"keep_equal_bodies": false}), &["down", "up"]),
    ] {
        let source = open_source(&server, custom);
        for state in ["down", "up", "down"] {
            post_to(&server, &source, &[TOKEN], state).expect(200);
        }
        assert_eq!(stored(&server, &source, "payload"), kept);
    }
}

#[test]
fn a_linear_event_is_a_copy_by_its_body_or_by_its_id() {
    let server = Server::dev();
    let (source, start) = (source_of(&server, "linear"), now_millis());
    // The third is a retry with a new time, and the last shows that a replay used no id up.
    for (id, time) in [("a", 0), ("b", 0), ("a", 1), ("c", 1), ("b", 2)] {
        let body = json!({"type": "Issue", "webhookTimestamp": start + time}).to_string();
        post_signed(&server, &source, &[("Linear-Delivery", id)], body).expect(200);
    }
    assert_eq!(stored(&server, &source, "event_id"), ["a", "b"]);
    assert!(stored(&server, &source, "payload")[1].contains(&(start + 2).to_string()));
}

#[test]
fn one_github_delivery_id_is_stored_once_for_each_hook() {
    let server = Server::dev();
    let source = source_of(&server, "github");
    for hook in ["1", "2", "1", "2"] {
        let headers = [("X-GitHub-Delivery", "d"), ("X-GitHub-Hook-ID", hook)];
        post_signed(&server, &source, &headers, "{}").expect(200);
    }
    assert_eq!(stored(&server, &source, "event_id"), ["d", "d"]);
}
