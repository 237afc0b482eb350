//! Who may do what, and what nobody may see.

mod expiry;
mod ids;
mod keys;
mod onboarding;
mod portal;
mod portal_brand;
mod scopes;
mod secrets;
mod sessions;
mod tenants;

use serde_json::{Value, json};

use crate::support::*;

const LISTS: [&str; 7] =
    ["/endpoints", "/messages", "/deliveries", "/dead-letters", "/sources", "/events", "/keys"];

/// The paths of one object of each kind, in one tenant. Its one delivery is dead.
struct Belongings {
    endpoint: String,
    message: String,
    delivery: String,
    dead_letter: String,
    source: String,
    event: String,
    key: String,
    receiver: Receiver,
}

impl Belongings {
    fn of(owner: &Api) -> Self {
        let (receiver, source) = (Receiver::answering(400), owner.source("secret"));
        let endpoint = owner.endpoint(&receiver.url, json!({}));
        let message = owner.publish("invoice.paid", json!({}));
        let path = |list: &str, object: &Value| format!("/{list}/{}", text(&object["id"]));
        Self {
            endpoint: format!("/endpoints/{endpoint}"),
            message: path("messages", &message),
            delivery: path("deliveries", &message["deliveries"][0]),
            dead_letter: path("dead-letters", &owner.await_list("/dead-letters", 1)[0]),
            source: format!("/sources/{source}"),
            event: path("events", &owner.receive(source, "secret", &event("1")).expect(201)),
            key: path("keys", &owner.post("/keys", json!({"scope": "read"})).expect(201)),
            receiver,
        }
    }

    /// Every request that names one of them, with a body that is in order.
    fn requests(&self) -> Vec<(&'static str, String, &'static str)> {
        let Self { endpoint, message, delivery, dead_letter, source, event, key, .. } = self;
        let mut requests = vec![
            ("GET", format!("{source}/events"), ""),
            ("GET", format!("{source}/rejections"), ""),
            ("GET", format!("{event}/body"), ""),
            ("PATCH", endpoint.clone(), r#"{"paused": true}"#),
            ("PATCH", source.clone(), r#"{"name": "other"}"#),
            ("POST", format!("{endpoint}/rotate-secret"), ""),
            ("POST", format!("{endpoint}/test"), ""),
            ("POST", format!("{endpoint}/backfill"), r#"{"since": "2020-01-01"}"#),
            ("POST", format!("{endpoint}/recover"), r#"{"since": "2020-01-01"}"#),
            ("POST", format!("{delivery}/resend"), ""),
            ("POST", format!("{delivery}/send-now"), ""),
            ("POST", format!("{delivery}/cancel"), ""),
            ("POST", format!("{dead_letter}/replay"), ""),
            ("POST", format!("{source}/rotate-secret"), r#"{"secret": "other"}"#),
            ("POST", format!("{source}/recover"), ""),
            ("POST", format!("{event}/replay"), ""),
            ("DELETE", format!("{message}/payload"), ""),
        ];
        let readable = [endpoint, message, delivery, dead_letter, source, event];
        requests.splice(..0, readable.map(|path| ("GET", path.clone(), "")));
        requests.extend(
            [endpoint, message, event, source, key].map(|path| ("DELETE", path.clone(), "")),
        );
        requests
            .extend([endpoint, source].map(|path| ("DELETE", format!("{path}?erase=true"), "")));
        requests
    }
}

/// All that the caller can list.
fn inventory(api: &Api) -> [Vec<Value>; 7] {
    LISTS.map(|list| api.list(list))
}
