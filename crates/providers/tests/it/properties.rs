use fastrand::Rng;
use hookgate_providers::{Provider::*, *};
use http::HeaderValue;

use crate::support::*;

const FRAGMENTS: &[&[u8]] = &[
    b",",
    b";",
    b" ",
    b"=",
    b"&",
    b"%",
    b"\"",
    b"\\",
    b"{",
    b"[",
    b"}",
    b"]",
    b":",
    b"-",
    b"v1,",
    b"v1a,",
    b"t=",
    b"\\u0000",
    b"\\ud800",
    b"\xff",
    "é".as_bytes(),
    b"\0",
    b"\r\n",
    b"1e999",
    b"99999999999999999999",
    b"-9223372036854775808",
];

fn mangle(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let reach = if rng.u8(..4) == 0 { bytes.len() } else { bytes.len().min(start + 2) };
        let fragment =
            rng.choice(FRAGMENTS).unwrap().repeat(rng.choice([0, 1, 1, 1, 150]).unwrap());
        bytes.splice(start..rng.usize(start..=reach), fragment);
    }
    bytes
}

/// Every valid vector, and samples of the providers that have no vectors.
fn authentic_calls() -> impl Iterator<Item = (Provider, Call, Verifier)> {
    let vectors = VECTORS.iter().filter(|v| v.valid).map(|v| (v.provider, v.call(), v.verifier()));
    vectors.chain([Generic, NextPdf].map(|p| (p, Call::sample(p, SECRET), verifier(p, SECRET))))
}

fn assert_well_formed(call: &Call, verifier: &Verifier) {
    match call.to(verifier) {
        Ok(Verdict::Events { events, .. }) => {
            for label in events.into_iter().flat_map(|event| [event.id, event.event_type]).flatten()
            {
                assert!(label.len() <= 255 && !label.contains('\0'), "{call:?}");
            }
        }
        Ok(Verdict::Handshake(reply)) => assert!([200, 204].contains(&reply.status)),
        Err(rejection) => {
            let reason = verifier.explain(&call.request(), at(NOW), rejection).reason;
            assert!(reason.len() < 1_600 && !reason.contains(char::is_control), "{reason:?}");
        }
    }
    // A GET gains a content type.
    assert!(
        verifier.stored_headers(&call.headers).len()
            + usize::from(call.method == http::Method::GET)
            >= call.forwarded(verifier).len()
    );
}

#[test]
fn no_header_url_or_body_panics_a_verifier() {
    let mut rng = Rng::with_seed(1);
    for (_, original, verifier) in authentic_calls() {
        for _ in 0..150 {
            let mut call = original.clone();
            for value in call.headers.values_mut() {
                if rng.u8(..3) == 0 {
                    *value = HeaderValue::from_bytes(&mangle(&mut rng, value.as_bytes()))
                        .unwrap_or(value.clone());
                }
            }
            match rng.u8(..4) {
                0 => {
                    call.url =
                        String::from_utf8_lossy(&mangle(&mut rng, call.url.as_bytes())).into()
                }
                1 => call.body = mangle(&mut rng, &call.body).into(),
                _ => {}
            }
            assert_well_formed(&call, &verifier);
        }
    }
}

#[test]
fn no_signed_body_is_lost_or_panics_a_verifier() {
    let mut rng = Rng::with_seed(2);
    let providers = [Generic, NextPdf, Stripe, Slack, Meta, Discord, SendGrid];
    for (provider, original, _) in authentic_calls().filter(|(p, ..)| providers.contains(p)) {
        for _ in 0..100 {
            let (call, verifier) = signed(provider, mangle(&mut rng, &original.body));
            assert_well_formed(&call, &verifier);
            if let Err(rejection) = call.to(&verifier) {
                assert_eq!((provider, rejection.kind), (Generic, RejectionKind::Malformed));
            }
        }
    }
}

/// One copy for each position, with a bit changed there. The bits are the low four: the fifth
/// would only change the case of a hex digit.
fn each_byte_changed(rng: &mut Rng, bytes: &[u8]) -> Vec<Vec<u8>> {
    let changed = |position: usize| {
        let mut copy = bytes.to_vec();
        copy[position] ^= 1 << rng.u8(..4);
        copy
    };
    (0..bytes.len()).map(changed).collect()
}

#[test]
fn changing_any_signed_byte_of_a_body_fails() {
    let mut rng = Rng::with_seed(3);
    for (provider, call, verifier) in authentic_calls() {
        if provider == Mailgun || call.headers.contains_key("x-gitlab-token") {
            continue;
        }
        for body in each_byte_changed(&mut rng, &call.body) {
            // Twilio signs a form's decoded fields, not their spelling.
            let fields = |body: &[u8]| {
                let pairs: std::collections::BTreeSet<_> =
                    form_urlencoded::parse(body).into_owned().collect();
                pairs.into_iter().map(|(name, value)| name + &value).collect::<String>()
            };
            let is_respelling = provider == Twilio && fields(&body) == fields(&call.body);
            let changed = Call { body: body.into(), ..call.clone() };
            assert!(changed.to(&verifier).is_err() || is_respelling, "{changed:?}");
        }
    }
}

#[test]
fn changing_any_byte_of_a_signature_or_signed_header_fails() {
    let mut rng = Rng::with_seed(4);
    let mut tried = 0;
    for (provider, call, verifier) in authentic_calls() {
        let is_standard = call.headers.contains_key("webhook-signature") || provider == Standard;
        for (name, value) in &call.headers {
            let ends = |endings: &[&str]| endings.iter().any(|end| name.as_str().ends_with(end));
            let is_signed =
                (ends(&["signature", "256", "ed25519", "timestamp", "message-id", "gitlab-token"])
                    || (is_standard && ends(&["webhook-id", "svix-id"])))
                    && !ends(&["x-hub-signature", "linear-timestamp"]);
            // In a list of several signatures, those that do not match are free to change.
            let has_one_signature = value.len() <= 128 && !value.as_bytes().contains(&b' ');
            if !is_signed || !has_one_signature {
                continue;
            }
            for changed in each_byte_changed(&mut rng, value.as_bytes()) {
                if HeaderValue::from_bytes(&changed).is_ok() {
                    let changed = call.clone().with(name.as_str(), changed);
                    assert!(changed.to(&verifier).is_err(), "{name} in {changed:?}");
                    tried += 1;
                }
            }
        }
    }
    assert!(tried > 2_000, "{tried}");
}

#[test]
fn changing_any_byte_of_a_signed_url_or_mailgun_token_fails() {
    let mut rng = Rng::with_seed(5);
    for provider in [Twilio, Square] {
        let (call, verifier) = (Call::sample(provider, SECRET), verifier(provider, SECRET));
        for url in each_byte_changed(&mut rng, URL.as_bytes()) {
            let changed = Call { url: String::from_utf8(url).unwrap(), ..call.clone() };
            assert!(changed.to(&verifier).is_err(), "{}", changed.url);
        }
    }
    let mailgun = Call::sample(Mailgun, SECRET);
    let body: serde_json::Value = serde_json::from_slice(&mailgun.body).unwrap();
    for (field, value) in body["signature"].as_object().unwrap() {
        for text in each_byte_changed(&mut rng, value.as_str().unwrap().as_bytes()) {
            let mut changed = body.clone();
            changed["signature"][field] = String::from_utf8(text).unwrap().into();
            assert!(Call::post(changed.to_string()).to(&verifier(Mailgun, SECRET)).is_err());
        }
    }
}
