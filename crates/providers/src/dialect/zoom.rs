//! Zoom's URL validation. The answer is an HMAC of the caller's text under the event key, so
//! giving it to an unverified request would hand out valid signatures.

use serde_json::json;

use crate::{Rejection, Reply, Verdict, json, scheme::Authentic};

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let event = authentic.event();
    if event.event_type.as_deref() == Some("endpoint.url_validation")
        && let [Some(token)] = json::texts(authentic.request.body, ["payload.plainToken"])
        && let Some(mac) = authentic.key.sign(std::slice::from_ref(&token))
    {
        let (plain, encrypted) = (String::from_utf8_lossy(&token), hex::encode(mac));
        let answer = json!({ "plainToken": plain, "encryptedToken": encrypted });
        return Ok(Verdict::Handshake(Reply::json(&answer)));
    }
    Ok(Verdict::one(event, Reply::empty()))
}
