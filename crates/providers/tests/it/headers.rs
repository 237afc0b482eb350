use hookgate_providers::Provider::*;

use crate::support::*;

#[test]
fn stored_headers_hide_credentials_and_keep_the_rest() {
    let hidden = [
        ("authorization", "anything"),
        ("cookie", "a=b"),
        ("x-gitlab-token", "other"),
        ("x-api-key", "k"),
        ("x-hub-signature", "sha1=00"),
        ("x-odd", "Bearer abc"),
        ("x-original-uri", &format!("/?s={SECRET}")),
    ];
    let kept =
        [("user-agent", "Grüße/1"), ("i-twilio-idempotency-token", "7"), ("idempotency-key", "8")];
    let call = hidden.iter().chain(&kept).fold(Call::post(""), |call, (n, v)| call.with(n, v));
    let stored = verifier(GitLab, SECRET).stored_headers(&call.headers);
    for (name, value) in hidden.map(|(name, _)| (name, "[redacted]")).into_iter().chain(kept) {
        assert!(stored.contains(&(name.into(), value.into())), "{name}");
    }
}

#[test]
fn stored_headers_are_bounded() {
    for value in ["x".to_owned(), "é".repeat(4_000)] {
        let call = (0..500).fold(Call::post(""), |call, n| call.with(&format!("x-{n}"), &value));
        let stored = verifier(Generic, SECRET).stored_headers(&call.headers);
        assert!((10..=100).contains(&stored.len()));
        assert!(
            stored.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() <= 16_384
        );
    }
}

#[test]
fn only_the_content_type_and_event_headers_are_forwarded() {
    let github = vector(GitHub, "form-encoded");
    let call = github.call().with("authorization", "x").with("x-admin", "true");
    let forwarded = call.forwarded(&github.verifier());
    let names: Vec<_> = forwarded.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["content-type", "x-github-delivery", "x-github-event", "x-github-hook-id"]);
    assert_eq!(forwarded[0].1, FORM);
}

#[test]
fn no_signature_is_stored_and_no_signing_header_is_forwarded() {
    let vectors = VECTORS.iter().map(|vector| (vector.call(), vector.verifier()));
    for (call, verifier) in
        vectors.chain([(Call::sample(NextPdf, SECRET), verifier(NextPdf, SECRET))])
    {
        let is_proof =
            |name: &str| ["signature", "hmac", "gitlab-token"].iter().any(|w| name.contains(w));
        for (name, value) in verifier.stored_headers(&call.headers) {
            assert_eq!(value == "[redacted]", is_proof(&name), "{name}");
        }
        for (name, _) in call.forwarded(&verifier) {
            let collides = ["webhook-", "svix-", "x-nextpdf-"].iter().any(|p| name.starts_with(p));
            assert!(!is_proof(&name) && !collides, "{name}");
        }
    }
}
