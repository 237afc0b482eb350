use std::time::Duration;

use hookgate_webhook::{http::HeaderMap, jiff::Timestamp, *};

use crate::support::*;

const NOW: i64 = 1_790_000_000;

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap()
}

fn headers(timestamp: &str, signature: &str) -> HeaderMap {
    let pairs = [("x-nextpdf-timestamp", timestamp), ("x-nextpdf-signature", signature)];
    pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).into_iter().collect()
}

/// A body signed at `NOW`, and its signature.
fn signed() -> (Vec<u8>, String) {
    let payload = WebhookPayload::from_job_event(&event().at(at(NOW)), "acme").unwrap();
    (payload.to_json().into(), format!("sha256={}", payload.sign(SECRET)))
}

fn verifier() -> Verifier {
    Verifier::new(Format::NextPdf, [SECRET]).unwrap()
}

#[test]
fn php_signatures_hold_but_not_with_a_changed_timestamp_or_over_the_body_alone() {
    for vector in vectors("nextpdf").as_array().unwrap() {
        let field = |name: &str| vector[name].as_str().unwrap();
        let seconds: i64 = field("timestamp_header").parse().unwrap();
        let verifier = Verifier::new(Format::NextPdf, [field("secret")]).unwrap();
        let check = |claimed: i64, signature| {
            let headers = headers(&claimed.to_string(), field(signature));
            verifier.verify_at(&headers, field("body").as_bytes(), at(seconds))
        };
        assert_eq!(check(seconds, "signature_header"), Ok(()));
        assert_eq!(check(seconds + 1, "signature_header"), Err(VerifyError::Mismatch));
        assert_eq!(
            check(seconds, "body_only_signature_that_must_fail"),
            Err(VerifyError::Mismatch)
        );
    }
}

#[test]
fn standard_vectors_get_their_verdicts() {
    for vector in vectors("standard").as_array().unwrap() {
        let pairs = vector["headers"].as_object().unwrap().iter();
        let headers: HeaderMap = pairs
            .map(|(name, value)| (name.parse().unwrap(), value.as_str().unwrap().parse().unwrap()))
            .collect();
        let verifier = Verifier::new(Format::Standard, vector["secret"].as_str()).unwrap();
        let body = vector["body"].as_str().unwrap().as_bytes();
        let verdict = verifier.verify_at(&headers, body, at(vector["now"].as_i64().unwrap()));
        assert_eq!(verdict.is_ok(), vector["valid"], "{}", vector["name"]);
    }
}

#[test]
fn the_window_is_300_seconds_each_way_unless_changed() {
    let (body, signature) = signed();
    let headers = headers(&NOW.to_string(), &signature);
    for sign in [-1, 1] {
        assert_eq!(verifier().verify_at(&headers, &body, at(NOW + sign * 300)), Ok(()));
        let late = at(NOW + sign * 301);
        assert_eq!(verifier().verify_at(&headers, &body, late), Err(VerifyError::Expired));
        let lenient = verifier().tolerance(Duration::from_secs(301));
        assert_eq!(lenient.verify_at(&headers, &body, late), Ok(()));
    }
}

#[test]
fn any_changed_bit_of_the_body_fails() {
    let (body, signature) = signed();
    let headers = headers(&NOW.to_string(), &signature);
    for bit in 0..body.len() * 8 {
        let mut changed = body.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(verifier().verify_at(&headers, &changed, at(NOW)), Err(VerifyError::Mismatch));
    }
}

#[test]
fn truncated_or_malformed_headers_fail_and_upper_case_hex_holds() {
    let (body, signature) = signed();
    let check = |timestamp: &str, signature: &str| {
        verifier().verify_at(&headers(timestamp, signature), &body, at(NOW))
    };
    let now = NOW.to_string();
    for length in 0..signature.len() {
        assert!(check(&now, &signature[..length]).is_err(), "{length}");
    }
    for timestamp in ["", "soon", "1e9", "-9223372036854775808", "99999999999999999999"] {
        assert!(check(timestamp, &signature).is_err(), "{timestamp}");
    }
    assert_eq!(check(&now, &format!(" sha256={} ", signature[7..].to_uppercase())), Ok(()));
    let missing = verifier().verify(&HeaderMap::new(), &body).unwrap_err();
    assert_eq!(missing.to_string(), "the header `x-nextpdf-signature` is missing");
}

#[test]
fn any_of_several_secrets_will_do_but_none_or_a_blank_one_will_not() {
    let payload = payload();
    let headers = headers(
        &payload.signed_timestamp().to_string(),
        &format!("sha256={}", payload.sign(SECRET)),
    );
    let check =
        |secrets: &[&str]| verify(Format::NextPdf, secrets, &headers, payload.to_json().as_bytes());
    assert_eq!(check(&["other", SECRET]), Ok(()));
    assert_eq!(check(&["other", "another"]), Err(VerifyError::Mismatch));
    assert!(matches!(check(&[]), Err(VerifyError::Secret(_))));
    assert!(matches!(check(&[""]), Err(VerifyError::Secret(_))));
}
