//! The type and body of a sample when the caller gives none.

use jiff::Timestamp;
use serde_json::json;

use crate::{Provider, location::Location, scheme::Scheme};

pub(super) fn event_type(provider: Provider) -> &'static str {
    match provider {
        Provider::NextPdf => "completed",
        Provider::Stripe => "payment_intent.succeeded",
        Provider::GitHub => "ping",
        Provider::GitLab => "Push Hook",
        Provider::Shopify => "orders/create",
        Provider::Slack => "app_mention",
        Provider::Twilio | Provider::Mailgun => "delivered",
        Provider::Paddle => "transaction.completed",
        Provider::Meta => "whatsapp_business_account",
        Provider::Zoom => "meeting.started",
        Provider::Linear => "Issue",
        Provider::Square => "payment.created",
        Provider::Twitch => "channel.update",
        _ => "sample.created",
    }
}

/// Each holds the id, so that two samples differ even where bodies are deduplicated by hash.
pub(super) fn body(
    provider: Provider,
    scheme: &Scheme,
    id: &str,
    kind: &str,
    now: Timestamp,
) -> String {
    let data = json!({ "id": id, "note": "A sample event from Hookgate" });
    let clock = scheme.clock.iter().flat_map(|clock| &clock.at);
    let mut locations = scheme.id.iter().chain(&scheme.event_type).chain(clock);
    let body = match provider {
        Provider::NextPdf => json!({
            "delivery_id": id, "job_id": id, "event_type": kind, "data": data,
            "timestamp": format!("{now:.3}").replace('Z', "+00:00"), "tenant_id": "default",
        }),
        Provider::Stripe => json!({ "object": "event", "data": { "object": data } }),
        Provider::Slack => json!({ "type": "event_callback", "event": data }),
        Provider::Meta => json!({ "entry": [data] }),
        Provider::Zoom => {
            json!({ "event_ts": now.as_millisecond(), "payload": { "object": data } })
        }
        Provider::Mailgun => json!({ "event-data": { "timestamp": now.as_second() } }),
        Provider::Twitch => json!({ "event": data }),
        Provider::Twilio => return format!("MessageSid=SM{id}&Body=A+sample+event+from+Hookgate"),
        _ if scheme.batch.is_none() && locations.any(|at| matches!(at, Location::Form(_))) => {
            return format!("sample={id}");
        }
        _ => json!({ "data": data }),
    };
    body.to_string()
}
