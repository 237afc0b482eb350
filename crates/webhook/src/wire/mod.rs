//! What sender and receiver must agree on: bodies, header names and signatures. No I/O.

mod format;
mod headers;
mod key;
mod verify;

pub(crate) use format::escape_non_ascii;
pub use format::{Envelope, Format, UnknownFormat};
pub use headers::{HeaderPrefix, InvalidHeader, custom_header};
pub(crate) use headers::{
    WEBHOOK_ID, WEBHOOK_SIGNATURE, WEBHOOK_TIMESTAMP, header_text, is_reserved, is_standard,
    title_case,
};
pub(crate) use key::nextpdf_mac;
pub use key::{InvalidSecret, SigningKey, generate_ed25519_secret};
pub use verify::{Verifier, VerifyError, verify};
