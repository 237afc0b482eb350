use hookgate_providers::{Provider::*, *};
use serde_json::{Value, json};

use crate::support::*;

fn described(scheme: Value) -> Settings {
    Settings { custom: Some(serde_json::from_value(scheme).unwrap()), ..settings(Custom) }
}

fn custom(scheme: Value, text: &str) -> Verifier {
    Verifier::new(&described(scheme), &[secret(text)]).unwrap()
}

fn like_built_in() -> Vec<(Provider, Value)> {
    let stripe = json!({
        "header": "Stripe-Signature", "separator": ",", "prefix": "v1=",
        "signed_string": "{timestamp}.{body}", "timestamp": "signature:t=",
        "id": "body:id", "event_type": "body:type",
    });
    let square = json!({
        "header": "x-square-hmacsha256-signature", "encoding": "base64",
        "signed_string": "{url}{body}", "id": "body:event_id", "event_type": "body:type",
    });
    let linear = json!({
        "header": "Linear-Signature", "id": "header:Linear-Delivery", "event_type": "body:type",
        "timestamp": "body:webhookTimestamp", "timestamp_format": "milliseconds",
    });
    let twitch = json!({
        "header": "Twitch-Eventsub-Message-Signature", "prefix": "sha256=",
        "signed_string": "{id}{timestamp}{body}", "id": "header:Twitch-Eventsub-Message-Id",
        "timestamp": "header:Twitch-Eventsub-Message-Timestamp", "timestamp_format": "rfc3339",
        "event_type": "body:subscription.type",
    });
    let discord = json!({
        "header": "X-Signature-Ed25519", "algorithm": "ed25519", "secret_encoding": "hex",
        "signed_string": "{timestamp}{body}", "timestamp": "header:X-Signature-Timestamp",
        "id": "body:id", "event_type": "body:type",
    });
    vec![(Stripe, stripe), (Square, square), (Linear, linear), (Twitch, twitch), (Discord, discord)]
}

#[test]
fn described_providers_pass_their_own_vectors() {
    for (provider, scheme) in like_built_in() {
        for vector in VECTORS.iter().filter(|vector| vector.provider == provider) {
            let verifier = custom(scheme.clone(), &vector.secret);
            assert_eq!(vector.call().to(&verifier).is_ok(), vector.valid, "{}", vector.name);
            if vector.valid {
                let Event { id, event_type, .. } = vector.call().event(&verifier);
                assert_eq!((&id, &event_type), (&vector.event_id, &vector.event_type));
            }
        }
    }
}

#[test]
fn samples_follow_the_description() {
    let others = [
        json!({ "auth": "basic", "id": "form:id", "event_type": "form:kind" }),
        json!({ "auth": "url", "id": "query:id", "event_type": "query:kind" }),
        json!({ "header": "X-S", "batch": "body:", "id": ["body:id"], "event_type": "body:type" }),
        json!({ "header": "X-S", "batch": "body:a.b", "id": "body:id", "event_type": "header:X-Type" }),
        json!({ "header": "X-S", "batch": "form:events", "id": "body:id", "event_type": "body:type" }),
        json!({ "auth": "token", "header": "X-T", "prefix": "Key ", "id": "header:X-Id", "event_type": "body:a.b" }),
        json!({
            "header": "X-S", "algorithm": "hmac-sha512", "encoding": "base64url", "separator": ";",
            "prefix": "s=", "signed_string": "{method}\n{header:X-Nonce}\n{id}\n{body}",
            "id": "signature:id=", "event_type": "header:X-Type",
        }),
    ];
    let shared = like_built_in().into_iter().filter(|(provider, _)| *provider != Discord);
    for scheme in shared.map(|(_, scheme)| scheme).chain(others) {
        let settings = described(scheme.clone());
        let call = Call::from(sample(&settings, "a:b", URL, Some("t.x"), None, at(NOW)).unwrap());
        let event = call.event(&custom(scheme.clone(), "a:b"));
        assert_eq!((event.id.unwrap().len(), &*event.event_type.unwrap()), (32, "t.x"), "{scheme}");
        assert_eq!(call.refusal(&custom(scheme, "a:c")).kind, RejectionKind::Unauthorized);
    }
}

#[test]
fn a_secret_can_be_decoded_before_use() {
    let scheme = json!({ "header": "X-S", "secret_encoding": "base64" });
    let call = Call::post("{}").with("x-s", hex_mac("{}"));
    assert!(call.to(&custom(scheme, &base64(SECRET))).is_ok());
}

#[test]
fn a_token_is_checked_and_neither_stored_nor_forwarded() {
    let scheme = json!({ "auth": "token", "header": "X-Door", "prefix": "Word ", "forward_headers": ["X-Shop"] });
    let verifier = custom(scheme, "open");
    let call = Call::post("{}").with("x-door", "word  open").with("x-shop", "7");
    assert!(call.to(&verifier).is_ok());
    assert!(
        verifier.stored_headers(&call.headers).contains(&("x-door".into(), "[redacted]".into()))
    );
    assert_eq!(call.forwarded(&verifier), [("x-shop".into(), "7".into())]);
    assert_eq!(call.clone().with("x-door", "Word ope").refusal(&verifier).code, "token_mismatch");
    assert_eq!(call.with("x-door", "open").refusal(&verifier).code, "signature_malformed");
}

#[test]
fn basic_credentials_are_checked() {
    let verifier = custom(json!({ "auth": "basic" }), "user:pass");
    let call =
        |pair: &str| Call::post("{}").with("authorization", format!("basic {}", base64(pair)));
    assert!(call("user:pass").to(&verifier).is_ok());
    assert_eq!(call("user:past").refusal(&verifier).code, "token_mismatch");
    let error = Verifier::new(&described(json!({ "auth": "basic" })), &[secret("pass")]);
    assert_eq!(error.unwrap_err().field, "secret");
}

#[test]
fn paths_reach_into_arrays_and_equal_bodies_can_count_as_copies() {
    let event =
        |scheme, body| Call::post(body).with("x-s", hex_mac(body)).event(&custom(scheme, SECRET));
    let indexed =
        event(json!({ "header": "X-S", "id": "body:items.1.id" }), r#"{"items":[0,{"id":5}]}"#);
    assert_eq!(indexed.id.unwrap(), "5");
    assert!(event(json!({ "header": "X-S" }), "{}").dedup_key.is_none());
    assert!(
        event(json!({ "header": "X-S", "keep_equal_bodies": false }), "{}").dedup_key.is_some()
    );
}

#[test]
fn a_faulty_description_names_its_field() {
    for (field, mut scheme) in [
        ("header", json!({ "header": null })),
        ("header", json!({ "header": "two words" })),
        ("header", json!({ "auth": "basic" })),
        ("prefix", json!({ "prefix": "a\nb" })),
        ("algorithm", json!({ "auth": "token", "algorithm": "hmac-sha1" })),
        ("secret_encoding", json!({ "algorithm": "ed25519" })),
        ("separator", json!({ "separator": "+", "encoding": "base64" })),
        ("signed_string", json!({ "signed_string": "{url}" })),
        ("signed_string", json!({ "signed_string": "{body}{body}" })),
        ("signed_string", json!({ "signed_string": "{body}{nonce}" })),
        ("signed_string", json!({ "signed_string": "{body}{" })),
        ("signed_string", json!({ "signed_string": "{id}{body}" })),
        ("signed_string", json!({ "timestamp": "header:X-Time" })),
        ("timestamp", json!({ "timestamp": "signature:t=" })),
        ("timestamp_format", json!({ "timestamp_format": "rfc3339" })),
        ("id", json!({ "id": "data.id" })),
        ("id", json!({ "auth": "token", "id": "header:x-s" })),
        ("forward_headers", json!({ "forward_headers": ["Authorization"] })),
        ("forward_headers", json!({ "forward_headers": ["Webhook-Id"] })),
        ("forward_headers", json!({ "forward_headers": ["x-s"] })),
        ("header", json!({ "auth": "url" })),
        ("id", json!({ "id": [] })),
        ("id", json!({ "id": vec!["body:id"; 9] })),
        ("id", json!({ "batch": "body:", "id": "header:X-Request" })),
        ("batch", json!({ "batch": "header:X-Events" })),
        ("echo", json!({ "echo": "body:" })),
        ("echo", json!({ "echo": "header:Content-Type" })),
        ("echo", json!({ "echo": "header:user-agent" })),
        ("echo", json!({ "echo": "header:x-kind", "event_type": "header:X-Kind" })),
        ("echo", json!({ "echo": "header:x-nonce", "signed_string": "{header:X-Nonce}{body}" })),
        ("echo", json!({ "echo": "form:events", "batch": "form:events" })),
        ("echo", json!({ "echo": "body:id", "id": "body:id" })),
        ("signed_string", json!({ "signed_string": "{id}{body}", "id": ["body:a", "body:b"] })),
        (
            "keep_equal_bodies",
            json!({ "signed_string": "{id}{body}", "id": "header:X-Id", "keep_equal_bodies": false }),
        ),
    ] {
        scheme.as_object_mut().unwrap().entry("header").or_insert("X-S".into());
        let error = Verifier::new(&described(scheme.clone()), &[secret("a:b")]).unwrap_err();
        assert_eq!(error.field, format!("custom.{field}"), "{scheme}");
    }
}

#[test]
fn a_description_survives_storage_and_refuses_unknown_fields() {
    for (_, mut scheme) in like_built_in() {
        scheme["auth"] = "signature".into();
        assert_eq!(serde_json::to_value(described(scheme.clone()).custom).unwrap(), scheme);
    }
    let error = serde_json::from_value::<CustomScheme>(json!({ "heder": "X" })).unwrap_err();
    assert!(error.to_string().contains("heder"));
}

#[test]
fn the_manuals_examples_are_valid() {
    let manual = include_str!("../../../../docs/providers.md");
    let examples: Vec<_> = manual.split("```json").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let source: Value = serde_json::from_str(example.split("```").next().unwrap()).unwrap();
        assert!(
            custom(source["custom"].clone(), source["secret"].as_str().unwrap_or("generated"))
                .has_secret()
        );
    }
}
