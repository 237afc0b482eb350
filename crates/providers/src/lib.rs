//! Verifies the webhooks of Stripe, GitHub, Slack and other providers.
//!
//! The crate does no I/O: bytes, headers and a clock go in; a [`Verdict`] or a [`Rejection`] comes
//! out. Each provider is a short description over shared parts (where the signature is, what it
//! covers, where the id and type are), and [`CustomScheme`] offers users those same parts.
//!
//! ```
//! use hookgate_providers::{Provider, Request, Secret, Settings, Verdict, Verifier, sample};
//!
//! let settings = Settings { provider: Provider::Stripe, ..Settings::default() };
//! let secret = Secret { text: "whsec_example".into(), expires_at: None };
//! let verifier = Verifier::new(&settings, &[secret])?;
//!
//! let now = jiff::Timestamp::now();
//! let url = "https://example.com/hook";
//! let sent = sample(&settings, "whsec_example", url, Some("invoice.paid"), None, now)?;
//! let request =
//!     Request { method: &http::Method::POST, url, headers: &sent.headers, body: &sent.body };
//!
//! let Verdict::Events { events, .. } = verifier.verify(&request, now)? else { unreachable!() };
//! assert_eq!(events[0].event_type.as_deref(), Some("invoice.paid"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod catalog;
mod clock;
mod compression;
mod custom;
mod diagnosis;
mod dialect;
mod encoding;
mod expected;
mod form;
mod headers;
mod invalid_setting;
mod json;
mod key;
mod location;
mod provider;
mod redaction;
mod rejection;
mod request;
mod sample;
mod scheme;
mod settings;
mod signature;
mod signer;
mod verdict;
mod verifier;

pub use compression::{DEFAULT_DECODED_LIMIT, TooLarge, decompress};
pub use custom::CustomScheme;
pub use form::{MAX_FORM_FIELDS, form_fields};
pub use invalid_setting::InvalidSetting;
pub use provider::{Provider, UnknownProvider};
pub use rejection::{Rejection, RejectionKind};
pub use request::Request;
pub use sample::{Sample, SampleError, sample};
pub use settings::{Secret, Settings};
pub use signer::{SchemeSigner, ToSign};
pub use verdict::{Event, FormerKey, MAX_LABEL_BYTES, Nonce, Reply, Verdict};
pub use verifier::Verifier;
