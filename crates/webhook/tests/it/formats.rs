use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookgate_webhook::*;
use serde_json::{Value, json, value::RawValue};

use crate::support::*;

fn envelope(data: &str) -> Envelope<'_> {
    Envelope {
        delivery_id: "d1",
        job_id: "j1",
        event_type: "invoice.paid",
        data: data.as_bytes(),
        timestamp: "2026-01-02T04:04:05.678999+01:00".parse().unwrap(),
        tenant_id: "acme",
    }
}

#[tokio::test]
async fn nextpdf_requests_match_php_byte_for_byte() {
    for vector in vectors("nextpdf").as_array().unwrap() {
        let field = |name: &str| vector[name].as_str().unwrap();
        let data = RawValue::from_string(field("data_json").into()).unwrap();
        let event =
            JobEvent::new(field("job_id"), field("event_type"), data)
                .at(field("event_time").parse().unwrap());
        let payload = WebhookPayload::from_job_event(&event, field("tenant_id")).unwrap();
        let payload = payload.with_delivery_id(field("delivery_id"));
        assert_eq!(payload.to_json(), field("body"));
        assert_eq!(payload.to_value().unwrap(), field("body").parse::<Value>().unwrap());
        assert_eq!(payload.signed_timestamp().to_string(), field("timestamp_header"));
        assert_eq!(format!("sha256={}", payload.sign(field("secret"))), field("signature_header"));

        let recorder = Recorder::answering(&[200]);
        let to =
            WebhookRegistration::new("a", "acme", "https://a.test/in", field("secret")).unwrap();
        assert!(offline_delivery(&recorder).deliver(&to, &payload).await);
        let sent = &recorder.sent()[0];
        assert_eq!(sent.request.method(), "POST");
        assert_eq!(sent.request.uri(), "https://a.test/in");
        assert_eq!(sent.request.body(), field("body"));
        assert_eq!(sent.header("Content-Type"), "application/json");
        assert_eq!(sent.header("X-NextPDF-Signature"), field("signature_header"));
        assert_eq!(sent.header("X-NextPDF-Timestamp"), field("timestamp_header"));
        assert_eq!(sent.header("X-NextPDF-Delivery-Id"), field("delivery_id"));
        assert_eq!(sent.header("X-NextPDF-Event"), field("event_type"));
    }
}

#[test]
fn non_ascii_is_escaped_as_php_does_and_slashes_are_not() {
    let event = JobEvent::new("é/", "completed", json!({ "title": "Résumé 日本 😀 a/b" }));
    let body = WebhookPayload::from_job_event(&event, "acme").unwrap().to_json();
    assert!(body.contains(r#""job_id":"\u00e9/""#), "{body}");
    assert!(
        body.contains(r#"{"title":"R\u00e9sum\u00e9 \u65e5\u672c \ud83d\ude00 a/b"}"#),
        "{body}"
    );
}

#[test]
fn any_text_survives_as_ascii_json() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let text = awkward_text(&mut rng);
        let event = JobEvent::new(&text, text.as_str(), BTreeMap::from([(&text, &text)]));
        let payload = WebhookPayload::from_job_event(&event, &text).unwrap();
        assert!(payload.to_json().is_ascii());
        let body = payload.to_value().unwrap();
        for field in
            [&body["job_id"], &body["event_type"], &body["tenant_id"], &body["data"][&text]]
        {
            assert_eq!(field, &text);
        }
    }
}

#[test]
fn data_goes_into_both_envelopes_untouched() {
    let samples =
        [r#"{"b":1,"a":2}"#, "7615917337495251231", "1.10", "1.79e308", r#""\u0000""#, "[ \"é\" ]"];
    for data in samples {
        assert_eq!(
            Format::NextPdf.body(&envelope(data)),
            format!(
                r#"{{"delivery_id":"d1","job_id":"j1","event_type":"invoice.paid","data":{data},"timestamp":"2026-01-02T03:04:05.678+00:00","tenant_id":"acme"}}"#
            )
        );
        assert_eq!(
            Format::Standard.body(&envelope(data)),
            format!(
                r#"{{"type":"invoice.paid","timestamp":"2026-01-02T03:04:05.678Z","data":{data}}}"#
            )
        );
    }
}

#[test]
fn format_names_are_read_in_any_case() {
    assert_eq!(" NextPDF ".parse::<Format>().unwrap(), Format::default());
    assert_eq!(serde_json::from_value::<Format>(json!("Standard")).unwrap(), Format::Standard);
    assert_eq!(json!([Format::NextPdf, Format::Standard]), json!(["nextpdf", "standard"]));
    assert!("svix".parse::<Format>().unwrap_err().to_string().contains("`nextpdf` or `standard`"));
}

#[test]
fn built_in_event_types_have_their_names() {
    use JobEventType::*;
    let names = ["progress", "completed", "failed", "cancelled"];
    assert_eq!([Progress, Completed, Failed, Cancelled].map(|kind| kind.to_string()), names);
    assert_eq!(names.map(JobEventType::from), [Progress, Completed, Failed, Cancelled]);
}

#[test]
fn generated_secrets_differ_and_suit_both_formats() {
    let secret = Format::NextPdf.generate_secret();
    assert_ne!(secret, Format::NextPdf.generate_secret());
    for format in [Format::NextPdf, Format::Standard] {
        assert_eq!(SigningKey::new(format, &secret).unwrap().public_key(), None);
    }
}

#[test]
fn unusable_secrets_are_refused_without_being_shown() {
    let of = |prefix: &str, length| format!("{prefix}{}", BASE64_STANDARD.encode(vec![7; length]));
    let cases = [
        (Format::NextPdf, "  ".to_owned(), "empty"),
        (Format::Standard, "hunter2!".to_owned(), "base64"),
        (Format::Standard, "whsec_".to_owned(), "base64"),
        (Format::Standard, of("whsec_", 23), "24 to 64"),
        (Format::Standard, of("whsec_", 65), "24 to 64"),
        (Format::Standard, of("whsk_", 31), "seed"),
        (Format::Standard, of("whsk_", 64), "seed"),
        (Format::Standard, of("whpk_", 32), "cannot sign"),
    ];
    for (format, secret, reason) in cases {
        let error = SigningKey::new(format, &secret).unwrap_err().to_string();
        assert!(
            error.contains(reason) && !error.contains("BwcH") && !error.contains("hunter"),
            "{error}"
        );
    }
    assert!(SigningKey::new(Format::Standard, &of("whsec_", 24)).is_ok());
    assert!(SigningKey::new(Format::Standard, &of("whsec_", 64)).is_ok());
}

#[test]
fn both_forms_of_an_ed25519_key_give_its_public_key() {
    // RFC 8032, section 7.1, test 1.
    let seed = "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60";
    let public = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
    let base64 = |digits: &str| BASE64_STANDARD.encode(hex::decode(digits).unwrap());
    for secret in [base64(seed), base64(&format!("{seed}{public}"))] {
        let key = SigningKey::new(Format::Standard, &format!("whsk_{secret}")).unwrap();
        assert_eq!(key.public_key(), Some(format!("whpk_{}", base64(public))));
    }
}

#[tokio::test]
async fn standard_signatures_match_the_official_package() {
    let all = vectors("standard");
    let vector = &all[0];
    let header = |name: &str| vector["headers"][name].as_str().unwrap();
    let bare = SECRET.trim_start_matches("whsec_").trim_end_matches('=');
    assert_eq!(vector["secret"], SECRET);
    for secret in [SECRET, bare, &format!(" {SECRET}\r\n")] {
        let (hook, recorder) = (Hook::to("https://a.test/"), Recorder::answering(&[200]));
        let keys = [SigningKey::new(Format::Standard, secret).unwrap()];
        let (id, at) = (header("webhook-id"), header("webhook-timestamp").parse().unwrap());
        let body = vector["body"].as_str().unwrap().to_owned().into();
        let outgoing = Outgoing::new(&hook.destination, Format::Standard, &keys, id, "t", at, body);
        offline(&Dns::always(&[PUBLIC]), &recorder).attempt(&local(), outgoing).await;
        for name in ["webhook-id", "webhook-timestamp", "webhook-signature"] {
            assert_eq!(recorder.sent()[0].header(name), header(name));
        }
    }
}

#[tokio::test]
async fn during_a_rotation_standard_signs_with_every_secret_and_nextpdf_with_the_oldest() {
    let next = generate_ed25519_secret();
    let public = SigningKey::new(Format::Standard, &next).unwrap().public_key().unwrap();
    let rotating = registration("a", "acme").with_next_secret(&next).unwrap();
    let recorder = Recorder::answering(&[200]);
    let delivery = offline_delivery(&recorder);
    delivery.deliver(&rotating, &payload()).await;
    // An old event passes too, since `standard` signs the time of the attempt.
    let old = WebhookPayload::from_job_event(&event().at(Default::default()), "acme").unwrap();
    delivery.deliver(&rotating.with_format(Format::Standard).unwrap(), &old).await;

    let sent = recorder.sent();
    let holds = |number: usize, format, secret: &str| {
        let request = &sent[number].request;
        verify(format, [secret], request.headers(), request.body()).is_ok()
    };
    assert!(holds(0, Format::NextPdf, SECRET) && !holds(0, Format::NextPdf, &next));
    assert!(holds(1, Format::Standard, SECRET) && holds(1, Format::Standard, &public));
    assert!(!holds(1, Format::Standard, &generate_ed25519_secret()));
    assert_eq!(sent[1].header("webhook-id"), old.delivery_id());
}

#[test]
fn fips_mode_follows_the_feature() {
    assert_eq!(fips_mode(), cfg!(feature = "fips"));
}
