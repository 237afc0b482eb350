//! An endpoint's own roots and client certificate, against a receiver that demands one.

use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::{Value, json};

use crate::support::*;

fn der(tls: &Value) -> Option<Vec<u8>> {
    Some(CertificateDer::from_pem_slice(text(&tls["certificate"]).as_bytes()).unwrap().to_vec())
}

/// Publishes to the endpoint alone, and returns the delivery after its one attempt.
fn attempt(api: &Api, endpoint: &str) -> Value {
    api.await_attempts(&text(&api.publish(endpoint, json!({}))["deliveries"][0]["id"]), 1)
}

fn add(api: &Api, id: &str, receiver: &Receiver, tls: &Value) {
    api.endpoint(
        &receiver.url,
        json!({"id": id, "events": [id], "tls": tls, "retry": retry(1, 0.0)}),
    );
}

#[test]
fn no_connection_or_session_is_shared_with_another_identity() {
    let (authority, server) = (Authority::new(), Server::dev());
    let (receiver, acme) = (authority.demanding_receiver(), server.new_tenant("acme"));
    let [first, second, third] = [(); 3].map(|()| authority.client());
    let identities =
        [(&*server, "first", &first), (&server, "second", &second), (&acme, "first", &third)];
    identities.iter().for_each(|(api, id, tls)| add(api, id, &receiver, tls));
    add(&server, "anonymous", &receiver, &json!({"ca": authority.pem()}));
    add(&server, "distrustful", &receiver, &merged(first.clone(), &json!({"ca": null})));

    for _ in 0..2 {
        for (api, id, tls) in identities {
            assert_eq!(attempt(api, id)["status"], "succeeded");
            assert_eq!(receiver.seen().pop().unwrap().client_certificate, der(tls), "{id}");
        }
        for id in ["anonymous", "distrustful"] {
            assert_includes(
                &attempt(&server, id),
                json!({"status": "dead", "last_http_status": null}),
            );
        }
    }
    assert_eq!(receiver.count(), 6);
}

#[test]
fn a_renewed_or_removed_certificate_takes_effect_although_a_connection_is_open() {
    let (authority, server) = (Authority::new(), Server::dev());
    let (receiver, renewed) = (authority.demanding_receiver(), authority.client());
    add(&server, "e", &receiver, &authority.client());
    assert_eq!(attempt(&server, "e")["status"], "succeeded");
    server.patch("/endpoints/e", json!({"tls": renewed})).expect(200);
    server.call("POST /endpoints/e/test").expect(200);
    assert_eq!(receiver.seen()[1].client_certificate, der(&renewed));

    server.patch("/endpoints/e", json!({"tls": {"ca": authority.pem()}})).expect(200);
    assert_eq!(attempt(&server, "e")["status"], "dead");
}

#[test]
fn the_certificate_stays_behind_when_a_script_or_a_change_leads_to_another_origin() {
    let authority = Authority::new();
    let server = authority.server(&[]);
    let [home, elsewhere] = [(); 2].map(|()| authority.demanding_receiver());
    add(&server, "e", &home, &authority.client());
    let script = format!("const handler = it => ({{...it, url: '{}'}})", elsewhere.url);
    server.patch("/endpoints/e", json!({"transform": script})).expect(200);
    assert_eq!(attempt(&server, "e")["status"], "dead");

    let moved = server.patch("/endpoints/e", json!({"transform": null, "url": elsewhere.url}));
    assert!(moved.expect(200)["tls"].is_null());
    assert_eq!((&attempt(&server, "e")["status"], elsewhere.count()), (&json!("dead"), 0));
}

#[test]
fn an_endpoint_shows_when_its_certificate_expires_and_never_its_key() {
    let (authority, server) = (Authority::new(), Server::dev());
    let (receiver, tls) = (authority.demanding_receiver(), authority.client());
    add(&server, "e", &receiver, &tls);
    let shown = server.get("/endpoints/e").expect(200)["tls"].take();
    assert!(text(&shown["expires_at"]).starts_with("3000-01-01T"), "{shown}");
    assert!(!shown.to_string().contains("PRIVATE"));
    assert!(!server.install.stores(text(&tls["key"]).lines().nth(2).unwrap()));

    server.patch("/endpoints/e", json!({"tls": merged(tls, &json!({"key": null}))})).expect(200);
    assert_eq!(attempt(&server, "e")["status"], "succeeded");
}

#[test]
fn parts_that_do_not_fit_are_refused_by_name() {
    let (authority, server) = (Authority::new(), Server::dev());
    let (receiver, tls) = (authority.demanding_receiver(), authority.client());
    for (field, change) in [
        ("tls.key", json!({"key": authority.client()["key"]})),
        ("tls.key", json!({"key": null})),
        ("tls.key", json!({"key": "not PEM"})),
        ("tls.certificate", json!({"certificate": null})),
        ("tls.certificate", json!({"certificate": text(&tls["certificate"]) + &text(&tls["key"])})),
        ("tls.ca", json!({"ca": "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"})),
    ] {
        let endpoint = json!({"url": receiver.url, "tls": merged(tls.clone(), &change)});
        server.post("/endpoints", endpoint).expect_invalid(field);
    }
}
