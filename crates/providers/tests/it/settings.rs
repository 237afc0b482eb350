use hookgate_providers::{Provider::*, *};

use crate::support::*;

#[track_caller]
fn faulty_field(settings: Settings, secrets: &[Secret]) -> String {
    Verifier::new(&settings, secrets).unwrap_err().field
}

#[test]
fn provider_names_are_read_loosely_and_written_exactly() {
    assert_eq!((Provider::ALL.len(), Provider::default()), (19, Generic));
    for &provider in Provider::ALL {
        assert_eq!(format!(" {} ", provider.as_str().to_uppercase()).parse(), Ok(provider));
        assert_eq!(serde_json::to_value(provider).unwrap(), provider.to_string());
    }
    assert_eq!(serde_json::from_str::<Provider>("\"Svix\"").unwrap(), Standard);
    assert!("strip".parse::<Provider>().unwrap_err().to_string().contains("stripe, github"));
}

#[test]
fn blank_and_malformed_secrets_are_refused_without_being_quoted() {
    let off_curve = base64([[4].as_slice(), &[7; 64]].concat());
    for (provider, text) in [
        (Generic, " \n"),
        (GitLab, " "),
        (Standard, "whsec_"),
        (Standard, "not base64!"),
        (Standard, "whpk_c2hvcnQ="),
        (Standard, "whsk_c2hvcnQ="),
        (Discord, "abcd"),
        (SendGrid, &off_curve),
    ] {
        let error = Verifier::new(&settings(provider), &[secret(text)]).unwrap_err();
        assert_eq!(error.field, "secret");
        assert!(text.len() < 7 || !error.problem.contains(text));
    }
}

#[test]
fn encoded_keys_are_read_as_people_paste_them() {
    let sendgrid = vector(SendGrid, "batch of one");
    let (start, end) = sendgrid.secret.split_at(64);
    let pem =
        format!("-----BEGIN PUBLIC KEY-----\r\n{start}\r\n{end}\r\n-----END PUBLIC KEY-----\r\n");
    assert!(sendgrid.call().to(&verifier(SendGrid, &pem)).is_ok());
    let bare = SECRET.trim_start_matches("whsec_").trim_end_matches('=');
    for text in [bare, &format!(" {SECRET}\n")] {
        assert!(Call::sample(Standard, SECRET).to(&verifier(Standard, text)).is_ok());
    }
}

#[test]
fn only_a_named_provider_may_wait_for_its_secret() {
    assert_eq!(faulty_field(settings(Generic), &[]), "secret");
    let waiting = Verifier::new(&settings(Stripe), &[]).unwrap();
    assert!(!waiting.has_secret());
    assert_eq!(Call::sample(Stripe, SECRET).refusal(&waiting).kind, RejectionKind::NoSecret);
}

#[test]
fn a_setting_that_would_be_ignored_is_refused() {
    let secrets = [secret("plain")];
    for (provider, seconds) in [(Generic, 60), (GitHub, 60), (GitLab, 60), (Stripe, 0)] {
        let settings = Settings { tolerance_seconds: Some(seconds), ..settings(provider) };
        assert_eq!(faulty_field(settings, &secrets), "tolerance_seconds");
    }
    for (provider, token) in [(Stripe, "token"), (Meta, " ")] {
        let settings = Settings { verify_token: Some(token.into()), ..settings(provider) };
        assert_eq!(faulty_field(settings, &secrets), "verify_token");
    }
    let custom = Some(CustomScheme::default());
    assert_eq!(faulty_field(Settings { custom, ..settings(Stripe) }, &secrets), "custom");
    assert_eq!(faulty_field(settings(Custom), &secrets), "custom");
}

#[test]
fn the_tolerance_in_force_is_reported() {
    assert_eq!(verifier(GitLab, SECRET).tolerance_seconds(), Some(300));
    assert_eq!(verifier(GitLab, "token").tolerance_seconds(), None);
    assert_eq!(verifier(GitHub, SECRET).tolerance_seconds(), None);
}

#[test]
fn an_outgoing_secret_from_another_provider_is_passed_over() {
    let old = Secret { expires_at: Some(at(NOW)), ..secret("not base64!") };
    let verifier = Verifier::new(&settings(Standard), &[secret(SECRET), old]).unwrap();
    assert!(Call::sample(Standard, SECRET).to(&verifier).is_ok());
}

#[test]
fn debug_output_holds_no_secret() {
    let settings = Settings { verify_token: Some("hush".into()), ..settings(Meta) };
    let verifier = Verifier::new(&settings, &[secret("hush")]).unwrap();
    let sample = Call::sample(GitLab, "hush");
    assert!(!format!("{settings:?} {:?} {verifier:?} {sample:?}", secret("hush")).contains("hush"));
    let _: &(dyn Send + Sync) = &verifier;
}
