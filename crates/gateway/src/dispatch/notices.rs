//! An attempt's outcome may cause some of Hookgate's own events, such as `hookgate.delivery.dead`.
//! They are committed together with the outcome, so that a crash cannot lose them.

use hookgate_store::{Next, Notice, Notices, Settlement};
use serde_json::{Value, json};

use super::{breaker::Change, started::StartedAttempt};
use crate::{
    Time,
    endpoint::pattern::{DELIVERY_DEAD, ENDPOINT_DISABLED, ENDPOINT_FAILING, ENDPOINT_RECOVERED},
};

pub(super) fn notices(
    started: &StartedAttempt,
    settlement: &Settlement,
    change: Change,
) -> Notices {
    let notice = |event_type, mut data: Value| {
        data["tenant_id"] = json!(started.endpoint.tenant_id);
        data["endpoint_id"] = json!(started.endpoint.endpoint_id);
        Box::new(Notice { event_type, data: data.to_string().into() })
    };
    let (last_error, last_http_status) =
        (&settlement.attempt.error, settlement.attempt.http_status);
    let dead = (settlement.next == Next::Dead).then(|| {
        let (delivery_id, attempts) = (started.delivery_id(), settlement.spent);
        notice(
            DELIVERY_DEAD,
            json!({"delivery_id": delivery_id, "attempts": attempts, "last_error": last_error, "last_http_status": last_http_status}),
        )
    });
    let breaker = match (change, &settlement.health) {
        (Change::Opened, Some(health)) => {
            let since = health.failing_since.map(Time);
            Some(notice(
                ENDPOINT_FAILING,
                json!({"consecutive_failures": health.failures, "failing_since": since, "last_error": last_error}),
            ))
        }
        (Change::Closed, _) => Some(notice(ENDPOINT_RECOVERED, json!({}))),
        _ => None,
    };
    let disabled = settlement.disable.as_ref().map(|reason| {
        notice(ENDPOINT_DISABLED, json!({"reason": reason, "last_error": last_error}))
    });
    Notices { dead, breaker, disabled }
}
