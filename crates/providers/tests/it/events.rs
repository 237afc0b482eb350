use hookgate_providers::{Provider::*, *};

use crate::support::*;

fn event(provider: Provider, body: impl AsRef<[u8]>) -> Event {
    let (call, verifier) = signed(provider, body);
    call.event(&verifier)
}

fn mailgun(token: &str, data: &str) -> (Option<Nonce>, Event) {
    let signature = hex_mac(format!("{NOW}{token}"));
    let block = format!(r#"{{"timestamp":{NOW},"token":"{token}","signature":"{signature}"}}"#);
    let call = Call::post(format!(r#"{{"signature":{block},"event-data":{data}}}"#));
    let Ok(Verdict::Events { mut events, nonce, .. }) = call.to(&verifier(Mailgun, SECRET)) else {
        panic!("refused")
    };
    (nonce, events.remove(0))
}

#[test]
fn without_an_id_equal_bodies_are_copies() {
    let key = |body| event(Meta, body).dedup_key.unwrap();
    assert_eq!(key(r#"{"entry":[1]}"#), key(r#"{"entry":[1]}"#));
    assert_ne!(key(r#"{"entry":[1]}"#), key(r#"{"entry":[2]}"#));
}

#[test]
fn equal_bodies_that_can_be_distinct_events_have_no_dedup_key() {
    let command = vector(Slack, "slash command");
    assert_eq!(command.call().event(&command.verifier()).dedup_key, None);
    let twilio = vector(Twilio, "form: unicode");
    let call = twilio.call().without("i-twilio-idempotency-token");
    assert_eq!(call.event(&twilio.verifier()).dedup_key, None);
    assert_eq!(event(GitLab, "{}").dedup_key, None);
}

#[test]
fn a_slack_interaction_takes_its_type_from_the_payload_field() {
    let (call, verifier) = signed(Slack, "payload=%7B%22type%22%3A%22block_actions%22%7D");
    let call = call.with("content-type", "Application/X-WWW-Form-Urlencoded ; charset=utf-8");
    assert_eq!(call.event(&verifier).event_type.unwrap(), "block_actions");
}

#[test]
fn a_signed_body_becomes_an_event_however_unreadable() {
    let deep = "[".repeat(100_000);
    for provider in [Stripe, GitHub, Meta, Slack, Linear, NextPdf, Discord, SendGrid] {
        for body in [&b""[..], b"<xml/>", b"\xff\x00", b"{\"id\":", b"null", deep.as_bytes()] {
            let event = event(provider, body);
            assert_eq!((event.id, &event.payload[..]), (None, body), "{provider}");
        }
    }
}

#[test]
fn odd_ids_are_made_storable_and_stay_distinct() {
    let long = "é".repeat(200);
    for (a, b) in [
        (&*format!("{long}1"), &*format!("{long}2")),
        (r"a\u0000", r"a\ufffd"),
        (r"\ud800", r"\ud801"),
    ] {
        let [a, b] = [a, b].map(|id| event(Stripe, format!(r#"{{"id":"{id}","type":"{id}"}}"#)));
        assert_ne!(a.dedup_key, b.dedup_key);
        for label in [a.id, a.event_type, a.dedup_key].map(Option::unwrap) {
            assert!(label.len() <= 255 && !label.contains('\0'), "{label:?}");
        }
    }
}

#[test]
fn an_id_is_found_beyond_deep_nesting_and_broken_text() {
    let (open, close) = ("[".repeat(50_000), "]".repeat(50_000));
    let body = format!(r#"{{"\ud800":"\udc00","data":{open}{close},"id":"evt_1"}}"#);
    assert_eq!(event(Stripe, body).id.unwrap(), "evt_1");
}

#[test]
fn a_sendgrid_batch_becomes_one_event_for_each_element() {
    let elements =
        [r#"{ "sg_event_id":"a", "event":"open", "n":1.10 }"#, r#"{"event":"click"}"#, "7"];
    let (call, verifier) = signed(SendGrid, format!("[ {} ]\r\n", elements.join(" ,\r\n")));
    let events = call.events(&verifier);
    assert_eq!(events.iter().map(|event| &event.payload).collect::<Vec<_>>(), elements);
    assert_eq!(events[0].dedup_key.as_deref(), Some("a"));
    assert_eq!(events[1].event_type.as_deref(), Some("click"));

    let (regrouped, verifier) = signed(SendGrid, format!("[{}]", elements[1]));
    assert_eq!(regrouped.event(&verifier), events[1]);
    let (empty, verifier) = signed(SendGrid, "[]");
    assert_eq!(empty.events(&verifier), []);
}

#[test]
fn an_absurdly_long_sendgrid_batch_stays_one_event() {
    let body = format!("[{}1]", "1,".repeat(20_000));
    assert_eq!(event(SendGrid, &body).payload, body);
}

#[test]
fn a_mailgun_id_is_unique_only_within_its_day() {
    let key = |token, time: i64| {
        mailgun(token, &format!(r#"{{"id":"e","timestamp":{time}.5}}"#)).1.dedup_key
    };
    assert_eq!(key("first", NOW), key("signed-again", NOW));
    assert_ne!(key("first", NOW), key("first", NOW - 86_400));
}

#[test]
fn mailguns_token_is_the_nonce_and_stays_out_of_the_dedup_key() {
    let (nonce, event) = mailgun("token-1", r#"{"event":"opened"}"#);
    assert_eq!(nonce.unwrap().token, "token-1");
    assert_eq!(event.dedup_key, mailgun("token-2", r#"{"event":"opened"}"#).1.dedup_key);
}

#[test]
fn mailgun_routes_post_forms_of_either_kind() {
    let fields = [
        ("timestamp", NOW.to_string()),
        ("token", "t".into()),
        ("signature", hex_mac(format!("{NOW}t"))),
    ];
    let encoded = fields.each_ref().map(|(name, value)| format!("{name}={value}")).join("&");
    let part = |(name, value): &(&str, String)| {
        format!("--b1\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let file =
        "--b1\r\nContent-Disposition: form-data; name=\"a\"; filename=\"token\"\r\n\r\nx\r\n";
    let multipart = format!("{file}{}--b1--\r\n", fields.each_ref().map(part).concat());
    for (content_type, body) in
        [(FORM, encoded), ("multipart/form-data; boundary=\"b1\"", multipart)]
    {
        let call = Call::post(&body).with("content-type", content_type);
        assert_eq!(call.event(&verifier(Mailgun, SECRET)).payload, body);
        assert_eq!(call.refusal(&verifier(Mailgun, "other")).code, "signature_mismatch");
    }
}

#[test]
fn a_multipart_form_is_read_up_to_its_first_malformed_part() {
    let part = |disposition: &str, value: &str| {
        format!(
            "------=_Part_1\r\ncontent-disposition: form-data; {disposition}\r\n\r\n{value}\r\n"
        )
    };
    let body = [
        "A preamble; name=preamble\r\n".to_owned(),
        part(r#"name="a;b""#, "one\r\n\r\ntwo"),
        part("name=empty", ""),
        part(r#"name="cut""#, "short"),
    ];
    let body = body.concat();
    let fields = form_fields("Multipart/Form-Data ; boundary=----=_Part_1", body.as_bytes());
    assert_eq!(fields, [("a;b".into(), "one\r\n\r\ntwo".into()), ("empty".into(), "".into())]);
}

#[test]
fn a_nextpdf_envelope_is_known_by_its_signed_id() {
    let body =
        r#"{"delivery_id":"d1","job_id":"j","event_type":"completed","data":{},"tenant_id":"t"}"#;
    let (call, verifier) = signed(NextPdf, body);
    let replayed = call.with("x-nextpdf-delivery-id", "d2").with("x-nextpdf-event", "failed");
    let event = replayed.event(&verifier);
    assert_eq!(
        (event.dedup_key.unwrap(), event.event_type.unwrap()),
        ("d1".into(), "completed".into())
    );
}

#[test]
fn an_event_forwarded_as_nextpdf_is_known_by_its_headers() {
    let (call, verifier) = signed(NextPdf, r#"{"delivery_id":"parcel-7","status":"lost"}"#);
    let event =
        call.with("x-nextpdf-delivery-id", "d2").with("x-nextpdf-event", "push").event(&verifier);
    assert_eq!((event.dedup_key.unwrap(), event.event_type.unwrap()), ("d2".into(), "push".into()));
}

#[test]
fn a_twilio_get_has_its_query_as_payload() {
    let get = vector(Twilio, "GET");
    let event = get.call().event(&get.verifier());
    assert_eq!(event.payload, get.call().url.split_once('?').unwrap().1);
}

#[test]
fn twilios_body_cannot_be_removed_or_added() {
    let json = vector(Twilio, "JSON: bodySHA256");
    let emptied = Call { body: "".into(), ..json.call() }.with("content-type", FORM);
    assert_eq!(emptied.refusal(&json.verifier()).code, "body_hash_mismatch");
    let get = vector(Twilio, "GET");
    let filled = Call { body: "{}".into(), ..get.call() };
    assert_eq!(filled.refusal(&get.verifier()).code, "body_not_signed");
}

#[test]
fn the_work_for_an_unverified_request_is_bounded() {
    let twilio = vector(Twilio, "form: unicode");
    let flood = Call { body: "a=1&".repeat(1_001).into(), ..twilio.call() };
    assert_eq!(flood.refusal(&twilio.verifier()).code, "too_many_fields");

    let ed25519 = vector(Standard, "v1a, after");
    let after_decoys = |count: usize| {
        let decoys = format!("v1a,{} ", base64([1; 64])).repeat(count);
        let real = ed25519.call().headers["webhook-signature"].to_str().unwrap().to_owned();
        ed25519.call().with("webhook-signature", decoys + &real).to(&ed25519.verifier())
    };
    assert!(after_decoys(3).is_ok());
    assert!(after_decoys(4).is_err());
}
