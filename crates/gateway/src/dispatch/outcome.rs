//! This module decides what follows from an attempt, for its delivery and for its endpoint.

use std::time::Duration;

use hookgate_store::{AttemptRecord, Millis, Next, Notices, Settlement};
use hookgate_webhook::Outcome;

use super::{
    breaker::{Breaker, Change},
    notices::{audit_entry, notices},
    retry_after,
    started::StartedAttempt,
};
use crate::{
    config::Limits,
    endpoint::{RetryOn, Settings},
    send::Finished,
};

const GONE: i64 = 410;
const MAX_JITTER: f64 = 0.1;

/// `chance` is a random number from 0 to 1.
pub(super) fn settle(
    started: &StartedAttempt,
    finished: Finished,
    breaker: &mut Breaker,
    limits: &Limits,
    chance: f64,
    now: Millis,
) -> Settlement {
    let StartedAttempt { endpoint, job, .. } = started;
    let asked_wait = finished.retry_after.filter(|wait| !wait.is_zero());
    let probe = (started.probe && finished.concerns_endpoint)
        || (asked_wait.is_some()
            && retry_after::found_the_limit(&breaker.health, job, finished.record.started_at));
    let status = finished.record.http_status;

    // Rounded up twice, since `now` is already rounded down and a wait may never be short.
    let after = |wait: Duration| now + wait.as_micros().div_ceil(1000) as Millis + 1;
    let retry_in = |wait: Duration| Next::RetryAt(after(wait.max(asked_wait.unwrap_or_default())));
    let attempts = job.spent + 1;
    let (next, spent) = match finished.outcome {
        Outcome::Delivered => (Next::Succeeded, attempts),
        _ if finished.is_cancelled => (Next::Cancelled, job.spent),
        _ if !finished.concerns_endpoint => (Next::Dead, job.spent),
        _ if !is_worth_retrying(&endpoint.settings, &finished) => (Next::Dead, attempts),
        _ if probe => (retry_in(Duration::ZERO), job.spent),
        _ if let Some(wait) = endpoint.settings.retry.wait_after(attempts) => {
            (retry_in(wait.mul_f64(1.0 + chance * MAX_JITTER)), attempts)
        }
        _ => (Next::Dead, attempts),
    };

    let change = match next {
        _ if !finished.concerns_endpoint => Change::None,
        // It went to the old URL, and says nothing of the new one.
        _ if started.health_epoch != breaker.health.epoch => Change::None,
        Next::Succeeded => breaker.succeeded(limits),
        _ => breaker.failed(finished.record.error.clone(), limits, now),
    };
    if let Some(wait) = asked_wait.filter(|_| change != Change::None) {
        retry_after::note(&mut breaker.health, after(wait));
    }
    let disable = match status {
        _ if change == Change::None => None,
        Some(GONE) => Some("it answered 410 Gone".into()),
        _ if breaker.is_hopeless(limits, now) => {
            Some(format!("it had no success for {}", in_words(limits.disable_after)))
        }
        _ => None,
    };
    let mut settlement = Settlement {
        node: started.node,
        tenant_id: endpoint.tenant_id.clone(),
        endpoint: endpoint.row,
        ordered: endpoint.settings.ordered,
        // The lane decides, since it knows what is waiting.
        urgent: false,
        delivery: job.delivery.row,
        attempt: AttemptRecord {
            round: job.round,
            number: job.tries + 1,
            probe,
            ..finished.record
        },
        spent,
        next,
        health: (change != Change::None).then(|| breaker.health.clone()),
        disable,
        notices: Notices::default(),
    };
    if !finished.is_own_event {
        settlement.notices =
            notices(endpoint, job, finished.message_uid.as_deref(), &settlement, change);
    }
    settlement.notices.audited =
        settlement.disable.as_deref().map(|reason| audit_entry(endpoint, reason));
    settlement
}

fn is_worth_retrying(settings: &Settings, finished: &Finished) -> bool {
    let (status, retries_any) = (finished.record.http_status, settings.retry_on == RetryOn::Any);
    match finished.outcome {
        Outcome::Retryable | Outcome::Unresolved => true,
        Outcome::Refused if retries_any => status != Some(GONE),
        Outcome::Refused => {
            settings.retry_statuses.iter().any(|code| Some(i64::from(*code)) == status)
        }
        Outcome::Blocked => retries_any && finished.unknown_host,
        Outcome::Delivered => false,
    }
}

fn in_words(time: Duration) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| time.as_secs() >= 2 * size).unwrap_or((1, "second"));
    let count = time.as_secs() / size;
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
