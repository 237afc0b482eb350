use hookgate_providers::{Provider::Generic, *};

use crate::support::*;

fn id_of(event_id: &str) -> String {
    let (call, verifier) =
        signed(Generic, format!(r#"{{"event_id":{event_id},"event_type":"t"}}"#));
    let event = call.event(&verifier);
    assert_eq!(event.dedup_key, event.id);
    event.id.unwrap()
}

#[track_caller]
fn malformed(body: impl AsRef<[u8]>) -> String {
    let (call, verifier) = signed(Generic, body);
    let rejection = call.refusal(&verifier);
    assert_eq!(rejection.kind, RejectionKind::Malformed);
    rejection.reason
}

#[test]
fn an_event_keeps_its_bytes_and_leaves_the_reply_to_the_server() {
    let body =
        "\r\n{ \"event_type\":\"a.b\", \"x\":{\"event_id\":1e999}, \"event_\\u0069d\":\"e\" }\n";
    let (call, verifier) = signed(Generic, body);
    let (id, event_type) = (Some("e".to_owned()), Some("a.b".to_owned()));
    let event =
        Event { dedup_key: id.clone(), id, event_type, payload: body.into(), ..Event::default() };
    assert_eq!(
        call.to(&verifier),
        Ok(Verdict::Events { events: vec![event], reply: None, nonce: None, former_keys: vec![] })
    );
}

#[test]
fn hex_may_be_upper_case() {
    let body = r#"{"event_id":"e","event_type":"t"}"#;
    let signature = format!("sha256={}", hex_mac(body).to_uppercase());
    let call = Call::post(body).with("X-Webhook-Signature", signature);
    assert_eq!(call.event(&verifier(Generic, SECRET)).id.unwrap(), "e");
}

#[test]
fn a_bad_signature_is_refused_before_the_body_is_judged() {
    let (verifier, right) = (verifier(Generic, SECRET), hex_mac("not json"));
    assert_eq!(Call::post("not json").refusal(&verifier).code, "header_missing");
    for (header, code) in [
        (String::new(), "signature_malformed"),
        ("sha256=".into(), "signature_malformed"),
        (right.clone(), "signature_malformed"),
        (format!("sha256={}", &right[..62]), "signature_malformed"),
        (format!("sha256={right}00"), "signature_malformed"),
        (format!("sha256={}", hex_mac("other")), "signature_mismatch"),
    ] {
        let rejection =
            Call::post("not json").with("x-webhook-signature", header).refusal(&verifier);
        assert_eq!((rejection.kind, rejection.code), (RejectionKind::Unauthorized, code));
    }
}

#[test]
fn a_numeric_id_counts_as_its_digits() {
    assert_eq!(id_of("42"), id_of(r#""42""#));
    assert_eq!(id_of(&"9".repeat(255)), "9".repeat(255));
}

#[test]
fn ids_keep_line_breaks_and_emoji() {
    assert_eq!(id_of(r#""a\n\ud83c\udf89 ""#), "a\n🎉 ");
}

#[test]
fn only_a_json_object_is_accepted() {
    let good = r#"{"event_id":"e","event_type":"t"}"#;
    for body in ["", "null", "\"text\"", &format!("[{good}]"), &format!("{good}x"), &good[..20]] {
        assert!(malformed(body).contains("not a JSON object"), "{body}");
    }
    malformed(b"{\"event_id\":\"e\",\"event_type\":\"t\",\"x\":\"\xff\"}");
}

#[test]
fn an_unusable_id_or_type_is_named() {
    let long = format!("\"{}\"", "é".repeat(128));
    let values =
        ["null", "\"\"", "\" \\t\"", "true", "[]", "{}", r#""a\u0000""#, r#""\ud800""#, &long];
    for (field, other) in [("event_id", "event_type"), ("event_type", "event_id")] {
        assert!(malformed(format!(r#"{{"{other}":"x"}}"#)).starts_with(field));
        for value in values {
            let reason = malformed(format!(r#"{{"{other}":"x","{field}":{value}}}"#));
            assert!(reason.starts_with(field), "{value}: {reason}");
        }
    }
}

#[test]
fn nesting_stops_at_128() {
    let nested = |depth: usize| {
        let (open, close, text) = ("[".repeat(depth - 1), "]".repeat(depth - 1), "[".repeat(200));
        format!(r#"{{"event_id":"e","event_type":"t","text":"\"{text}","x":{open}{close}}}"#)
    };
    let (call, verifier) = signed(Generic, nested(128));
    assert_eq!(call.event(&verifier).id.unwrap(), "e");
    assert!(malformed(nested(129)).contains("128"));
    assert!(malformed(nested(100_000)).contains("128"));
}
