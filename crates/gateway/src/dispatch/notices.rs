//! Hookgate's own events. They commit with the outcome that causes them.

use hookgate_store::{Next, Notice, Settlement};
use serde_json::{Value, json};

use super::{breaker::Change, scheduler::Flight};
use crate::Time;

pub(super) fn notices(flight: &Flight, settlement: &Settlement, change: Change) -> Vec<Notice> {
    let mut notices = Vec::new();
    let mut tell = |event_type, mut data: Value| {
        data["tenant_id"] = json!(flight.endpoint.tenant_id);
        data["endpoint_id"] = json!(flight.endpoint.endpoint_id);
        notices.push(Notice { event_type, data: data.to_string().into() });
    };
    let (last_error, last_http_status) =
        (&settlement.attempt.error, settlement.attempt.http_status);
    if settlement.next == Next::Dead {
        let (delivery_id, attempts) = (flight.job.delivery.to_string(), settlement.spent);
        tell(
            "hookgate.delivery.dead",
            json!({"delivery_id": delivery_id, "attempts": attempts, "last_error": last_error, "last_http_status": last_http_status}),
        );
    }
    match (change, &settlement.health) {
        (Change::Opened, Some(health)) => {
            let since = health.failing_since.map(Time);
            tell(
                "hookgate.endpoint.failing",
                json!({"consecutive_failures": health.failures, "failing_since": since, "last_error": last_error}),
            );
        }
        (Change::Closed, _) => tell(RECOVERED, json!({})),
        _ => {}
    }
    if let Some(reason) = &settlement.disable {
        tell(DISABLED, json!({"reason": reason, "last_error": last_error}));
    }
    notices
}

const RECOVERED: &str = "hookgate.endpoint.recovered";
pub(super) const DISABLED: &str = "hookgate.endpoint.disabled";
