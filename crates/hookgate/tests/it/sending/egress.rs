//! The guard, as the operator's settings shape it. Every address is a test's own receiver's.

use super::*;

const BLOCKED: &str = "Blocked SSRF destination:";

#[track_caller]
fn assert_blocked(api: &Api, url: &str) {
    let problem = api.post("/endpoints", json!({"url": url})).expect_invalid("url");
    assert!(text(&problem["detail"]).starts_with(BLOCKED), "{url}: {problem}");
}

#[test]
fn loopback_in_any_spelling_is_refused_when_it_is_registered() {
    let (server, receiver) = (Install::new().start(&["--allow-http"]), Receiver::answering(200));
    let port = receiver.address.port();
    for host in ["127.0.0.1", "2130706433", "0177.0.0.1", "0x7f.1", "[::ffff:127.0.0.1]"] {
        assert_blocked(&server, &format!("https://{host}:{port}/"));
        assert_blocked(&server, &format!("http://{host}:{port}/"));
    }
    assert!(server.list("/endpoints").is_empty());
}

#[test]
fn the_operators_range_is_for_the_default_tenant_and_does_not_allow_plain_http() {
    let server = Install::new().start(&["--egress-allow", "127.0.0.1/32"]);
    let receiver = Receiver::answering(200);
    let over_tls = receiver.url.replace("http:", "https:");
    server.endpoint(&over_tls, json!({}));
    assert_blocked(&server, &receiver.url);
    assert_blocked(&server.new_tenant("acme"), &over_tls);
}

#[test]
fn a_tenants_range_is_checked_at_each_attempt_even_with_a_connection_open() {
    let server = Install::new().start(&["--allow-http", "--egress-allow", "127.0.0.1"]);
    let (acme, receiver) = (server.new_tenant("acme"), Receiver::answering(200));
    let allow = |ranges| server.patch("/tenants/acme", json!({"egress_allow": ranges})).expect(200);
    allow(json!(["127.0.0.1/32"]));
    for tenant in [&*server, &acme] {
        tenant.endpoint(&receiver.url, json!({"id": "hook"}));
        deliver(tenant, &receiver, json!({}));
    }

    allow(json!([]));
    acme.publish_one();
    let letter = &acme.await_list("/dead-letters", 1)[0];
    assert_includes(letter, json!({"attempts": 1, "last_http_status": null}));
    assert!(text(&letter["last_error"]).starts_with(BLOCKED));
    assert!(
        text(&acme.call("POST /endpoints/hook/test").expect(200)["error"]).starts_with(BLOCKED)
    );
    assert_eq!(receiver.count(), 2);
}
