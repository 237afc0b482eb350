//! Hookgate's own events, in the shape of the operational webhooks that Svix's users already handle.

use bytes::Bytes;
use hookgate_store::Content;
use serde_json::{Value, json};

use crate::endpoint::pattern::{
    DELIVERY_DEAD, ENDPOINT_DISABLED, ENDPOINT_FAILING, ENDPOINT_RECOVERED,
};

/// Each of Hookgate's names, with Svix's.
pub const SVIX_EVENT_NAMES: [(&str, &str); 4] = [
    (DELIVERY_DEAD, "message.attempt.exhausted"),
    (ENDPOINT_FAILING, "message.attempt.failing"),
    (ENDPOINT_RECOVERED, "message.attempt.recovered"),
    (ENDPOINT_DISABLED, "endpoint.disabled"),
];

/// `None` for any other message.
pub(super) fn body(content: &Content) -> Option<Bytes> {
    let (own_name, name) =
        SVIX_EVENT_NAMES.into_iter().find(|(own, _)| *own == content.event_type)?;
    let own: Value = serde_json::from_slice(&content.data).ok()?;
    let (tenant, endpoint) = (&own["aliases"]["tenant"], &own["aliases"]["endpoint"]);
    let attempt = &own["last_attempt"];
    let mut data = json!({
        "appId": tenant["lasting_id"],
        "appUid": tenant["uid"],
        "endpointId": endpoint["lasting_id"],
    });
    if own_name == ENDPOINT_DISABLED {
        data["endpointUid"] = endpoint["uid"].clone();
        data["failSince"] = own["failing_since"].clone();
        data["trigger"] = "automatic".into();
    } else {
        data["msgId"] = own["message_id"].clone();
        data["msgEventId"] = own["message_uid"].clone();
        data["lastAttempt"] = json!({
            "id": attempt["id"].as_str().map(|id| id.replacen("att_", "atmpt_", 1)),
            "responseStatusCode": attempt["http_status"].as_i64().unwrap_or(0),
            "timestamp": attempt["at"],
        });
    }
    Some(json!({"type": name, "data": data}).to_string().into())
}
