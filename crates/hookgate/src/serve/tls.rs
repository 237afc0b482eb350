//! The listeners' certificate, which is read again whenever its files change.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::{ClientHello, ParsedCertificate, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

/// Reading two small files is cheap, and works for every way of renewing them.
const LOOK_EVERY: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Certificate {
    chain_file: PathBuf,
    key_file: PathBuf,
    current: RwLock<Arc<CertifiedKey>>,
}

impl Certificate {
    pub fn read(chain_file: &Path, key_file: &Path) -> Result<Arc<Self>> {
        let current = Arc::new(read(chain_file, key_file)?).into();
        Ok(Arc::new(Self { chain_file: chain_file.into(), key_file: key_file.into(), current }))
    }

    pub fn acceptor(self: &Arc<Self>) -> Result<TlsAcceptor> {
        let mut config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }

    pub fn is_valid_for(&self, host: &str) -> bool {
        let current = self.current.read();
        let parsed = current.cert.first().and_then(|own| ParsedCertificate::try_from(own).ok());
        let name = ServerName::try_from(host.trim_matches(['[', ']'])).ok();
        parsed
            .zip(name)
            .is_some_and(|(own, name)| rustls::client::verify_server_name(&own, &name).is_ok())
    }

    /// A renewal writes two files, so for a moment they may not match. The old pair stays meanwhile.
    pub async fn keep_current(self: Arc<Self>) {
        let mut last_fault = String::new();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            match hookgate_gateway::off_thread(|| read(&self.chain_file, &self.key_file)) {
                Ok(found) if found.cert == self.current.read().cert => last_fault.clear(),
                Ok(found) => {
                    *self.current.write() = found.into();
                    tracing::info!("serving a new TLS certificate");
                }
                Err(fault) if format!("{fault:#}") == last_fault => {}
                Err(fault) => {
                    last_fault = format!("{fault:#}");
                    tracing::warn!(error = last_fault, "still serving the earlier TLS certificate");
                }
            }
        }
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}

fn read(chain_file: &Path, key_file: &Path) -> Result<CertifiedKey> {
    let text = |flag, path: &Path| {
        let text = fs::read_to_string(path)
            .with_context(|| format!("cannot read {flag} {}", path.display()))?;
        anyhow::Ok(text.trim_start_matches('\u{feff}').to_owned())
    };
    let chain: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(text("--tls-cert", chain_file)?.as_bytes()).collect();
    let chain = chain
        .ok()
        .filter(|chain| !chain.is_empty())
        .context("--tls-cert holds no certificate in PEM")?;
    // The parser's own error could quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(text("--tls-key", key_file)?.as_bytes()).ok();
    let key = key.context("--tls-key holds no private key in PEM, or one that has a passphrase")?;
    CertifiedKey::from_der(chain, key, &default_provider()).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => {
            anyhow!("--tls-key is not the key of the first certificate in --tls-cert")
        }
        other => anyhow!("cannot use --tls-cert and --tls-key: {other}"),
    })
}
