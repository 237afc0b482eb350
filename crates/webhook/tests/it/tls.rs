use std::sync::Arc;

use hookgate_webhook::*;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd,
};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::support::*;

pub struct TestCa(CertifiedIssuer<'static, KeyPair>);

impl TestCa {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn trusted(&self) -> SenderBuilder {
        on_loopback().extra_roots_pem(self.0.pem().into())
    }

    pub async fn receiver(&self, host: &str) -> Receiver {
        self.receiver_valid(host, 2000, 4000).await
    }

    async fn receiver_valid(&self, host: &str, from_year: i32, to_year: i32) -> Receiver {
        Receiver::serve(vec![Act::say(OK)], Some(self.acceptor(host, from_year, to_year))).await
    }

    pub fn acceptor(&self, host: &str, from_year: i32, to_year: i32) -> TlsAcceptor {
        let mut params = CertificateParams::new([host.to_owned()]).unwrap();
        params.not_before = date_time_ymd(from_year, 1, 1);
        params.not_after = date_time_ymd(to_year, 1, 1);
        let key = KeyPair::generate().unwrap();
        acceptor(params.signed_by(&key, &self.0).unwrap().into(), &key)
    }
}

fn acceptor(certificate: CertificateDer<'static>, key: &KeyPair) -> TlsAcceptor {
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth().with_single_cert(vec![certificate], key);
    Arc::new(config.unwrap()).into()
}

/// A receiver with a certificate as `openssl req -x509` makes it, and that certificate in PEM.
async fn self_signed(common_name: &str, alt_names: &[&str], to_year: i32) -> (Receiver, String) {
    let alt_names: Vec<_> = alt_names.iter().map(|name| name.to_string()).collect();
    let (mut params, key) =
        (CertificateParams::new(alt_names).unwrap(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = date_time_ymd(to_year, 1, 1);
    let certificate = params.self_signed(&key).unwrap();
    let tls = acceptor(certificate.der().clone(), &key);
    (Receiver::serve(vec![Act::say(OK)], Some(tls)).await, certificate.pem())
}

#[tokio::test]
async fn a_self_signed_certificate_is_accepted_when_named_with_its_name_and_dates_checked() {
    let another_host = Some("TLS: the certificate is for another host");
    let cases: [(&str, &[&str], i32, Option<&str>); 8] = [
        ("Acme", &["receiver.test"], 4000, None),
        ("Receiver.test", &[], 4000, None),
        ("*.test", &[], 4000, None),
        ("other.test", &[], 4000, another_host),
        ("*.receiver.test", &[], 4000, another_host),
        ("receiver.test", &["other.test"], 4000, another_host),
        ("Acme", &["receiver.test"], 2001, Some("TLS: the certificate has expired")),
        ("receiver.test", &[], 2001, Some("TLS: the certificate has expired")),
    ];
    for (common_name, alt_names, to_year, error) in cases {
        let (receiver, pem) = self_signed(common_name, alt_names, to_year).await;
        let sender = on_loopback().extra_roots_pem(pem.into()).build().unwrap();
        let attempt = post(&sender, &receiver.url()).await;
        assert_eq!(attempt.error.as_deref(), error, "{common_name} {alt_names:?}");
    }
}

#[tokio::test]
async fn the_exceptions_are_for_exactly_the_named_certificate() {
    let (_, named) = self_signed("receiver.test", &["receiver.test"], 4000).await;
    let (lookalike, _) = self_signed("receiver.test", &["receiver.test"], 4000).await;
    let sender = on_loopback().extra_roots_pem(named.into()).build().unwrap();
    assert_eq!(
        post(&sender, &lookalike.url()).await.error.unwrap(),
        "TLS: the certificate is self-signed or a CA's own, and is not trusted"
    );

    let (ca, key) = (TestCa::new(), KeyPair::generate().unwrap());
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "receiver.test");
    let tls = acceptor(params.signed_by(&key, &ca.0).unwrap().into(), &key);
    let issued = Receiver::serve(vec![Act::say(OK)], Some(tls)).await;
    let attempt = post(&ca.trusted().build().unwrap(), &issued.url()).await;
    assert_eq!(attempt.error.unwrap(), "TLS: the certificate is for another host");
}

#[tokio::test]
async fn events_are_delivered_over_tls_on_one_connection() {
    let ca = TestCa::new();
    for host in ["receiver.test", "my_app.test", "127.0.0.1"] {
        let receiver = ca.receiver(host).await;
        let delivery = WebhookDelivery::new(ca.trusted().build().unwrap()).with_timeout(AMPLE);
        let delivery = delivery.with_egress_policy(EgressPolicy::default().allow_loopback());
        let to = WebhookRegistration::new("a", "acme", &receiver.url_on(host), SECRET).unwrap();
        let payload = payload();
        assert!(delivery.deliver(&to, &payload).await && delivery.deliver(&to, &payload).await);
        assert_eq!(receiver.counts(), (1, 2));
        assert_eq!(receiver.seen().bodies[0], payload.to_json().as_bytes());
        assert!(receiver.seen().heads[0].contains(&payload.sign(SECRET)));
    }
}

#[tokio::test]
async fn a_bad_certificate_is_a_transport_failure_that_says_which() {
    let ca = TestCa::new();
    let (trusting, wary) = (ca.trusted().build().unwrap(), on_loopback().build().unwrap());
    let cases = [
        (&trusting, ca.receiver("other.test").await, "the certificate is for another host"),
        (
            &trusting,
            ca.receiver_valid("receiver.test", 2000, 2001).await,
            "the certificate has expired",
        ),
        (
            &trusting,
            ca.receiver_valid("receiver.test", 3000, 4000).await,
            "the certificate is not valid yet",
        ),
        (&wary, ca.receiver("receiver.test").await, "the certificate's issuer is not trusted"),
    ];
    for (sender, receiver, reason) in cases {
        let attempt = post(sender, &receiver.url()).await;
        assert_eq!(
            (attempt.outcome, attempt.error),
            (Outcome::Retryable, Some(format!("TLS: {reason}")))
        );
        assert_eq!(receiver.counts().1, 0);
    }
}

#[tokio::test]
async fn a_connection_checked_for_one_name_does_not_serve_another() {
    let ca = TestCa::new();
    let (receiver, sender) = (ca.receiver("receiver.test").await, ca.trusted().build().unwrap());
    assert_eq!(post(&sender, &receiver.url()).await.error, None);
    let attempt = post(&sender, &receiver.url_on("other.test")).await;
    assert_eq!(attempt.error.unwrap(), "TLS: the certificate is for another host");
}

#[tokio::test]
async fn the_systems_roots_are_trusted_and_may_be_absent() {
    let ca = TestCa::new();
    let url = ca.receiver("receiver.test").await.url();
    let none = [("SSL_CERT_FILE", "/no/such/file"), ("SSL_CERT_DIR", "/no/such/folder")];
    let without_roots = post_with_environment(&url, &none).await;
    assert_eq!(without_roots, "TLS: the certificate's issuer is not trusted");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, ca.0.pem()).unwrap();
    let system = [("SSL_CERT_FILE", file.path().to_str().unwrap()), none[1]];
    assert_eq!(post_with_environment(&url, &system).await, "");
}

#[test]
fn extra_roots_must_be_certificates_but_may_have_crlf() {
    let not_der = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    for pem in ["not a certificate", not_der] {
        assert!(matches!(
            on_loopback().extra_roots_pem(pem.into()).build(),
            Err(SetupError::Roots(_))
        ));
    }
    assert!(tls_client_config(TestCa::new().0.pem().replace('\n', "\r\n").as_bytes()).is_ok());
}

#[tokio::test]
async fn the_deadline_covers_a_stalled_handshake() {
    let never_accepts = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", never_accepts.local_addr().unwrap());
    let attempt = expire_once(&on_loopback().build().unwrap(), &url, || true).await;
    assert_eq!(attempt.error.unwrap(), "timed out after 60 s");
}

#[tokio::test]
async fn https_to_a_plain_port_says_so() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await?;
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await?;
        stream.read_to_end(&mut Vec::new()).await
    });
    let attempt = post(&on_loopback().build().unwrap(), &url).await;
    assert_eq!(attempt.error.unwrap(), "TLS: the reply is not TLS; is this port for plain HTTP?");
}
