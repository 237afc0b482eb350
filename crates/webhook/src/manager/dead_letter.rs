//! The record of a delivery that was given up.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::WebhookPayload;

/// A delivery that failed for good. To replay it, pass its payload to
/// [`WebhookDelivery::deliver`](crate::WebhookDelivery::deliver) again. It can be saved with serde,
/// so that it outlives the process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeadLetterEntry {
    id: String,
    registration_id: String,
    payload: WebhookPayload,
    attempts: u32,
    last_error: String,
    last_http_status: Option<u16>,
    failed_at: Timestamp,
    #[serde(default)]
    replayed: bool,
}

impl DeadLetterEntry {
    /// An entry that has not been replayed, as when restoring one from storage of your own.
    pub fn new(
        id: impl Into<String>,
        registration_id: impl Into<String>,
        payload: WebhookPayload,
        attempts: u32,
        last_error: impl Into<String>,
        last_http_status: Option<u16>,
        failed_at: Timestamp,
    ) -> Self {
        Self {
            id: id.into(),
            registration_id: registration_id.into(),
            payload,
            attempts,
            last_error: last_error.into(),
            last_http_status,
            failed_at,
            replayed: false,
        }
    }

    /// A copy that is marked as replayed. It sends nothing.
    #[must_use]
    pub fn mark_replayed(&self) -> Self {
        Self { replayed: true, ..self.clone() }
    }

    /// The entry's own id. A replay that fails makes a new entry.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The registration that it was for.
    pub fn registration_id(&self) -> &str {
        &self.registration_id
    }

    /// What was not delivered.
    pub fn payload(&self) -> &WebhookPayload {
        &self.payload
    }

    /// How many attempts were made, counting one that the guard blocked.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// Why the last attempt failed.
    pub fn last_error(&self) -> &str {
        &self.last_error
    }

    /// The last attempt's status, if it got a reply.
    pub fn last_http_status(&self) -> Option<u16> {
        self.last_http_status
    }

    /// When it was given up.
    pub fn failed_at(&self) -> Timestamp {
        self.failed_at
    }

    /// Whether this copy came from [`Self::mark_replayed`].
    pub fn is_replayed(&self) -> bool {
        self.replayed
    }
}
