//! libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::sync::Arc;

use hookgate_webhook::TrustedCertificates;
use rustls::{
    ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::WebPkiSupportedAlgorithms,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use tokio_postgres::config::SslMode;

#[derive(Default)]
pub(super) struct TlsOptions {
    mode: Option<String>,
    roots: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
}

impl TlsOptions {
    /// Returns false for a parameter that is not about TLS.
    pub fn set(&mut self, name: &str, value: &str) -> bool {
        let option = match name {
            "sslmode" => &mut self.mode,
            "sslrootcert" => &mut self.roots,
            "sslcert" => &mut self.certificate,
            "sslkey" => &mut self.key,
            _ => return false,
        };
        *option = Some(value.into());
        true
    }

    pub fn build(self) -> Result<(SslMode, ClientConfig), String> {
        let default =
            if self.roots.as_deref() == Some("system") { "verify-full" } else { "prefer" };
        let named = self.mode.as_deref().unwrap_or(default).to_ascii_lowercase();
        let (mode, check_chain, check_name) = match named.as_str() {
            "disable" => (SslMode::Disable, false, false),
            "allow" | "prefer" => (SslMode::Prefer, self.roots.is_some(), false),
            "require" => (SslMode::Require, self.roots.is_some(), false),
            "verify-ca" => (SslMode::Require, true, false),
            "verify-full" => (SslMode::Require, true, true),
            _ => {
                return Err(
                    "sslmode must be disable, allow, prefer, require, verify-ca or verify-full"
                        .into(),
                );
            }
        };
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = Verifier {
            roots: check_chain.then(|| self.trusted(check_name)).transpose()?,
            check_name,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| format!("TLS cannot be set up: {error}"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match (&self.certificate, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_file(key)
                    .map_err(|error| format!("sslkey cannot be read: {error}"))?;
                let chain = certificates("sslcert", certificate)?;
                builder
                    .with_client_auth_cert(chain, key)
                    .map_err(|error| format!("sslcert cannot be used: {error}"))?
            }
            _ => return Err("sslcert and sslkey must be given together".into()),
        };
        Ok((mode, config))
    }

    fn trusted(&self, check_name: bool) -> Result<TrustedCertificates, String> {
        let certificates = match self.roots.as_deref() {
            // Anyone can get a certificate from a public authority, for a name of their own.
            None | Some("system") if !check_name => {
                return Err("sslmode needs sslrootcert to name a file; \
                    the system's roots go only with verify-full"
                    .into());
            }
            None | Some("system") => rustls_native_certs::load_native_certs().certs,
            Some(path) => certificates("sslrootcert", path)?,
        };
        Ok(TrustedCertificates::new(certificates))
    }
}

fn certificates(parameter: &str, path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| format!("{parameter} cannot be read: {error}"))?;
    if found.is_empty() {
        return Err(format!("{parameter} holds no certificate in PEM"));
    }
    Ok(found)
}

/// Checks as much of the server's certificate as the mode asks for.
#[derive(Debug)]
struct Verifier {
    roots: Option<TrustedCertificates>,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            roots.check_issuer(certificate, intermediates, now)?;
            if self.check_name {
                roots.check_name(certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
