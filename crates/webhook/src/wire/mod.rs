//! What sender and receiver must agree on: bodies, header names and signatures. No I/O.

mod format;
mod headers;
mod key;
mod signer;
mod verify;

pub use format::{Envelope, Format, UnknownFormat, escape_non_ascii};
pub use headers::{HeaderPrefix, InvalidHeader, belongs_to_connection, custom_header};
pub(crate) use headers::{
    WEBHOOK_ID, WEBHOOK_SIGNATURE, WEBHOOK_TIMESTAMP, header_text, is_reserved, is_standard,
    title_case,
};
pub(crate) use key::nextpdf_mac;
pub use key::{InvalidSecret, SigningKey, generate_ed25519_secret};
pub use signer::{Signer, SvixSigner, Unsigned};
pub use verify::{Verifier, VerifyError, verify};
