//! An attempt's outcome may cause some of Hookgate's own events, such as `hookgate.delivery.dead`.
//! They are committed together with the outcome, so that a crash cannot lose them.

use hookgate_store::{Id, Job, NewAuditEntry, Next, Notice, Notices, Settlement};
use serde_json::{Value, json};

use super::breaker::Change;
use crate::{
    Time,
    audit::{Actor, Deed, Fields},
    endpoint::pattern::{DELIVERY_DEAD, ENDPOINT_DISABLED, ENDPOINT_FAILING, ENDPOINT_RECOVERED},
    message_ids::{attempt_id, message_id},
    send::LiveEndpoint,
};

/// For an outcome that no lane had a part in.
pub(crate) fn notices_without_breaker(
    endpoint: &LiveEndpoint,
    job: &Job,
    settlement: &Settlement,
) -> Notices {
    notices(endpoint, job, None, settlement, Change::None)
}

pub(super) fn notices(
    endpoint: &LiveEndpoint,
    job: &Job,
    message_uid: Option<&str>,
    settlement: &Settlement,
    change: Change,
) -> Notices {
    let delivery = job.delivery;
    let notice = |event_type, mut data: Value| {
        data["tenant_id"] = json!(endpoint.tenant_id);
        data["endpoint_id"] = json!(endpoint.endpoint_id);
        if let Some(message) = job.origin.message() {
            data["message_id"] = json!(message_id(&endpoint.ids, Id { row: message, ..delivery }));
        }
        if let Some(uid) = message_uid {
            data["message_uid"] = json!(uid);
        }
        let attempt = &settlement.attempt;
        data["last_attempt"] = json!({
            "id": attempt_id(&endpoint.ids, delivery, attempt),
            "at": Time(attempt.started_at),
            "http_status": attempt.http_status,
        });
        let (tenant, own) = (&endpoint.tenant_aliases, &endpoint.aliases);
        data["aliases"] = json!({
            "tenant": {"lasting_id": tenant.lasting_id, "uid": tenant.uid},
            "endpoint": {"lasting_id": own.lasting_id, "uid": own.uid},
        });
        Box::new(Notice { event_type, data: data.to_string().into() })
    };
    let (last_error, last_http_status) =
        (&settlement.attempt.error, settlement.attempt.http_status);
    let dead = (settlement.next == Next::Dead).then(|| {
        let (delivery_id, attempts) = (endpoint.ids.show_delivery(delivery, job.given_id.as_deref()), settlement.spent);
        notice(
            DELIVERY_DEAD,
            json!({"delivery_id": delivery_id, "attempts": attempts, "last_error": last_error, "last_http_status": last_http_status}),
        )
    });
    let since = settlement.health.as_ref().and_then(|health| health.failing_since).map(Time);
    let breaker = match (change, &settlement.health) {
        (Change::Opened, Some(health)) => Some(notice(
            ENDPOINT_FAILING,
            json!({"consecutive_failures": health.failures, "failing_since": since, "last_error": last_error}),
        )),
        (Change::Closed, _) => Some(notice(ENDPOINT_RECOVERED, json!({}))),
        _ => None,
    };
    let disabled = settlement.disable.as_ref().map(|reason| {
        notice(
            ENDPOINT_DISABLED,
            json!({"reason": reason, "last_error": last_error, "failing_since": since}),
        )
    });
    Notices { dead, breaker, disabled, audited: None }
}

pub(super) fn audit_entry(endpoint: &LiveEndpoint, disabled_reason: &str) -> Box<NewAuditEntry> {
    let state = |active| Fields::default().with("active", active);
    let (before, after) =
        (Some(state(true)), state(false).with("disabled_reason", disabled_reason));
    let deed = Deed::saved("endpoint", &*endpoint.tenant_id, &endpoint.endpoint_id, before, after);
    deed.entry_by(Actor::system("hookgate"), None).into()
}
