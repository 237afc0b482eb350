//! Which servers' certificates are accepted.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// Accepts a server's certificate that one of these has issued, or that is itself one of these.
///
/// `openssl req -x509` makes a certificate that calls itself a CA, and may name its host only as
/// the common name. rustls refuses both in a server, while curl and libpq accept them. They are
/// accepted here for exactly the trusted certificates, whose name and dates are still checked.
#[derive(Debug)]
pub struct TrustedCertificates {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl TrustedCertificates {
    /// Trusts those of `certificates` that can be parsed.
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms;
        Self { certificates, roots, algorithms }
    }

    /// Checks everything about a server's certificate but its name.
    ///
    /// # Errors
    ///
    /// When it is not trusted, or not valid at the time `now`.
    pub fn check_issuer(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        let (parsed, algorithms) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            algorithms,
        ) {
            // This is how rustls refuses a CA as a server, once it has checked the dates.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.certificates.contains(certificate) =>
            {
                Ok(())
            }
            verdict => verdict,
        }
    }

    /// Checks the name in a server's certificate.
    ///
    /// # Errors
    ///
    /// When it is for another host.
    pub fn check_name(
        &self,
        certificate: &CertificateDer<'_>,
        name: &ServerName<'_>,
    ) -> Result<(), Error> {
        match verify_server_name(&ParsedCertificate::try_from(certificate)?, name) {
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
                presented,
                ..
            })) if presented.is_empty()
                && self.certificates.contains(certificate)
                && common_name(certificate).is_some_and(|own| covers(&own, &name.to_str())) =>
            {
                Ok(())
            }
            verdict => verdict,
        }
    }
}

/// Searching the subject for the attribute is enough, since the certificate is a trusted one.
fn common_name(certificate: &CertificateDer<'_>) -> Option<String> {
    const OBJECT_ID: [u8; 5] = [0x06, 0x03, 0x55, 0x04, 0x03];
    let mut parsed = RootCertStore::empty();
    parsed.add(certificate.clone()).ok()?;
    let subject = &parsed.roots.first()?.subject;
    let start = subject.windows(OBJECT_ID.len()).rposition(|bytes| bytes == OBJECT_ID)?;
    let [_string_type, length, text @ ..] = &subject[start + OBJECT_ID.len()..] else {
        return None;
    };
    String::from_utf8(text.get(..usize::from(*length))?.to_vec()).ok()
}

fn covers(common_name: &str, host: &str) -> bool {
    let host = host.trim_end_matches('.');
    match (common_name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, parent))) => domain.eq_ignore_ascii_case(parent),
        _ => common_name.eq_ignore_ascii_case(host),
    }
}

impl ServerCertVerifier for TrustedCertificates {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check_issuer(certificate, intermediates, now)?;
        self.check_name(certificate, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
