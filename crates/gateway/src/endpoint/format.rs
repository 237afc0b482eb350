//! How an endpoint's requests are laid out and signed.
//!
//! The library's own `Format` is closed, so the two further formats plug in as its signers.

use hookgate_webhook::{
    self as webhook, CustomScheme, SchemeSigner, Signer, SigningKey, SvixSigner,
};

use super::{EndpointKind, Settings};
use crate::{Error, Result, words::words};

words! {
    pub enum Format { NextPdf = "nextpdf", Standard = "standard", Svix = "svix", Custom = "custom" }
}

/// What a message's body looks like.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Layout {
    Envelope(webhook::Format),
    Bare,
    /// Bare, except that Hookgate's own events look like Svix's operational ones.
    Svix,
}

/// Secrets, made ready to sign.
pub(crate) enum Signing {
    Keys(webhook::Format, Vec<SigningKey>),
    Signer { signer: Box<dyn Signer>, is_repeatable: bool },
}

impl Settings {
    pub(crate) fn layout(&self) -> Layout {
        match (self.envelope, self.format) {
            _ if self.kind == EndpointKind::Poll => Layout::Bare,
            (true, Format::NextPdf) => Layout::Envelope(webhook::Format::NextPdf),
            (true, _) => Layout::Envelope(webhook::Format::Standard),
            (false, Format::Svix) => Layout::Svix,
            (false, _) => Layout::Bare,
        }
    }

    /// `secrets` are oldest first.
    pub(crate) fn signing<'a>(
        &self,
        secrets: impl IntoIterator<Item = &'a str>,
    ) -> Result<Signing> {
        let unfit = |error| Error::invalid("secret", error);
        let format = match self.format {
            Format::NextPdf => webhook::Format::NextPdf,
            Format::Standard => webhook::Format::Standard,
            Format::Svix => {
                let signer = Box::new(SvixSigner::new(secrets).map_err(unfit)?);
                return Ok(Signing::Signer { signer, is_repeatable: true });
            }
            Format::Custom => {
                let signer = SchemeSigner::new(self.description_of_signature()?, secrets)
                    .map_err(|error| Error::invalid(error.field, error.problem))?;
                return Ok(Signing::Signer {
                    is_repeatable: signer.is_repeatable(),
                    signer: Box::new(signer),
                });
            }
        };
        let keys = secrets.into_iter().map(|secret| SigningKey::new(format, secret).map_err(unfit));
        Ok(Signing::Keys(format, keys.collect::<Result<_>>()?))
    }

    /// Receivers of Ed25519 signatures could not verify an HMAC, so a secret follows the `current` one in kind.
    pub(super) fn generate_secret(&self, current: Option<&str>) -> String {
        match &self.custom {
            Some(custom) => custom.generate_secret(),
            None if current.is_some_and(|secret| self.public_key(secret).is_some()) => {
                webhook::generate_ed25519_secret()
            }
            None => webhook::Format::Standard.generate_secret(),
        }
    }

    /// Only a secret that is a private key has one.
    pub(super) fn public_key(&self, secret: &str) -> Option<String> {
        match self.format {
            Format::NextPdf => None,
            Format::Standard | Format::Svix => {
                SigningKey::new(webhook::Format::Standard, secret).ok()?.public_key()
            }
            Format::Custom => self.custom.as_ref()?.public_key(secret),
        }
    }

    fn description_of_signature(&self) -> Result<&CustomScheme> {
        self.custom
            .as_ref()
            .ok_or_else(|| Error::invalid("custom", "is required for the format custom"))
    }
}

impl Signing {
    /// Those that a signer adds. The library reserves the names of its own two formats.
    pub fn header_names(&self) -> Vec<String> {
        match self {
            Self::Keys(..) => Vec::new(),
            Self::Signer { signer, .. } => signer.header_names(),
        }
    }
}
