//! Twilio's batches, and the spellings of the URL that it signs.

use aws_lc_rs::digest::{SHA256, digest};

use super::*;

#[track_caller]
pub fn post_json(api: &Api, source: &str, token: &str, body: &str) {
    let hash = hex::encode(digest(&SHA256, body.as_bytes()));
    let path = format!("{source}/receive?bodySHA256={hash}");
    let sender = twilio_sender(api, &format!("{}{path}", api.url));
    sender.with_header("I-Twilio-Idempotency-Token", token).send("POST", &path, body).expect(200);
}

#[test]
fn each_event_of_an_event_streams_batch_is_stored_once_however_it_is_regrouped() {
    let server = Server::dev();
    let source = source_of(&server, "twilio");
    let element = |n| json!({"specversion": "1.0", "id": format!("EZ{n}"), "type": format!("com.twilio.{n}")});
    post_json(&server, &source, "a", &json!([element(1), element(2)]).to_string());
    post_json(&server, &source, "b", &json!([element(2), element(3)]).to_string());
    post_json(&server, &source, "c", &element(3).to_string());
    assert_eq!(stored(&server, &source, "event_id"), ["EZ1", "EZ2", "EZ3"]);
    let fields = json!({"event_type": "com.twilio.2", "payload": element(2).to_string()});
    assert_includes(&server.get("/events/2").expect(200), fields);
}

#[test]
fn a_query_may_be_signed_in_any_spelling_that_twilios_sdk_tries() {
    let server = Server::dev();
    let source = source_of(&server, "twilio");
    let status = |signed: &str, sent: &str| {
        let sender = twilio_sender(&server, &format!("{}{source}/receive?{signed}", server.url));
        sender.get(&format!("{source}/receive?{sent}")).status
    };
    let accepted = [
        ("Body=a+b%2b%C3%A9", "Body=a+b%2b%C3%A9"),
        ("Body=it%27s+me", "Body=it's+me"),
        ("Body=it's%20me&To=%2B49", "Body=it%27s+me&To=%2b49"),
        ("a=1&a=3&b=", "a=1&b&a=3"),
    ];
    assert_eq!(accepted.map(|(signed, sent)| status(signed, sent)), [200; 4]);
    assert_eq!(stored(&server, &source, "payload"), accepted.map(|(_, sent)| sent));
    assert_eq!([status("To=%2B49", "To=+49"), status("a=1&b=2", "a=1%26b=2")], [401; 2]);
}
