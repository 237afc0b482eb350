//! A private CA, with receivers and clients that it vouches for.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
use rustls::{
    RootCertStore, ServerConfig,
    crypto::aws_lc_rs::default_provider,
    pki_types::PrivateKeyDer,
    server::{WebPkiClientVerifier, danger::ClientCertVerifier},
};
use serde_json::{Value, json};

use super::{Answer, Install, Receiver, Server};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn receiver(&self, name: &str, until_year: i32) -> Receiver {
        self.serve(name, until_year, WebPkiClientVerifier::no_client_auth())
    }

    /// A receiver that takes only clients with a certificate from this authority.
    pub fn demanding_receiver(&self) -> Receiver {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let clients =
            WebPkiClientVerifier::builder_with_provider(roots.into(), default_provider().into());
        self.serve("127.0.0.1", 4000, clients.build().unwrap())
    }

    /// An endpoint's `tls`, with a new certificate that lasts until the year 3000.
    pub fn client(&self) -> Value {
        let (certificate, key) = self.issue("client.test", 3000);
        json!({"ca": self.pem(), "certificate": certificate.pem(), "key": key.serialize_pem()})
    }

    /// A server that trusts it, and has these variables.
    pub fn server(&self, variables: &[(&str, &str)]) -> Server {
        let install = Install::new();
        std::fs::write(install.path("ca.pem"), self.pem()).unwrap();
        let flags = ["serve", "--egress-allow", "127.0.0.1", "--ca-file", "ca.pem"];
        install.run(install.command(&flags).envs(variables.iter().copied()))
    }

    fn issue(&self, name: &str, until_year: i32) -> (rcgen::Certificate, KeyPair) {
        let mut params = CertificateParams::new([name.into()]).unwrap();
        params.not_after = date_time_ymd(until_year, 1, 1);
        let key = KeyPair::generate().unwrap();
        (params.signed_by(&key, &self.0).unwrap(), key)
    }

    fn serve(&self, name: &str, until_year: i32, clients: Arc<dyn ClientCertVerifier>) -> Receiver {
        let (certificate, key) = self.issue(name, until_year);
        let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
        let tls = ServerConfig::builder_with_provider(default_provider().into());
        let tls =
            tls.with_safe_default_protocol_versions().unwrap().with_client_cert_verifier(clients);
        let tls = tls.with_single_cert(vec![certificate.into()], key).unwrap();
        Receiver::start(Some(tls), |_| Answer::Status(200))
    }
}
