//! Signatures beyond the two formats, and bodies without an envelope.

use std::io;

use aws_lc_rs::hmac;
use hookgate_webhook::{bytes::Bytes, http::HeaderMap, *};
use serde_json::{Value, json, value::RawValue};

use crate::support::*;

fn described(description: Value) -> CustomScheme {
    serde_json::from_value(description).unwrap()
}

/// The headers for the request in Standard Webhooks' own example.
fn signed_by(signer: &dyn Signer) -> HeaderMap {
    let (recorder, hook) = (Recorder::answering(&[200]), Hook::to("https://a.test/in"));
    let (id, body) = ("msg_p5jXN8AQM9LWM0D4loKWxJek", Bytes::from(r#"{"test": 2432232314}"#));
    let outgoing =
        Outgoing::new(&hook.destination, Format::Standard, &[], id, "a.b", 1_614_265_330, body);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let sender = offline(&Dns::always(&[PUBLIC]), &recorder);
    runtime.block_on(sender.attempt(&local(), outgoing.signer(signer)));
    recorder.sent()[0].request.headers().clone()
}

fn hmac_hex(secret: &str, message: &str) -> String {
    let mac = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), message.as_bytes());
    mac.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn svixs_signer_gives_the_published_signature_under_both_names_and_one_for_each_secret() {
    let signer = SvixSigner::new(["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", SECRET]).unwrap();
    let headers = signed_by(&signer);
    let signatures = Vec::from_iter(headers["svix-signature"].to_str().unwrap().split(' '));
    assert_eq!(signatures[0], "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    assert_eq!(signatures.len(), 2);
    for name in ["id", "timestamp", "signature"] {
        assert_eq!(headers[format!("svix-{name}")], headers[format!("webhook-{name}")]);
    }
}

#[test]
fn svixs_signer_takes_secrets_of_24_to_75_bytes_and_private_keys() {
    let takes =
        |bytes: usize| SvixSigner::new([&*format!("whsec_{}", "A".repeat(bytes / 3 * 4))]).is_ok();
    assert_eq!([21, 24, 75, 78].map(takes), [false, true, true, false]);
    let signer = SvixSigner::new([&*generate_ed25519_secret()]).unwrap();
    assert!(signed_by(&signer)["svix-signature"].as_bytes().starts_with(b"v1a,"));
}

#[test]
fn a_described_signer_writes_only_its_own_headers() {
    let stripe = described(json!({
        "header": "Stripe-Signature", "separator": ",", "prefix": "v1=", "timestamp": "signature:t=",
        "event_type": "header:X-Type", "signed_string": "{timestamp}.{body}",
    }));
    let headers = signed_by(&SchemeSigner::new(&stripe, ["old", "new"]).unwrap());
    let [old, new] = ["old", "new"].map(|it| hmac_hex(it, r#"1614265330.{"test": 2432232314}"#));
    assert_eq!(headers["stripe-signature"], format!("t=1614265330,v1={old},v1={new}"));
    assert_eq!(headers["x-type"], "a.b");
    assert!(!headers.contains_key("webhook-signature"));
}

#[test]
fn a_described_signer_names_what_it_cannot_do() {
    let refusal =
        |description| SchemeSigner::new(&described(description), ["words"]).unwrap_err().field;
    assert_eq!(refusal(json!({"auth": "token", "header": "X-Token"})), "custom.auth");
    let ed25519 = json!({"header": "X-Sig", "algorithm": "ed25519", "secret_encoding": "hex"});
    assert_eq!(refusal(ed25519), "secret");
}

#[test]
fn no_signer_shows_its_secret_in_debug_output() {
    let scheme = SchemeSigner::new(&described(json!({"header": "X-Sig"})), [SECRET]).unwrap();
    let shown = [
        format!("{:?}", registration("a", "acme").with_signer(scheme)),
        format!("{:?}", SvixSigner::new([SECRET]).unwrap()),
    ];
    assert!(shown.iter().all(|text| !text.contains(&SECRET[6..20])), "{shown:?}");
}

/// Signs with the body's length, and fails for a body that is `null`.
#[derive(Debug)]
struct Measuring;

impl Signer for Measuring {
    fn sign(&self, request: Unsigned<'_>, headers: &mut HeaderMap) -> io::Result<()> {
        if request.body == "null" {
            return Err(io::Error::other("nothing to measure"));
        }
        headers.insert("x-length", request.body.len().into());
        Ok(())
    }

    fn header_names(&self) -> Vec<String> {
        vec!["X-Length".into()]
    }
}

fn carrying(data: &str) -> WebhookPayload {
    let event = JobEvent::new("job-1", "a.b", RawValue::from_string(data.into()).unwrap());
    WebhookPayload::from_job_event(&event, "acme").unwrap()
}

#[tokio::test]
async fn a_signer_of_ones_own_replaces_the_signature_but_not_the_envelope() {
    let (recorder, payload) = (Recorder::answering(&[200]), payload());
    let to = registration("a", "acme").with_signer(Measuring);
    assert!(offline_delivery(&recorder).deliver(&to, &payload).await);
    let sent = &recorder.sent()[0];
    assert_eq!(sent.request.body(), &payload.to_json());
    assert_eq!(sent.header("x-length"), payload.to_json().len().to_string());
    assert!(!sent.request.headers().contains_key("x-nextpdf-signature"));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_when_the_signer_fails() {
    let recorder = Recorder::answering(&[200]);
    let to = registration("a", "acme").with_signer(Measuring).without_envelope();
    assert!(!offline_delivery(&recorder).deliver(&to, &carrying("null")).await);
    assert!(recorder.sent().is_empty());
}

#[tokio::test]
async fn without_an_envelope_the_data_alone_is_sent_and_signed() {
    let (recorder, data) =
        (Recorder::answering(&[200]), r#"{"z": 1.10, "a": 7615917337495251231}"#);
    let to = registration("a", "acme").without_envelope();
    assert!(offline_delivery(&recorder).deliver(&to, &carrying(data)).await);
    let sent = &recorder.sent()[0];
    assert_eq!(sent.request.body(), data);
    let signed = format!("{}.{data}", sent.header("x-nextpdf-timestamp"));
    assert_eq!(sent.header("x-nextpdf-signature"), format!("sha256={}", hmac_hex(SECRET, &signed)));
}
