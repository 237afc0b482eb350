use hookgate_providers::{Provider::*, *};
use http::Method;

use crate::support::*;

fn parts(reply: &Reply) -> (u16, &str, &str) {
    let (_, content_type) = reply.headers.iter().find(|(name, _)| *name == "content-type").unwrap();
    (reply.status, content_type, str::from_utf8(&reply.body).unwrap())
}

#[track_caller]
fn handshake(verdict: Result<Verdict, Rejection>) -> Reply {
    let Ok(Verdict::Handshake(reply)) = verdict else { panic!("no handshake: {verdict:?}") };
    reply
}

#[track_caller]
fn success(verdict: Result<Verdict, Rejection>) -> Reply {
    let Ok(Verdict::Events { reply: Some(reply), .. }) = verdict else { panic!("{verdict:?}") };
    reply
}

#[test]
fn each_handshake_gets_the_answer_that_its_provider_expects() {
    for (provider, content_type, body) in [
        (Slack, "application/json", r#"{"challenge":"example-challenge-1"}"#),
        (Discord, "application/json", r#"{"type":1}"#),
        (Meta, "text/plain", "1234567890"),
        (Twitch, "text/plain", "example-challenge-1"),
    ] {
        let reply = handshake(vector(provider, "handshake").verdict());
        assert_eq!(parts(&reply), (200, content_type, body));
    }
    let zoom = handshake(vector(Zoom, "handshake").verdict());
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&zoom.body).unwrap(),
        serde_json::json!({
            "plainToken": "example-plain-token-1",
            "encryptedToken": "cbcafd3183b1cb11ef1829dea23c0bebcb8308cb4b0ae9cc55d0373a7eda55b4",
        })
    );
}

#[test]
fn zoom_is_answered_with_the_secret_that_it_used() {
    let zoom = vector(Zoom, "handshake");
    let rotating =
        Verifier::new(&settings(Zoom), &[secret("newer"), secret(&zoom.secret)]).unwrap();
    assert_eq!(zoom.call().to(&rotating), zoom.verdict());
}

#[test]
fn the_standard_challenge_is_answered_signed_or_not() {
    let answer = "v1,aji89jKSiizsHuC7k+OeI6MkzyER7XGVheLvuEM5O7s=".to_owned();
    for call in [Call::post(""), Call::sample(Standard, SECRET)] {
        let call = call.with("webhook-challenge", "example-challenge-1");
        let reply = handshake(call.to(&verifier(Standard, SECRET)));
        assert_eq!(reply.status, 204);
        assert!(reply.headers.contains(&("webhook-challenge-response", answer.clone())));
    }
}

#[test]
fn slacks_certificate_check_needs_no_signature() {
    let call = Call::post("ssl_check=1&token=example").with("content-type", FORM);
    assert_eq!(parts(&handshake(call.to(&verifier(Slack, SECRET)))), (200, "text/plain", ""));
}

#[test]
fn metas_handshake_takes_only_the_verify_token() {
    let meta = vector(Meta, "handshake");
    assert!(!meta.verifier().has_secret());
    assert_eq!(meta.call().refusal(&verifier(Meta, &meta.secret)).code, "verify_token_not_set");
    let bare = Call { url: URL.into(), ..meta.call() };
    assert_eq!(bare.refusal(&meta.verifier()).code, "handshake_malformed");
    let tokenless =
        Call { url: format!("{URL}?hub.mode=subscribe&hub.challenge=1"), ..meta.call() };
    assert_eq!(tokenless.refusal(&meta.verifier()).code, "verify_token_mismatch");
}

#[test]
fn twitchs_unsigned_message_type_cannot_swallow_an_event() {
    let twitch = vector(Twitch, "unicode");
    let call = twitch.call().with("twitch-eventsub-message-type", "webhook_callback_verification");
    assert_eq!(call.event(&twitch.verifier()).id, twitch.event_id);
}

#[test]
fn success_is_an_empty_200_except_for_twilios_twiml() {
    for provider in shared_secret_providers().filter(|&provider| provider != Generic) {
        let reply = success(Call::sample(provider, SECRET).to(&verifier(provider, SECRET)));
        let expected = match provider {
            Twilio => (200, "text/xml", r#"<?xml version="1.0" encoding="UTF-8"?><Response/>"#),
            _ => (200, "text/plain", ""),
        };
        assert_eq!(parts(&reply), expected, "{provider}");
    }
}

#[test]
fn discord_interactions_are_deferred_according_to_their_type() {
    for (kind, answer) in [
        (2, r#"{"type":5}"#),
        (3, r#"{"type":6}"#),
        (4, r#"{"type":8,"data":{"choices":[]}}"#),
        (5, r#"{"type":5}"#),
    ] {
        let (call, verifier) = signed(Discord, format!(r#"{{"id":"1","type":{kind}}}"#));
        let json = |text: &[u8]| serde_json::from_slice::<serde_json::Value>(text).unwrap();
        assert_eq!(json(&success(call.to(&verifier)).body), json(answer.as_bytes()));
    }
}

#[test]
fn a_discord_webhook_event_is_not_taken_for_a_ping() {
    let (ping, verifier) = signed(Discord, r#"{"type":0}"#);
    assert_eq!(handshake(ping.to(&verifier)).status, 204);
    let (call, verifier) = signed(Discord, r#"{"type":1,"event":{"type":"ENTITLEMENT_CREATE"}}"#);
    assert_eq!(success(call.to(&verifier)).status, 204);
    assert_eq!(call.event(&verifier).event_type.unwrap(), "ENTITLEMENT_CREATE");
}

#[test]
fn other_methods_are_not_allowed() {
    for (provider, method) in [(Generic, Method::GET), (Meta, Method::PUT), (Twilio, Method::HEAD)]
    {
        let call = Call { method, ..Call::sample(provider, SECRET) };
        assert_eq!(call.refusal(&verifier(provider, SECRET)).kind, RejectionKind::MethodNotAllowed);
    }
}
