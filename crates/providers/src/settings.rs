//! What an operator configures for a source.

use std::fmt;

use jiff::Timestamp;

use crate::{CustomScheme, Provider};

/// How a source verifies requests, apart from its secrets.
#[derive(Clone, Default)]
pub struct Settings {
    /// Who sends the webhooks.
    pub provider: Provider,
    /// How far a signed timestamp may be from the clock. `None` takes the provider's default.
    pub tolerance_seconds: Option<u32>,
    /// The token of Meta's subscription handshake.
    pub verify_token: Option<String>,
    /// The scheme of a [`Provider::Custom`] source.
    pub custom: Option<CustomScheme>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("provider", &self.provider)
            .field("tolerance_seconds", &self.tolerance_seconds)
            .field("custom", &self.custom)
            .finish_non_exhaustive()
    }
}

/// A shared secret, a token or a public key.
#[derive(Clone)]
pub struct Secret {
    /// The text as the provider shows it.
    pub text: String,
    /// From this time on the secret is retired: never accepted, only used to explain a refusal.
    pub expires_at: Option<Timestamp>,
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("expires_at", &self.expires_at).finish_non_exhaustive()
    }
}
