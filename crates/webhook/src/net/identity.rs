//! The roots and the client certificate of one receiver.

use std::{fmt, sync::Arc};

use aws_lc_rs::digest::{Context, SHA256};
use jiff::Timestamp;
use rustls::{
    ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    client::{
        Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use x509_cert::{Certificate, der::Decode};

use super::tls::extra_roots;
use crate::TrustedCertificates;

/// How to shake hands with one receiver. A connection is reused only under an equal identity.
#[derive(Clone)]
pub struct TlsIdentity {
    /// Of all that it was made from.
    pub(super) digest: [u8; 32],
    roots: Option<Arc<TrustedCertificates>>,
    client: Option<(Arc<CertifiedKey>, Timestamp)>,
}

/// A part of an identity that cannot be used. The message never shows a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{part}: {problem}")]
#[non_exhaustive]
pub struct InvalidIdentity {
    /// `ca`, `certificate` or `key`.
    pub part: &'static str,
    /// What is wrong with it.
    pub problem: String,
}

fn invalid(part: &'static str, problem: impl ToString) -> InvalidIdentity {
    InvalidIdentity { part, problem: problem.to_string() }
}

impl TlsIdentity {
    /// All are PEM. `ca` is trusted beside the sender's own roots. `client` is a certificate, which its
    /// intermediates may follow, and its private key.
    ///
    /// # Errors
    ///
    /// When a part cannot be read, or the key is not the certificate's.
    pub fn new(ca: Option<&str>, client: Option<(&str, &str)>) -> Result<Self, InvalidIdentity> {
        let mut digest = Context::new(&SHA256);
        for part in
            [ca, client.map(|it| it.0), client.map(|it| it.1)].map(Option::unwrap_or_default)
        {
            digest.update(&part.len().to_be_bytes());
            digest.update(part.as_bytes());
        }
        let roots = ca.map(|pem| extra_roots(pem.as_bytes()).map_err(|error| invalid("ca", error)));
        Ok(Self {
            digest: digest.finish().as_ref().try_into().expect("SHA-256 gives 32 bytes"),
            roots: roots.transpose()?.map(|roots| TrustedCertificates::new(roots).into()),
            client: client
                .map(|(certificate, key)| client_certificate(certificate, key))
                .transpose()?,
        })
    }

    /// When its client certificate expires.
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.client.as_ref().map(|(_, expires_at)| *expires_at)
    }

    pub(super) fn config(
        &self,
        usual: &ClientConfig,
        usual_roots: &Arc<TrustedCertificates>,
    ) -> ClientConfig {
        let mut config = usual.clone();
        // A resumed session would carry one identity's trust and certificate over to another.
        config.resumption = Resumption::disabled();
        if let Some(own) = self.roots.clone() {
            config.dangerous().set_certificate_verifier(Arc::new(EitherRoots {
                own,
                usual: usual_roots.clone(),
            }));
        }
        if let Some((key, _)) = &self.client {
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(key.clone()));
        }
        config
    }
}

impl fmt::Debug for TlsIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TlsIdentity").finish_non_exhaustive()
    }
}

fn client_certificate(
    certificate: &str,
    key: &str,
) -> Result<(Arc<CertifiedKey>, Timestamp), InvalidIdentity> {
    let unreadable = || invalid("certificate", "must be PEM, with a `BEGIN CERTIFICATE` block");
    let chain =
        CertificateDer::pem_slice_iter(certificate.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain = chain.map_err(|_| unreadable())?;
    let leaf =
        chain.first().and_then(|leaf| Certificate::from_der(leaf).ok()).ok_or_else(unreadable)?;
    let end = leaf.tbs_certificate.validity.not_after.to_unix_duration().as_secs();
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
        .map_err(|_| invalid("key", "must be a private key in PEM, without a password"))?;
    let certified =
        CertifiedKey::from_der(chain, key, &default_provider()).map_err(|error| match error {
            Error::InconsistentKeys(_) => invalid("key", "does not match the certificate"),
            Error::InvalidCertificate(_) => invalid("certificate", error),
            other => invalid("key", other),
        })?;
    Ok((certified.into(), Timestamp::from_second(end as i64).unwrap_or(Timestamp::MAX)))
}

#[derive(Debug)]
struct EitherRoots {
    own: Arc<TrustedCertificates>,
    usual: Arc<TrustedCertificates>,
}

impl ServerCertVerifier for EitherRoots {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verify = |roots: &TrustedCertificates| {
            roots.verify_server_cert(certificate, intermediates, name, ocsp, now)
        };
        verify(&self.own).or_else(|error| verify(&self.usual).map_err(|_| error))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
