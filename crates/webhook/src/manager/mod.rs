//! Registrations, retries and dead letters, kept in memory on top of [`Sender`](crate::Sender).

mod dead_letter;
mod delivery;
mod event;
mod finite;
mod payload;
mod registration;
mod registry;
mod retry;

pub use dead_letter::DeadLetterEntry;
pub use delivery::WebhookDelivery;
pub use event::{JobEvent, JobEventType, TenantContext};
pub use payload::{InvalidData, WebhookPayload};
pub use registration::{InvalidRegistration, WebhookRegistration};
pub use registry::{TenantMismatch, WebhookManager};
pub use retry::WebhookRetryPolicy;

/// 32 random hex digits.
fn new_id() -> String {
    hex::encode(crate::random_bytes::<16>())
}
