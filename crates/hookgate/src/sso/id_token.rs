//! Checks an ID token, as section 3.1.3.7 of OpenID Connect Core asks.

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use serde_json::Value;

use super::discovery::Metadata;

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
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[&self.provider.issuer]);
        rules.set_audience(&[self.client_id]);
        rules.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        rules.validate_nbf = true;

        let keys = self.keys_for(header.alg.family(), header.kid.as_deref());
        let mut tries = keys.iter().map(|key| jsonwebtoken::decode::<Value>(token, key, &rules));
        let signed = tries.find(|result| {
            !result.as_ref().is_err_and(|error| *error.kind() == ErrorKind::InvalidSignature)
        });
        let claims = signed.ok_or(UNSIGNED)?.map_err(|error| describe(error.kind()))?.claims;

        // A token for several audiences must name the one that asked for it.
        let is_shared = claims["aud"].as_array().is_some_and(|all| all.len() > 1);
        if (is_shared || !claims["azp"].is_null()) && claims["azp"] != self.client_id {
            return Err(FOR_OTHERS);
        }
        (claims["nonce"] == self.nonce).then_some(claims).ok_or("belongs to another sign-in")
    }

    /// Published keys are no secret, so only the client's own secret can check an HMAC.
    fn keys_for(&self, family: AlgorithmFamily, id: Option<&str>) -> Vec<DecodingKey> {
        if family == AlgorithmFamily::Hmac {
            let key = self.client_secret.map(|secret| DecodingKey::from_secret(secret.as_bytes()));
            return key.into_iter().flatten().collect();
        }
        let may_have_signed = |key: &&Jwk| {
            key.common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature)
                && id.is_none_or(|id| key.common.key_id.as_deref() == Some(id))
        };
        let keys = self.keys.iter().filter(may_have_signed).flat_map(DecodingKey::from_jwk);
        keys.filter(|key| key.family() == family).collect()
    }
}

fn describe(fault: &ErrorKind) -> &'static str {
    match fault {
        ErrorKind::InvalidAudience => FOR_OTHERS,
        ErrorKind::InvalidIssuer => "is from another issuer",
        ErrorKind::ExpiredSignature => "has expired, so one of the two clocks may be wrong",
        ErrorKind::ImmatureSignature => "is not valid yet, so one of the two clocks may be wrong",
        _ => "is not valid",
    }
}
