use hookgate_providers::{Provider::*, *};

use crate::support::*;

fn make(provider: Provider, event_type: Option<&str>, body: Option<&'static str>) -> Call {
    sample(&settings(provider), SECRET, URL, event_type, body.map(Into::into), at(NOW))
        .unwrap()
        .into()
}

#[test]
fn every_sample_verifies_as_a_new_event_of_the_chosen_type() {
    for provider in shared_secret_providers() {
        let verifier = verifier(provider, SECRET);
        let usual = make(provider, None, None).event(&verifier);
        let chosen = make(provider, Some("my.type"), None).event(&verifier);
        assert!(usual.event_type.is_some() && usual.dedup_key.is_some(), "{provider}");
        assert_eq!(chosen.event_type.as_deref(), Some("my.type"), "{provider}");
        assert_ne!(usual.dedup_key, chosen.dedup_key, "{provider}");
        assert_eq!(usual.id.is_none(), [Meta, Zoom].contains(&provider), "{provider}");
    }
}

#[test]
fn a_body_of_ones_own_verifies_and_keeps_its_values() {
    for provider in shared_secret_providers() {
        let call = make(provider, None, Some(r#"{"n":123456789012345678901234567890.10}"#));
        let event = call.event(&verifier(provider, SECRET));
        let payload = str::from_utf8(&event.payload).unwrap();
        assert!(payload.contains(r#""n":123456789012345678901234567890.10"#), "{provider}");
    }
}

#[test]
fn a_complete_body_is_sent_byte_for_byte() {
    let body = "{ \"type\": \"b\",\r\n \"id\": \"evt_1\" }\n";
    for provider in [Stripe, GitHub, Standard, Twilio] {
        assert_eq!(make(provider, None, Some(body)).body, body, "{provider}");
    }
}

#[test]
fn a_public_key_cannot_sign() {
    for (provider, name) in [(SendGrid, "batch"), (Discord, "command"), (Standard, "v1a")] {
        let made =
            sample(&settings(provider), &vector(provider, name).secret, URL, None, None, at(NOW));
        assert_eq!(made.unwrap_err(), SampleError::PublicKey(provider));
    }
}

#[test]
fn a_type_cannot_add_a_header() {
    let made = sample(&settings(GitHub), SECRET, URL, Some("a\r\nX-Admin: 1"), None, at(NOW));
    assert!(made.unwrap_err().to_string().contains("X-GitHub-Event"));
}
