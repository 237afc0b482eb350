//! An endpoint's own roots and its client certificate.

use hookgate_webhook::TlsIdentity;
use serde::{Deserialize, Serialize};

use super::mask::HIDDEN;
use crate::{Error, Result, Time, input::at_most};

/// Of each part. A chain of certificates takes a few kilobytes.
const PEM_BYTES: usize = 64 << 10;

/// Each is PEM.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tls {
    pub ca: Option<String>,
    pub certificate: Option<String>,
    /// In a change, the mask or none keeps what is stored.
    pub key: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ShownTls {
    pub ca: Option<String>,
    pub certificate: Option<String>,
    pub expires_at: Option<Time>,
}

impl Tls {
    /// `None` if it has no part.
    pub(super) fn checked(mut self, stored: Option<&Self>) -> Result<Option<Self>> {
        for (field, part) in [
            ("tls.ca", &mut self.ca),
            ("tls.certificate", &mut self.certificate),
            ("tls.key", &mut self.key),
        ] {
            at_most(field, part.as_deref().unwrap_or_default(), PEM_BYTES)?;
            part.take_if(|text| matches!(text.trim(), "" | HIDDEN));
        }
        // A certificate is shown to anyone who can read the endpoint.
        for (field, pem) in [("tls.ca", &self.ca), ("tls.certificate", &self.certificate)] {
            if pem.as_ref().is_some_and(|pem| pem.contains("PRIVATE KEY")) {
                return Err(Error::invalid(
                    field,
                    "has a private key in it: give that as tls.key alone",
                ));
            }
        }
        if self.certificate.is_some() && self.key.is_none() {
            self.key = stored.and_then(|stored| stored.key.clone());
        }
        self.identity()?;
        Ok(Some(self).filter(|it| *it != Self::default()))
    }

    pub(crate) fn identity(&self) -> Result<TlsIdentity> {
        let client = match (self.certificate.as_deref(), self.key.as_deref()) {
            (Some(_), None) => {
                return Err(Error::invalid("tls.key", "is required with a certificate"));
            }
            (None, Some(_)) => {
                return Err(Error::invalid("tls.certificate", "is required with a key"));
            }
            (certificate, key) => certificate.zip(key),
        };
        TlsIdentity::new(self.ca.as_deref(), client)
            .map_err(|error| Error::invalid(format!("tls.{}", error.part), error.problem))
    }

    pub(super) fn shown(&self) -> Result<ShownTls> {
        let expires_at = self.identity()?.expires_at().map(|at| Time(at.as_millisecond()));
        Ok(ShownTls { ca: self.ca.clone(), certificate: self.certificate.clone(), expires_at })
    }
}
