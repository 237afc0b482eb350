//! Mailgun signs a timestamp and a random token inside the body, and not the event beside them.
//! Only remembering tokens keeps a captured signature from vouching for another event.

use std::borrow::Cow;

use crate::{
    Rejection, Reply, Request, Verdict, json,
    key::{Algorithm, Proof},
    location::{self, Location, body},
    scheme::Authentic,
    signature::Encoding,
    verdict::{MAX_LABEL, sha256_hex},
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

const SECONDS_IN_A_DAY: f64 = 86_400.0;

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
    if signatures.is_empty() || timestamp.len().max(token.len()) > MAX_LABEL {
        return Err(Rejection::signature_malformed("the body's signature block is malformed"));
    }
    Ok(Proof { signatures, messages: vec![vec![timestamp, token]], token: None })
}

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let request = &authentic.request;
    let mut event = authentic.event();
    if let [Some(data), time] = json::pick(request.body, ["event-data", "event-data.timestamp"]) {
        // An id is unique only within a day. The signature block stays out of the key, since a
        // retry may bring a new one.
        let seconds = time.and_then(|time| time.get().trim_matches('"').parse::<f64>().ok());
        event.dedup_key = Some(match (event.id.as_ref().and(event.dedup_key), seconds) {
            (Some(id), Some(seconds)) => format!("{id}@{}", (seconds / SECONDS_IN_A_DAY) as i64),
            _ => format!("sha256:{}", sha256_hex(data.get().as_bytes())),
        });
    }
    let token = location::require(&TOKEN, request)?;
    let nonce = Some(token.escape_ascii().to_string());
    Ok(Verdict::Events { events: vec![event], reply: Some(Reply::empty()), nonce })
}
