//! Which failures an endpoint retries.

use super::*;

fn attempts_until_dead(server: &Server, url: &str, fields: Value) -> Value {
    let id = server.endpoint(url, merged(json!({"retry": retry(3, 0.0)}), &fields));
    let count = server.await_status(&server.publish_one(), "dead")["attempt_count"].clone();
    server.delete(&format!("/endpoints/{id}")).expect(204);
    count
}

#[test]
fn any_retries_every_4xx_but_410() {
    let server = Server::dev();
    for (status, retry_on, attempts) in
        [(404, "any", 3), (408, " ANY", 3), (410, "any", 1), (404, "transient", 1)]
    {
        let (receiver, fields) = (Receiver::answering(status), json!({"retry_on": retry_on}));
        assert_eq!(attempts_until_dead(&server, &receiver.url, fields), attempts, "{status}");
    }
}

#[test]
fn any_never_retries_a_blocked_address() {
    // Without --dev the name is blocked, and even a broken guard would only reach this receiver.
    let (server, receiver) = (Install::new().start(&["--allow-http"]), Receiver::answering(200));
    let url = format!("http://localhost:{}/", receiver.address.port());
    assert_eq!(attempts_until_dead(&server, &url, json!({"retry_on": "any"})), 1);
    assert_eq!(receiver.count(), 0);
}

#[test]
fn the_default_is_the_servers_and_for_a_forwarding_endpoint_any() {
    for (flags, default) in [(&[][..], "transient"), (&["--default-retry-on", "any"], "any")] {
        let (server, receiver) = (Server::dev_with(flags), Receiver::answering(404));
        server.endpoint(&receiver.url, json!({}));
        server.endpoint(&receiver.url, json!({"source_id": server.source("secret")}));
        assert_eq!(column(&server.list("/endpoints"), "retry_on"), [default, "any"]);
    }
}

#[test]
fn a_forwarding_endpoint_can_be_told_to_give_up_on_a_4xx() {
    let (server, receiver) = (Server::dev(), Receiver::answering(404));
    let source = server.source("secret");
    server.endpoint(&receiver.url, json!({"source_id": source, "retry_on": "transient"}));
    server.receive(source, "secret", &event("1")).expect(201);
    assert_eq!(server.await_list("/dead-letters", 1)[0]["attempts"], 1);
}
