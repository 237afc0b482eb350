//! Whom to trust.

use std::sync::Arc;

use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs};

use crate::SetupError;

/// The TLS settings that webhooks are sent with: TLS 1.2 or 1.3 from aws-lc-rs, trusting the
/// system's roots and those in `extra_roots_pem`, which may be empty. No ALPN protocol is set.
///
/// # Errors
///
/// When `extra_roots_pem` is not PEM certificates; with the `fips` feature, also when the result
/// would not be in FIPS mode.
pub fn tls_client_config(extra_roots_pem: &[u8]) -> Result<ClientConfig, SetupError> {
    let mut roots = extra_roots(extra_roots_pem)?;
    let system = rustls_native_certs::load_native_certs();
    roots.add_parsable_certificates(system.certs);
    if roots.is_empty() {
        tracing::warn!(errors = ?system.errors, "no root certificates: HTTPS deliveries will fail");
    }
    let config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(|error| SetupError::Tls(error.to_string()))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    if cfg!(feature = "fips") && !config.fips() {
        return Err(SetupError::Tls("the provider is not in FIPS mode".into()));
    }
    Ok(config)
}

fn extra_roots(pem: &[u8]) -> Result<RootCertStore, SetupError> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(pem) {
        let certificate = certificate.map_err(|error| SetupError::Roots(error.to_string()))?;
        roots.add(certificate).map_err(|error| SetupError::Roots(error.to_string()))?;
    }
    if roots.is_empty() && !pem.is_empty() {
        return Err(SetupError::Roots("no `BEGIN CERTIFICATE` block was found".into()));
    }
    Ok(roots)
}
