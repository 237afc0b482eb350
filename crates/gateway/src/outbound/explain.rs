//! This module says in plain words what happened to a delivery, and what happens next.

use hookgate_store::{AttemptRecord, Delivery, EndpointRecord, Millis, Status};

use crate::{EndpointKind, config::Limits, endpoint::Settings, send::PAYLOAD_LOST, time::Time};

pub struct Explanation {
    pub happened: String,
    pub next: String,
}

pub(super) fn explain(
    delivery: &Delivery,
    last: Option<&AttemptRecord>,
    endpoint: &EndpointRecord,
    settings: &Settings,
    limits: &Limits,
    now: Millis,
) -> Explanation {
    let next = match (delivery.status, delivery.due_at) {
        (Status::Succeeded, _) => "Nothing more happens: it was delivered.".into(),
        (Status::Cancelled, _) => "It was cancelled, and is sent only if you resend it.".into(),
        (Status::Dead, _) if !endpoint.active => "It is a dead letter. Activate the endpoint, then replay it.".into(),
        (Status::Dead, _) => "It is a dead letter, and will not be retried. Once the cause is fixed, replay it.".into(),
        _ if !endpoint.active => "The endpoint is inactive, so it is about to be ended.".into(),
        _ if settings.paused => "The endpoint is paused. It is sent when the endpoint is resumed.".into(),
        _ if delivery.held => "It waits for an earlier delivery with the same ordering key.".into(),
        _ if let Some(end) = endpoint.health.wait_until.filter(|end| now < *end && delivery.due_at < Some(*end)) => {
            format!("The receiver asked for a pause with Retry-After, so it waits until {}.", Time(end))
        }
        _ if endpoint.health.failures >= limits.breaker_failures => {
            "The endpoint keeps failing, so it waits without spending attempts. It is sent once a probe succeeds.".into()
        }
        (_, Some(due_at)) if settings.kind == EndpointKind::Poll && due_at > now => {
            format!("A worker has it, or it is waiting. Unless it is acknowledged, it is offered at {}.", Time(due_at))
        }
        _ if settings.kind == EndpointKind::Poll => "It waits for a worker to poll.".into(),
        (_, Some(due_at)) if due_at > now && last.is_some() => format!("It will be tried again at {}.", Time(due_at)),
        (_, Some(due_at)) if due_at > now => format!("It is scheduled for {}.", Time(due_at)),
        _ => "It is due, and goes as soon as the endpoint's limits allow.".into(),
    };
    let without_attempts = match delivery.given_id {
        Some(_) => "It was imported as a dead letter, so its earlier attempts are not here.",
        None => "No attempt has finished yet.",
    };
    Explanation { happened: last.map_or(without_attempts.into(), what_happened), next }
}

/// The errors that are not about a receiver's reply are written as sentences.
fn is_own_sentence(error: &str) -> bool {
    error.starts_with("The ") || error.starts_with("No ")
}

fn what_happened(attempt: &AttemptRecord) -> String {
    if attempt.error.as_deref() == Some(PAYLOAD_LOST) {
        return "Nothing was sent, because the stored payload is missing or damaged.".into();
    }
    match attempt.error.as_deref() {
        None if attempt.http_status.is_none() => return "A worker acknowledged it.".into(),
        Some(error)
            if attempt.sent_with.is_none()
                && attempt.http_status.is_none()
                && is_own_sentence(error) =>
        {
            return format!("{error}.");
        }
        _ => {}
    }
    let Some(status) = attempt.http_status else {
        return format!(
            "The receiver gave no reply: {}.",
            attempt.error.as_deref().unwrap_or_default()
        );
    };
    let meaning = match status {
        200..=299 => "it accepted the webhook",
        300..=399 => "a redirect, which is never followed. Give the endpoint the final URL",
        401 | 403 => {
            "it refused the credentials or the signature. Check that both sides have the same secret"
        }
        404 | 405 => "nothing at that URL takes a POST. Check the path",
        410 => "the URL is gone for good, which deactivates the endpoint",
        413 => "the body is larger than it accepts",
        429 => "it wants fewer requests. A rate limit on the endpoint may help",
        400..=499 => "it refused the request. Its reply may say why",
        502..=504 => "it is down or overloaded",
        _ => "it failed while handling the webhook",
    };
    format!("The receiver answered {status}: {meaning}.")
}
