//! What a request must look like, worked out without the code under test.

use aws_lc_rs::{
    digest::{SHA256, digest},
    hmac,
};
use base64::prelude::*;

use super::*;

pub fn decoded(key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(key.split_once(['_', ',']).unwrap().1).unwrap()
}

pub fn standard_signed_string(seen: &Seen) -> String {
    format!("{}.{}.{}", seen.delivery_id(), seen.header("webhook-timestamp").unwrap(), seen.text())
}

pub fn standard_hmac(seen: &Seen, secret: &Value) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, &decoded(&text(secret)));
    let mac = hmac::sign(&key, standard_signed_string(seen).as_bytes());
    format!("v1,{}", BASE64_STANDARD.encode(mac))
}

/// The `request` that an attempt must show, given what its receiver got.
pub fn request_of(seen: &Seen, hidden: &[&str]) -> Value {
    let headers = seen.headers.iter().map(|(name, value)| {
        let name = name.to_ascii_lowercase();
        let value = if hidden.contains(&&*name) { "[hidden]" } else { value };
        (name, json!(value))
    });
    json!({"method": "POST", "headers": Value::from_iter(headers), "body_sha256": hex::encode(digest(&SHA256, &seen.body))})
}
