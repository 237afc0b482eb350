//! The TLS settings.

use std::sync::Arc;

use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs};

use crate::{SetupError, TrustedCertificates};

/// The TLS settings that webhooks are sent with: TLS 1.2 or 1.3 from aws-lc-rs, trusting the
/// system's roots and those in `extra_roots_pem`, which may be empty. No ALPN protocol is set.
/// [`TrustedCertificates`] says what is accepted from a server.
///
/// # Errors
///
/// When `extra_roots_pem` is not PEM certificates; with the `fips` feature, also when the result
/// would not be in FIPS mode.
pub fn tls_client_config(extra_roots_pem: &[u8]) -> Result<ClientConfig, SetupError> {
    config_trusting(usual_roots(extra_roots_pem)?)
}

pub(super) fn usual_roots(extra_roots_pem: &[u8]) -> Result<Arc<TrustedCertificates>, SetupError> {
    let mut roots = extra_roots(extra_roots_pem)?;
    let system = rustls_native_certs::load_native_certs();
    roots.extend(system.certs);
    if roots.is_empty() {
        tracing::warn!(errors = ?system.errors, "no root certificates: HTTPS deliveries will fail");
    }
    Ok(TrustedCertificates::new(roots).into())
}

pub(super) fn config_trusting(roots: Arc<TrustedCertificates>) -> Result<ClientConfig, SetupError> {
    let config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(|error| SetupError::Tls(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(roots)
        .with_no_client_auth();
    if cfg!(feature = "fips") && !config.fips() {
        return Err(SetupError::Tls("the provider is not in FIPS mode".into()));
    }
    Ok(config)
}

pub(super) fn extra_roots(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    let mut roots = Vec::new();
    for certificate in CertificateDer::pem_slice_iter(pem) {
        let certificate = certificate.map_err(|error| SetupError::Roots(error.to_string()))?;
        let usable = RootCertStore::empty().add(certificate.clone());
        usable.map_err(|error| SetupError::Roots(error.to_string()))?;
        roots.push(certificate);
    }
    if roots.is_empty() && !pem.is_empty() {
        return Err(SetupError::Roots("no `BEGIN CERTIFICATE` block was found".into()));
    }
    Ok(roots)
}
