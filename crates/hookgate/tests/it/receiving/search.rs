//! `containing` finds a text in messages and events.

use super::*;

#[test]
fn a_text_is_found_in_json_forms_and_compressed_bodies_of_the_own_tenant() {
    let server = Server::dev();
    let source = open_source(&server, json!({}));
    let escaped = r#"{"order": "N\u00ba 7\/1"}"#;
    for (headers, body) in [
        (vec![], escaped.into()),
        (vec![("Content-Type", FORM)], b"order=N%C2%BA+7%2F1".to_vec()),
        (vec![("Content-Encoding", "gzip")], gzip(escaped)),
        (vec![], "another order".into()),
    ] {
        post_to(&server, &source, &[&headers[..], &[TOKEN]].concat(), body).expect(200);
    }
    server
        .send("POST", "/messages", format!(r#"{{"event_type": "a", "data": {escaped}}}"#))
        .expect(202);
    server.publish("a", json!({"order": "Nº 7/1", "large": "x".repeat(5000)}));
    server.publish("a", json!({"order": "Nº 7/2"}));

    let (query, stranger) = ("containing=N%C2%BA+7/1&limit=2", server.new_tenant("acme"));
    for (list, count) in [("/events", 3), (&format!("{source}/events"), 3), ("/messages", 2)] {
        assert_eq!(server.list(&format!("{list}?{query}")).len(), count, "{list}");
        assert_eq!(server.list(&format!("{list}?{query}&order=desc")).len(), count, "{list}");
        server.get(&format!("{list}?containing=+")).expect_invalid("containing");
    }
    assert!(stranger.list(&format!("/messages?{query}")).is_empty());
    assert!(stranger.list(&format!("/events?{query}")).is_empty());
}

#[test]
fn a_page_reads_a_bounded_amount_and_its_cursor_goes_on() {
    let server = Server::dev();
    (0..5).for_each(|_| _ = server.publish("a", json!("x".repeat(4_500_000))));
    let wanted = server.publish("a", json!("the needle"));
    let first = server.get("/messages?containing=needle").expect(200);
    assert!(first["count"] == 0 && first["next_cursor"].is_string());
    assert_eq!(column(&server.list("/messages?containing=needle"), "id"), [text(&wanted["id"])]);
}
