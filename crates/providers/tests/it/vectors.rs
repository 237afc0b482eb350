use hookgate_providers::{Provider, RejectionKind, Verdict};

use crate::support::*;

#[test]
fn every_vector_gets_its_verdict_id_and_type() {
    assert_eq!(VECTORS.len(), 114);
    for vector in VECTORS.iter() {
        let name = format!("{}: {}", vector.provider, vector.name);
        let is_handshake = vector.name.starts_with("handshake");
        match vector.verdict() {
            Err(rejection) => {
                assert!(!vector.valid, "{name}: {rejection}");
                assert_eq!(rejection.kind, RejectionKind::Unauthorized, "{name}");
            }
            Ok(Verdict::Handshake(_)) => assert!(vector.valid && is_handshake, "{name}"),
            Ok(Verdict::Events { events, .. }) => {
                assert!(vector.valid && !is_handshake && !events.is_empty(), "{name}");
                // A batch has no id or type of its own.
                if vector.provider != Provider::SendGrid {
                    assert_eq!(events[0].id, vector.event_id, "{name}");
                    assert_eq!(events[0].event_type, vector.event_type, "{name}");
                }
            }
        }
    }
}

#[test]
fn vectors_with_a_bad_time_are_refused_for_that_reason() {
    for vector in VECTORS.iter().filter(|vector| !vector.valid) {
        let is_about_time = ["stale", "future", "policy", "seconds instead"];
        let code = vector.verdict().unwrap_err().code;
        assert_eq!(
            code.starts_with("timestamp_"),
            is_about_time.iter().any(|word| vector.name.contains(word)),
            "{}: {} gave {code}",
            vector.provider,
            vector.name
        );
    }
}

#[test]
fn what_php_signed_as_nextpdf_verifies_and_a_signature_of_the_body_alone_does_not() {
    let vectors: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../vectors/nextpdf.json")).unwrap();
    assert!(!vectors.is_empty());
    for vector in vectors {
        let field = |name: &str| vector[name].as_str().unwrap();
        let verify = |signature: &str| {
            let call = Call::post(field("body"))
                .with("X-NextPDF-Timestamp", field("timestamp_header"))
                .with("X-NextPDF-Signature", field(signature));
            let now = at(field("timestamp_header").parse().unwrap());
            verifier(Provider::NextPdf, field("secret")).verify(&call.request(), now)
        };
        let Ok(Verdict::Events { events, .. }) = verify("signature_header") else {
            panic!("{}", field("name"))
        };
        assert_eq!(events[0].dedup_key.as_deref(), Some(field("delivery_id")));
        let refusal = verify("body_only_signature_that_must_fail").unwrap_err();
        assert_eq!(refusal.code, "signature_mismatch");
    }
}
