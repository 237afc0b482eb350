//! Discord signs two features alike. Type 1 is a ping among interactions, but a real event among
//! Webhook Events, which an `event` member gives away.

use serde_json::json;

use crate::{Rejection, Reply, Verdict, json, scheme::Authentic};

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let [kind, event] = json::pick(authentic.request.body, ["type", "event"]);
    // Interactions are deferred: the application follows up with the token in the body.
    let reply = match (kind.map(|kind| kind.get()), event) {
        (Some("0"), None) => return Ok(Verdict::Handshake(Reply::no_content())),
        (Some("1"), None) => return Ok(Verdict::Handshake(Reply::json(&json!({ "type": 1 })))),
        (Some("2" | "5"), None) => Reply::json(&json!({ "type": 5 })),
        (Some("3"), None) => Reply::json(&json!({ "type": 6 })),
        // Autocomplete cannot be deferred, so it gets no suggestions.
        (Some("4"), None) => Reply::json(&json!({ "type": 8, "data": { "choices": [] } })),
        _ => Reply::no_content(),
    };
    Ok(Verdict::one(authentic.event(), reply))
}
