use hookgate_providers::{Provider::*, *};

use crate::support::*;

const OLD_SECRET: &str = "whsec_b2xkLXNlY3JldC1vbGQtc2VjcmV0LW9sZA==";

fn rotating(provider: Provider, old_until: i64) -> Verifier {
    let old = Secret { expires_at: Some(at(old_until)), ..secret(OLD_SECRET) };
    Verifier::new(&settings(provider), &[secret(SECRET), old]).unwrap()
}

#[test]
fn both_secrets_work_during_the_overlap() {
    for provider in shared_secret_providers() {
        for secret in [SECRET, OLD_SECRET] {
            assert_eq!(
                Call::sample(provider, secret).events(&rotating(provider, NOW + 1)).len(),
                1
            );
        }
    }
}

#[test]
fn a_retired_secret_is_refused_and_named() {
    for provider in shared_secret_providers() {
        let rejection = Call::sample(provider, OLD_SECRET).refusal(&rotating(provider, NOW));
        assert_eq!(
            (rejection.kind, rejection.code),
            (RejectionKind::Unauthorized, "secret_retired")
        );
        assert!(rejection.reason.contains("2026-09-21T14:13:20Z"), "{rejection}");
    }
}

#[test]
fn stray_whitespace_is_found_on_either_side() {
    for provider in [Generic, Stripe, Twilio, Mailgun, GitLab] {
        let ours = Call::sample(provider, "secret").refusal(&verifier(provider, " secret\n"));
        assert_eq!(ours.code, "secret_whitespace");
        assert!(ours.reason.contains("source's"));
    }
    let theirs = Call::sample(GitHub, "secret\n").refusal(&verifier(GitHub, "secret"));
    assert!(theirs.code == "secret_whitespace" && theirs.reason.contains("sender's"));
    assert!(Call::sample(GitHub, " secret").to(&verifier(GitHub, " secret")).is_ok());
}

#[test]
fn a_missing_header_is_named_with_the_provider_that_was_seen() {
    let stripe = verifier(Stripe, SECRET);
    assert_eq!(Call::post("{}").refusal(&stripe).reason, "the Stripe-Signature header is missing");
    for provider in [GitHub, Slack, Standard, Twilio, Generic] {
        let rejection = Call::sample(provider, SECRET).refusal(&stripe);
        assert_eq!(rejection.code, "header_missing");
        assert!(rejection.reason.contains(&format!("(provider {provider})")), "{rejection}");
    }
    let timeless = Call::sample(Slack, SECRET).without("x-slack-request-timestamp");
    let reason = timeless.refusal(&verifier(Slack, SECRET)).reason;
    assert_eq!(reason, "the X-Slack-Request-Timestamp header is missing");
}

#[test]
fn the_window_includes_its_edges_and_a_refusal_gives_the_distance() {
    let settings = Settings { tolerance_seconds: Some(60), ..settings(Slack) };
    let verifier = Verifier::new(&settings, &[secret(SECRET)]).unwrap();
    let call = Call::sample(Slack, SECRET);
    let after = |seconds: i64| verifier.verify(&call.request(), at(NOW + seconds));
    assert!(after(60).is_ok() && after(-60).is_ok());
    assert!(after(61).unwrap_err().reason.contains("61 seconds in the past"));
    assert!(after(-90).unwrap_err().reason.contains("90 seconds in the future"));
}

#[test]
fn default_windows_outlast_retries_that_may_keep_their_signature() {
    for (provider, last_retry) in [(Linear, 25_260), (Mailgun, 29_700), (Zoom, 5_100)] {
        let call = Call::sample(provider, SECRET);
        assert!(verifier(provider, SECRET).verify(&call.request(), at(NOW + last_retry)).is_ok());
    }
    let (call, sendgrid) = signed(SendGrid, "[]");
    assert!(sendgrid.verify(&call.request(), at(NOW + 25 * 3_600)).is_ok());
}

#[test]
fn linear_json_without_its_timestamp_is_refused() {
    let (call, verifier) = signed(Linear, r#"{"type":"Issue"}"#);
    assert_eq!(call.refusal(&verifier).reason, "the body's webhookTimestamp is missing");
}

#[test]
fn the_checked_url_is_shown_without_its_query() {
    for provider in [Twilio, Square] {
        let url = "http://internal:8780/sources/1/receive?Body=private".to_owned();
        let rejection =
            Call { url, ..Call::sample(provider, SECRET) }.refusal(&verifier(provider, SECRET));
        assert!(rejection.reason.contains("http://internal:8780/sources/1/receive"), "{rejection}");
        assert!(!rejection.reason.contains("private"));
    }
}

#[test]
fn no_reason_holds_a_secret_or_anything_like_a_signature() {
    for vector in VECTORS.iter().filter(|vector| !vector.valid) {
        let reason = vector.call().refusal(&vector.verifier()).reason;
        let longest_run = reason.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max();
        assert!(!reason.contains(&vector.secret) && longest_run < Some(20), "{reason}");
    }
}
