//! A self-signed certificate as `openssl req -x509 -subj /CN=…` makes it, named by `--ca-file`.

use std::{fs, process::Stdio};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, crypto::aws_lc_rs::default_provider, pki_types::PrivateKeyDer};
use serde_json::json;

use crate::support::*;

/// A receiver, and its certificate in PEM.
fn self_signed() -> (Receiver, String) {
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, "127.0.0.1");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let certificate = params.self_signed(&key).unwrap();
    let tls = ServerConfig::builder_with_provider(default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let tls = tls.with_single_cert(vec![certificate.der().clone()], key).unwrap();
    (Receiver::start(Some(tls), |_| Answer::Status(200)), certificate.pem())
}

#[test]
fn the_server_accepts_exactly_that_certificate() {
    let (install, (receiver, pem), (lookalike, _)) = (Install::new(), self_signed(), self_signed());
    fs::write(install.path("own.pem"), pem).unwrap();
    let server = install.start(&["--dev", "--ca-file", "own.pem"]);
    server.endpoint(&receiver.url, json!({"id": "hook", "retry": retry(1, 1.0)}));
    server.await_status(&server.publish_one(), "succeeded");

    server.patch("/endpoints/hook", json!({"url": lookalike.url})).expect(200);
    let delivery = server.await_status(&server.publish_one(), "dead");
    assert!(text(&delivery["last_error"]).contains("self-signed"), "{delivery}");
}

#[test]
fn listen_accepts_it_too() {
    let (server, (receiver, pem)) = (Server::dev(), self_signed());
    fs::write(server.install.path("own.pem"), pem).unwrap();
    let source = server.source("secret");
    server.receive(source, "secret", &event("first")).expect(201);

    let mut listen = server.install.command(&["listen", &source.to_string(), "--after", "0"]);
    listen.args(["--to", &receiver.url, "--ca-file", "own.pem"]);
    listen.args(["--gateway", &server.url, "--key", &server.key]);
    let mut listen = listen.stdout(Stdio::null()).spawn().unwrap();
    let passed_on =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| receiver.await_requests(1)));
    listen.kill().and_then(|()| listen.wait()).unwrap();
    let seen = passed_on.unwrap().remove(0);
    assert_eq!((seen.text(), seen.header("accept")), (event("first"), Some("*/*")));
}
