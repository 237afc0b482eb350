//! Checks an ID token, after section 3.1.3.7 of OpenID Connect Core.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{AlgorithmParameters, Jwk, PublicKeyUse},
};
use serde_json::Value;

use super::discovery::Metadata;

/// How far the provider's clock may be from ours.
const LEEWAY_SECONDS: u64 = 60;
const MALFORMED: &str = "is not a valid ID token";
const UNSIGNED: &str = "has no valid signature";
const FOR_OTHERS: &str = "is meant for another audience than this gateway";

pub(super) struct Expected<'a> {
    pub provider: &'a Metadata,
    pub keys: &'a [Jwk],
    pub client_id: &'a str,
    pub client_secret: Option<&'a str>,
    pub nonce: &'a str,
}

impl Expected<'_> {
    /// The token's claims, or what is wrong with it.
    pub fn claims_of(&self, token: &str) -> Result<Value, &'static str> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| UNSIGNED)?;
        let offered = &self.provider.id_token_signing_alg_values_supported;
        if !offered.iter().any(|name| name.parse().is_ok_and(|it| header.alg == it)) {
            return Err(UNSIGNED);
        }
        // The same keys sign access tokens and logout tokens, which have types of their own.
        let kind = header.typ.as_deref().unwrap_or("jwt").to_ascii_lowercase();
        if !["jwt", "jose"].contains(&kind.trim_start_matches("application/")) {
            return Err(MALFORMED);
        }
        let mut rules = Validation::new(header.alg);
        rules.leeway = LEEWAY_SECONDS;
        rules.set_audience(&[self.client_id]);
        rules.set_required_spec_claims(&["aud", "exp"]);
        rules.validate_nbf = true;

        let keys = self.keys_for(&header);
        let mut tries = keys.iter().map(|key| jsonwebtoken::decode::<Value>(token, key, &rules));
        let signed = tries.find(|result| {
            !result.as_ref().is_err_and(|error| *error.kind() == ErrorKind::InvalidSignature)
        });
        let claims = signed.ok_or(UNSIGNED)?.map_err(|error| describe(error.kind()))?.claims;

        if claims["sub"].as_str().is_none_or(str::is_empty) || !claims["iat"].is_number() {
            return Err(MALFORMED);
        }
        if claims["iss"] != self.provider.issuer {
            return Err("is from another issuer");
        }
        // Some providers add audiences of their own. The token must then name us as the one who asked.
        let is_shared = claims["aud"].as_array().is_some_and(|all| all.len() > 1);
        if (is_shared || !claims["azp"].is_null()) && claims["azp"] != self.client_id {
            return Err(FOR_OTHERS);
        }
        (claims["nonce"] == self.nonce).then_some(claims).ok_or("belongs to another sign-in")
    }

    /// Published keys are no secret, so only the client's own secret can check an HMAC.
    fn keys_for(&self, header: &Header) -> Vec<DecodingKey> {
        let family = header.alg.family();
        if family == AlgorithmFamily::Hmac {
            let key = self.client_secret.map(|secret| DecodingKey::from_secret(secret.as_bytes()));
            return key.into_iter().flatten().collect();
        }
        let may_have_signed = |key: &&Jwk| {
            key.common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature)
                && key.common.key_algorithm.is_none_or(|it| it == header.alg.into())
                && (header.kid.is_none() || header.kid == key.common.key_id)
        };
        let keys = self.keys.iter().filter(may_have_signed).filter_map(decoding_key);
        keys.filter(|key| key.family() == family).collect()
    }
}

/// Providers written in Java often publish an RSA modulus with a zero in front, which AWS-LC refuses.
fn decoding_key(key: &Jwk) -> Option<DecodingKey> {
    let AlgorithmParameters::RSA(rsa) = &key.algorithm else {
        return DecodingKey::from_jwk(key).ok();
    };
    let [modulus, exponent] = [&rsa.n, &rsa.e].map(|text| {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()?;
        Some(Vec::from_iter(bytes.into_iter().skip_while(|byte| *byte == 0)))
    });
    Some(DecodingKey::from_rsa_raw_components(&modulus?, &exponent?))
}

fn describe(fault: &ErrorKind) -> &'static str {
    match fault {
        ErrorKind::InvalidAudience => FOR_OTHERS,
        ErrorKind::ExpiredSignature => "has expired, so one of the two clocks may be wrong",
        ErrorKind::ImmatureSignature => "is not valid yet, so one of the two clocks may be wrong",
        _ => MALFORMED,
    }
}
