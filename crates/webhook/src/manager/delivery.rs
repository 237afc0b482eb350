//! Attempts, repeated until one succeeds or the delivery becomes a dead letter.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{DeadLetterEntry, WebhookPayload, WebhookRegistration, WebhookRetryPolicy, new_id};
use crate::{Blocked, EgressPolicy, Format, Outcome, Outgoing, Sender};

/// Delivers payloads with retries, and keeps those that fail in memory until they are cleared.
#[derive(Debug)]
pub struct WebhookDelivery {
    sender: Sender,
    retry: WebhookRetryPolicy,
    egress: EgressPolicy,
    timeout: Duration,
    dead_letters: Mutex<Vec<DeadLetterEntry>>,
}

impl WebhookDelivery {
    /// Delivers with the default retry policy and the strict egress policy. The transport and the
    /// resolver are `sender`'s: [`Sender::builder`] replaces them.
    pub fn new(sender: Sender) -> Self {
        Self {
            sender,
            retry: WebhookRetryPolicy::default(),
            egress: EgressPolicy::default(),
            timeout: Outgoing::DEFAULT_TIMEOUT,
            dead_letters: Mutex::default(),
        }
    }

    /// Sets the number of attempts and the waits between them.
    #[must_use]
    pub fn with_retry_policy(self, retry: WebhookRetryPolicy) -> Self {
        Self { retry, ..self }
    }

    /// Sets which destinations may be reached.
    #[must_use]
    pub fn with_egress_policy(self, egress: EgressPolicy) -> Self {
        Self { egress, ..self }
    }

    /// Sets the time for each attempt. The default is 15 s.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Returns true once the receiver has answered 2xx, or false once a dead letter is recorded.
    /// The waits between attempts happen inside this call; dropping it leaves no dead letter.
    pub async fn deliver(
        &self,
        registration: &WebhookRegistration,
        payload: &WebhookPayload,
    ) -> bool {
        let body = match registration.has_envelope {
            true => payload.body(registration.format()),
            false => payload.bare_body(),
        };
        let (registration_id, delivery_id) = (registration.id(), payload.delivery_id());
        let mut attempts = 0;
        let (last_error, last_http_status) = loop {
            let outgoing = outgoing(registration, payload, body.clone()).timeout(self.timeout);
            let attempt = self.sender.attempt(&self.egress, outgoing).await;
            attempts += 1;
            let error = attempt.error.unwrap_or_default();
            match attempt.outcome {
                Outcome::Delivered => {
                    tracing::debug!(registration_id, delivery_id, attempts, "webhook delivered");
                    return true;
                }
                Outcome::Retryable if self.retry.should_retry(attempts) => {
                    let wait = self.retry.delay_for_attempt(attempts);
                    tracing::info!(
                        registration_id,
                        delivery_id,
                        error,
                        ?wait,
                        "webhook will be retried"
                    );
                    tokio::time::sleep(wait).await;
                }
                // As in NextPDF, a name without an answer is blocked, whatever the reason.
                Outcome::Unresolved => break (Blocked::because(error).to_string(), None),
                Outcome::Retryable | Outcome::Refused | Outcome::Blocked => {
                    break (error, attempt.http_status);
                }
            }
        };
        tracing::warn!(registration_id, delivery_id, attempts, last_error, "webhook given up");
        let entry = DeadLetterEntry::new(
            new_id(),
            registration_id,
            payload.clone(),
            attempts,
            last_error,
            last_http_status,
            Timestamp::now(),
        );
        self.dead_letters.lock().push(entry);
        false
    }

    /// The dead letters, oldest first.
    pub fn dead_letters(&self) -> Vec<DeadLetterEntry> {
        self.dead_letters.lock().clone()
    }

    /// Removes the dead letters and returns them, so that none is lost between reading and clearing.
    pub fn clear_dead_letters(&self) -> Vec<DeadLetterEntry> {
        std::mem::take(&mut self.dead_letters.lock())
    }
}

fn outgoing<'a>(
    registration: &'a WebhookRegistration,
    payload: &'a WebhookPayload,
    body: bytes::Bytes,
) -> Outgoing<'a> {
    let WebhookRegistration { destination, keys, headers, header_spellings, prefix, .. } =
        registration;
    let format = registration.format();
    let signed_at = match format {
        Format::NextPdf if registration.signer.is_none() => payload.signed_timestamp(),
        // Every other scheme signs the time of the attempt.
        _ => Timestamp::now().as_second(),
    };
    let (id, event_type) = (payload.delivery_id(), payload.event_type().as_str());
    let outgoing = Outgoing::new(destination, format, keys, id, event_type, signed_at, body)
        .headers(headers)
        .header_spellings(header_spellings)
        .prefix(prefix)
        .tenant(registration.tenant_id());
    match &registration.signer {
        Some(signer) => outgoing.signer(&**signer),
        None => outgoing,
    }
}
