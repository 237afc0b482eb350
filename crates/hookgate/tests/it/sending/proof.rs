//! What an attempt shows of the request that it sent.

use std::collections::HashSet;

use super::{wire::request_of, *};

const STANDARD_SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

#[track_caller]
fn attempts(api: &Api, delivery: &str, count: usize) -> Vec<Value> {
    api.await_attempts(delivery, count)["attempts"].as_array().unwrap().clone()
}

#[test]
fn each_attempt_shows_what_it_sent_whatever_changes_afterwards() {
    let receiver =
        Receiver::scripted(|seen| Answer::Status(if seen.index == 0 { 500 } else { 200 }));
    let mut server = Server::dev();
    let [first_url, second_url] =
        ["one?token=a", "two"].map(|path| format!("http://{}/{path}", receiver.address));
    server.endpoint(
        &first_url.replace("//", "//ann:password@"),
        json!({"id": "hook", "retry": retry(3, 0.01), "headers": {"X-Api-Key": "header-token"}}),
    );
    let delivery = server.publish_one();
    server.await_status(&delivery, "succeeded");

    let change = json!({"url": second_url, "format": "standard", "secret": STANDARD_SECRET, "headers": {"X-New": "token"}});
    server.patch("/endpoints/hook", change).expect(200);
    server.post("/endpoints/hook/rotate-secret", json!({})).expect(200);
    server.post(&format!("/deliveries/{delivery}/resend"), json!({})).expect(202);
    let shown = attempts(&server, &delivery, 3);
    assert_eq!(column(&shown, "trigger"), ["scheduled", "scheduled", "manual"]);
    assert_eq!(column(&shown, "url"), [&*first_url, &first_url, &second_url]);
    assert_eq!(column(&shown, "address"), ["127.0.0.1"; 3]);
    assert_eq!(HashSet::<_>::from_iter(column(&shown, "id")).len(), 3);
    for (attempt, seen) in shown.iter().zip(receiver.seen()) {
        assert_eq!(attempt["request"], request_of(&seen, &["authorization", "x-api-key", "x-new"]));
    }

    server.post("/endpoints/hook/rotate-secret", json!({"overlap_seconds": 0})).expect(200);
    server.patch("/endpoints/hook", json!({"format": "nextpdf"})).expect(200);
    assert!(server.terminate().success());
    let server = server.install.start(&["--dev", "--header-prefix", "X-Acme"]);
    server.post(&format!("/deliveries/{delivery}/resend"), json!({})).expect(202);
    let later = attempts(&server, &delivery, 4);
    assert_eq!(later[..3], shown);
    assert_eq!(later[3]["request"], request_of(&receiver.seen()[3], &["authorization", "x-new"]));
    assert!(later[3]["request"]["headers"]["x-acme-signature"].is_string());
    let in_other_format =
        json!({text(&later[2]["request"]["body_sha256"]): receiver.seen()[2].text()});
    assert_eq!(
        server.get(&format!("/deliveries/{delivery}")).json["earlier_bodies"],
        in_other_format
    );
}

#[test]
fn a_read_key_sees_neither_the_url_nor_the_signature() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&format!("http://{}/path-token", receiver.address), json!({}));
    let delivery = server.publish_one();
    let attempt = &attempts(&server.new_key(json!({"scope": "read"})), &delivery, 1)[0];
    assert_eq!(attempt["url"], format!("http://{}/[hidden]", receiver.address));
    assert_eq!(attempt["request"], request_of(&receiver.seen()[0], &["x-nextpdf-signature"]));
    assert!(
        !query(&server, "SELECT settings FROM endpoint_versions").concat().contains("path-token")
    );
}

#[test]
fn a_test_send_shows_its_request_too() {
    let (server, receiver) = sending_to(200, json!({}));
    let attempt = server.post("/endpoints/hook/test", json!({})).expect(200);
    let request = request_of(&receiver.seen()[0], &[]);
    assert_includes(
        &attempt,
        json!({"trigger": "manual", "address": "127.0.0.1", "request": request}),
    );
}

#[test]
fn a_forwarded_event_names_its_source_and_itself_and_its_query_is_shown_redacted() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let [_, source] = [(); 2].map(|()| server.source("secret"));
    let url = format!("http://{}/in", receiver.address);
    server.endpoint(&url, json!({"source_id": source, "forward_query": true}));
    let body = event("theirs");
    let signature = format!("sha256={}", hmac_hex("secret", body.as_bytes()));
    let sender = server.with_key("").with_header("X-Webhook-Signature", &signature);
    let path = format!("/sources/{source}/receive?shop=7&token=hush");
    sender.with_header("Hookgate-Event-Id", "999").send("POST", &path, &body).expect(201);

    let seen = &receiver.await_requests(1)[0];
    assert_eq!(seen.target, "/in?shop=7&token=hush");
    assert_eq!(seen.header("hookgate-source-id"), Some(&*source.to_string()));
    assert_eq!(seen.header("hookgate-event-id"), Some(&*text(&server.list("/events")[0]["id"])));
    assert_includes(
        &attempts(&server, seen.delivery_id(), 1)[0],
        json!({"url": format!("{url}?shop=7&token=[redacted]"), "request": request_of(seen, &[])}),
    );
}

#[test]
fn earlier_settings_open_under_a_new_master_key_and_are_erased_with_their_tenant() {
    let (install, receiver) = (Install::sqlite(), Receiver::answering(200));
    let mut server = install.start(&["--dev"]);
    let acme = server.new_tenant("acme");
    acme.endpoint(&receiver.url, json!({"id": "hook"}));
    let delivery = acme.publish_one();
    let shown = attempts(&acme, &delivery, 1);
    acme.post("/endpoints/hook/rotate-secret", json!({})).expect(200);
    assert!(server.terminate().success());

    let rotation = install.command(&["rotate-master-key"]).output().unwrap();
    assert!(rotation.status.success(), "{rotation:?}");
    let server = install.start(&["--dev"]);
    assert_eq!(attempts(&server.for_tenant("acme"), &delivery, 1), shown);
    assert_eq!(row_count(&server, "endpoint_versions"), 2);
    server.delete("/tenants/acme").expect(204);
    assert_eq!(row_count(&server, "endpoint_versions"), 0);
}

#[test]
fn a_delivery_whose_payload_is_gone_dies_unsent_and_does_not_count_against_its_endpoint() {
    let (server, receiver) = sending_to(200, json!({"paused": true, "retry_on": "any"}));
    let delivery = server.publish_one();
    query(&server, "DELETE FROM message_payloads");
    server.patch("/endpoints/hook", json!({"paused": false})).expect(200);

    let dead = server.await_status(&delivery, "dead");
    assert!(text(&dead["explanation"]["happened"]).contains("missing or damaged"));
    assert_includes(&dead["attempts"][0], json!({"url": null, "request": null}));
    assert!(text(&server.list("/dead-letters")[0]["last_error"]).contains("missing or damaged"));
    let health = &server.get("/endpoints/hook").expect(200)["health"];
    assert_includes(health, json!({"status": "healthy", "consecutive_failures": 0}));
    assert_eq!(receiver.count(), 0);
}
