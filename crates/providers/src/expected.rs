//! What a source expects of a request: its provider's scheme, and a proof by one of its secrets.
//!
//! Verifying needs this, and so do explaining a refusal and keeping secrets out of what is stored.

use jiff::Timestamp;
use secrecy::SecretString;

use crate::{key::Key, scheme::Scheme};

pub(crate) struct Expected {
    pub scheme: Scheme,
    pub credentials: Vec<Credential>,
}

/// A secret with its keys parsed.
pub(crate) struct Credential {
    pub text: SecretString,
    pub keys: Vec<Key>,
    pub expires_at: Option<Timestamp>,
}

impl Credential {
    /// When the secret expired, if it has.
    pub(crate) fn retired_at(&self, now: Timestamp) -> Option<Timestamp> {
        self.expires_at.filter(|&expiry| expiry <= now)
    }
}
