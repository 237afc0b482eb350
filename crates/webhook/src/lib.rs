//! Send signed webhooks with retries and an SSRF guard, and verify them.
//!
//! The crate runs in your process, on Tokio, with no database and no server.
//!
//! | To | Use |
//! | --- | --- |
//! | send an event to every subscriber of a tenant | [`WebhookManager`] |
//! | send one payload, with retries and dead letters | [`WebhookDelivery`] |
//! | make single attempts from a queue of your own | [`Sender`] |
//! | sign as Svix does, or as your own sender did | [`SvixSigner`], [`SchemeSigner`], [`Signer`] |
//! | check a webhook that you received | [`verify`], [`Verifier`] |
//!
//! # Sending
//!
//! ```no_run
//! use hookgate_webhook::{
//!     JobEvent, Sender, TenantContext, WebhookDelivery, WebhookManager, WebhookRegistration,
//! };
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let manager = WebhookManager::new(WebhookDelivery::new(Sender::new()?));
//! let acme = TenantContext::new("acme");
//! let billing = WebhookRegistration::new("billing", "acme", "https://example.com/hook", "secret")?;
//! manager.register(&acme, billing.with_events(["invoice.paid"]))?;
//!
//! let event = JobEvent::new("job-1", "invoice.paid", serde_json::json!({ "amount": 100 }));
//! let delivered = manager.dispatch(&acme, &event).await?;
//! println!("{delivered} delivered, {} dead", manager.delivery().dead_letters().len());
//! # Ok(()) }
//! ```
//!
//! [`Transport`] shows the same path running offline, as a test would have it.
//!
//! # Features
//!
//! `fips` takes signatures and TLS from AWS-LC's FIPS module. See [`fips_mode`].

#![warn(missing_docs, missing_debug_implementations)]

mod attempt;
mod egress;
mod manager;
mod net;
mod setup_error;
mod wire;

pub use attempt::{Attempt, Outcome, Outgoing, Sender, SenderBuilder, Transport};
pub use egress::{Blocked, Destination, EgressPolicy, InvalidUrl, Resolver};
pub use hookgate_providers::{CustomScheme, InvalidSetting, SchemeSigner};
pub use manager::{
    DeadLetterEntry, InvalidData, InvalidRegistration, JobEvent, JobEventType, TenantContext,
    TenantMismatch, WebhookDelivery, WebhookManager, WebhookPayload, WebhookRegistration,
    WebhookRetryPolicy,
};
pub use net::{InvalidIdentity, TlsIdentity, TrustedCertificates, tls_client_config};
pub use setup_error::SetupError;
pub use wire::{
    Envelope, Format, HeaderPrefix, InvalidHeader, InvalidSecret, Signer, SigningKey, SvixSigner,
    UnknownFormat, Unsigned, Verifier, VerifyError, belongs_to_connection, custom_header,
    escape_non_ascii, generate_ed25519_secret, verify,
};
/// Crates whose types appear in this crate's API.
pub use {bytes, http, ipnet, jiff};

/// Whether the cryptography provider, aws-lc-rs, is in FIPS mode. It takes the `fips` feature.
pub fn fips_mode() -> bool {
    aws_lc_rs::try_fips_mode().is_ok()
}

fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("AWS-LC aborts rather than fail to give random bytes");
    bytes
}

/// Keeps the examples in the manual compiling.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
