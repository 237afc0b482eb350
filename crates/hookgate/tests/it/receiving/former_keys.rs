//! What version 0.1 stored under another deduplication key is still known.
//!
//! Each test stores an event, and replaces its receipts with those that version 0.1 wrote.

use aws_lc_rs::digest::{SHA256, digest};

use super::*;

fn body_key(body: &[u8]) -> String {
    format!("event\nsha256:{}", hex::encode(digest(&SHA256, body)))
}

/// Leaves event 1 of source 1 with these receipts, each a scope and a key on two lines.
fn set_receipts(server: &Server, keys: &[&str]) {
    query(server, "DELETE FROM receipts");
    for key in keys {
        let digest = hex::encode(&digest(&SHA256, key.as_bytes()).as_ref()[..16]);
        let prefix = if server.install.database.is_some() { r"'\x" } else { "x'" };
        query(server, &format!("INSERT INTO receipts VALUES (1, {prefix}{digest}', 1)"));
    }
}

#[test]
fn a_github_delivery_is_a_copy_from_its_own_hook_and_once_it_has_expired() {
    let server = Server::dev();
    let source = source_of(&server, "github");
    let stored_after = |hook| {
        let headers = [("X-GitHub-Delivery", "d"), ("X-GitHub-Hook-ID", hook)];
        post_signed(&server, &source, &headers, "{}").expect(200);
        stored(&server, &source, "id").len()
    };
    stored_after("1");
    set_receipts(&server, &["event\nd"]);
    assert_eq!(["1", "2"].map(stored_after), [1, 2]);
    set_receipts(&server, &["event\nd"]);
    query(&server, "DELETE FROM events");
    assert_eq!(stored_after("1"), 0);
}

#[test]
fn a_linear_delivery_is_a_copy_by_its_id() {
    let server = Server::dev();
    let source = source_of(&server, "linear");
    let body = json!({"webhookTimestamp": now_millis()}).to_string();
    let send = || post_signed(&server, &source, &[("Linear-Delivery", "d")], &body).expect(200);
    send();
    set_receipts(&server, &["event\nd"]);
    send();
    assert_eq!(stored(&server, &source, "id"), ["1"]);
}

#[test]
fn a_body_that_could_not_be_read_is_a_copy_by_its_hash() {
    let json = r#"{"id": 7}"#;
    for (encoding, body) in [("gzip", gzip(json)), ("identity", format!("\u{feff}{json}").into())] {
        let server = Server::dev();
        let source = open_source(&server, json!({"id": "body:id"}));
        let send = || post_to(&server, &source, &[TOKEN, ("Content-Encoding", encoding)], &body);
        send().expect(200);
        set_receipts(&server, &[&body_key(&body)]);
        send().expect(200);
        assert_eq!(stored(&server, &source, "event_id"), ["7"]);
    }
}

#[test]
fn a_twilio_batch_that_was_one_event_is_a_copy_by_its_token() {
    let server = Server::dev();
    let source = source_of(&server, "twilio");
    twilio::post_json(&server, &source, "t", "{}");
    set_receipts(&server, &["event\nt"]);
    twilio::post_json(&server, &source, "t", r#"[{"id": "EZ1", "type": "com.twilio.a"}]"#);
    assert_eq!(stored(&server, &source, "id"), ["1"]);
}

#[test]
fn a_mailgun_event_is_a_copy_and_its_token_is_spent_everywhere() {
    let server = Server::dev();
    let (first, second) = (source_of(&server, "mailgun"), source_of(&server, "mailgun"));
    let send = |source, token, id, kind| {
        post_as_mailgun(&server, source, &mailgun_block("secret", token), id, kind)
    };
    send(&first, "a", "1", "opened");
    set_receipts(&server, &["event\n1@17609", "nonce\na"]);
    query(&server, "DELETE FROM nonces");
    let migration = match server.install.database {
        Some(_) => include_str!("../../../../store/migrations/postgres/003_receiving.sql"),
        None => include_str!("../../../../store/migrations/sqlite/003_receiving.sql"),
    };
    query(&server, &migration[migration.find("INSERT INTO nonces").unwrap()..]);

    assert_eq!([&first, &second].map(|source| send(source, "a", "2", "opened")), [401; 2]);
    assert_eq!(["a", "b"].map(|token| send(&first, token, "1", "opened")), [200; 2]);
    assert_eq!(send(&first, "c", "1", "clicked"), 200);
    assert_eq!(column(&server.list("/events"), "event_type"), ["opened", "clicked"]);
}
