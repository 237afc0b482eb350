//! Doing a request once, however often it is sent with the same idempotency key.
//!
//! The result is stored in the transaction of the change itself. So no crash can come between the
//! two, and a repeat that arrives at the same moment waits for the first and then finds its result.
//! Messages have a rule of their own, which lasts for as long as they are kept.

use hookgate_store::{ALL_TENANTS, FirstResult, Millis, Tx, now};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    access::Caller,
    error::{Error, Result},
    input::at_most,
    vault::{DataKey, key_digest},
};

pub(crate) const RESULTS_KEPT: Millis = 86_400_000;
const KEY_BYTES: usize = 1024;

/// A request that may be a repeat.
#[derive(Debug)]
pub struct Repeatable {
    key: String,
    /// A digest of its path and its body.
    request: Vec<u8>,
}

/// A result that a repeat can be given.
pub(crate) trait Outcome: Serialize + DeserializeOwned {
    /// The tenant and the id of what was made or changed.
    fn subject(&self) -> (Option<&str>, String);
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    request: Vec<u8>,
    result: T,
}

impl Repeatable {
    pub fn new(key: &str, path: &str, body: &[u8]) -> Result<Self> {
        let key = key.trim();
        if key.is_empty() {
            return Err(Error::invalid("Idempotency-Key", "must not be blank"));
        }
        at_most("Idempotency-Key", key, KEY_BYTES)?;
        let mut request = aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256);
        [path.as_bytes(), b"\n", body].into_iter().for_each(|part| request.update(part));
        Ok(Self { key: key.into(), request: request.finish().as_ref().into() })
    }
}

/// Does `work`, unless the caller has had it done under the same key within a day.
pub(crate) fn once<T: Outcome>(
    tx: &Tx,
    data_key: &DataKey,
    caller: &Caller,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(Repeatable { key, request }) = caller.repeatable.as_deref() else { return work() };
    // A result can hold a secret, so it is only for the key that asked first.
    let scope = format!("{} {}", caller.principal.actor.id, caller.turn().unwrap_or_default());
    let digest = key_digest(&scope, key);
    if let Some(sealed) = tx.first_result(&digest, now() - RESULTS_KEPT)? {
        let first: Stored<Box<serde_json::value::RawValue>> = data_key.open(&scope, &sealed)?;
        if first.request != *request {
            let detail = "Idempotency-Key: was already used for another request";
            return Err(Error::conflict("idempotency_key_reused", detail));
        }
        return Ok(serde_json::from_str(first.result.get())?);
    }
    let result = work()?;
    let sealed = &data_key.seal(&scope, &Stored { request: request.clone(), result: &result })?;
    let (tenant_id, subject) = result.subject();
    let (tenant_id, subject) = (tenant_id.unwrap_or(ALL_TENANTS), &subject);
    tx.save_first_result(FirstResult { digest: &digest, tenant_id, subject, sealed }, now())?;
    Ok(result)
}
