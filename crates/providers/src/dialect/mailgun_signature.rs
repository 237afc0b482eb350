//! Mailgun's signature, which travels in the body.

use std::borrow::Cow;

use crate::{
    Rejection, Request,
    encoding::Encoding,
    key::{Algorithm, Proof},
    location::{self, Location, body},
    verdict::MAX_LABEL_BYTES,
};

/// Webhooks are JSON; routes and legacy hooks are forms with the same fields at the top.
const fn field(path: &'static str, name: &'static str) -> [Location; 2] {
    [body(path), Location::Form(Cow::Borrowed(name))]
}

pub(crate) const TIMESTAMP: [Location; 2] = field("signature.timestamp", "timestamp");
pub(crate) const TOKEN: [Location; 2] = field("signature.token", "token");
pub(crate) const SIGNATURE: [Location; 2] = field("signature.signature", "signature");
/// Lets the primary account's key verify a subaccount's events.
const PARENT_SIGNATURE: [Location; 1] = [body("signature.parent-signature")];

pub(crate) fn proof<'a>(request: &Request<'a>) -> Result<Proof<'a>, Rejection> {
    let fields = [&TIMESTAMP[..], &TOKEN, &SIGNATURE, &PARENT_SIGNATURE];
    let [Some(timestamp), Some(token), Some(own), parent] =
        location::first_of_each(fields, request)
    else {
        let reason = "the body lacks Mailgun's timestamp, token or signature";
        return Err(Rejection::unauthorized("field_missing", reason));
    };
    let signatures: Vec<_> = ([own].into_iter().chain(parent))
        .filter_map(|text| Encoding::Hex.decode_signature(Algorithm::HmacSha256, &text))
        .collect();
    if signatures.is_empty() || timestamp.len().max(token.len()) > MAX_LABEL_BYTES {
        return Err(Rejection::signature_malformed("the body's signature block is malformed"));
    }
    Ok(Proof { signatures, messages: vec![vec![timestamp, token]], ..Proof::default() })
}
