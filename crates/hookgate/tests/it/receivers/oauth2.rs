//! Bearer tokens from a scripted token endpoint.

use std::{thread::sleep, time::Duration};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

fn token(number: usize, expires_in: &Value) -> Answer {
    let reply = json!({"access_token": format!("hush-token-{number}"), "expires_in": expires_in});
    Answer::Full(200, String::new(), reply.to_string().into())
}

/// Its tokens are numbered from 0.
fn issuer(expires_in: Value) -> Receiver {
    Receiver::scripted(move |seen| token(seen.index, &expires_in))
}

fn client_of(token_url: &str) -> Value {
    json!({"token_url": token_url, "client_id": "a:b", "client_secret": "hush-é &", "scope": "x y"})
}

fn sending(issuer: &Receiver, receiver: &Receiver) -> Server {
    let server = Server::dev_with(&["--log-level", "debug"]);
    let fields = json!({"id": "e", "oauth2": client_of(&issuer.url), "retry": retry(4, 0.01)});
    server.endpoint(&receiver.url, fields);
    server
}

fn tokens_seen(receiver: &Receiver) -> Vec<usize> {
    let number = |seen: &Seen| {
        seen.header("authorization").unwrap().strip_prefix("Bearer hush-token-").unwrap().parse()
    };
    receiver.seen().iter().map(|seen| number(seen).unwrap()).collect()
}

fn deliver(api: &Api) -> Value {
    api.await_status(&api.publish_one(), "succeeded")
}

#[test]
fn one_fetch_serves_all_waiting_attempts_and_those_that_follow() {
    let slow = Receiver::scripted(|seen| {
        sleep(Duration::from_millis(300));
        token(seen.index, &json!("3600"))
    });
    let receiver = Receiver::answering(200);
    let server = sending(&slow, &receiver);
    publish_many(&server, 20, json!({}));
    receiver.await_requests(20);
    deliver(&server);
    assert_eq!((tokens_seen(&receiver), slow.count()), (vec![0; 21], 1));

    let asked = &slow.seen()[0];
    assert_eq!(asked.text(), "grant_type=client_credentials&scope=x+y");
    let basic = format!("Basic {}", BASE64_STANDARD.encode("a%3Ab:hush-%C3%A9+%26"));
    assert_eq!(asked.header("authorization"), Some(&*basic));
}

#[test]
fn a_token_is_not_used_past_its_end_which_may_be_text() {
    let (issuer, receiver) = (issuer(json!("1")), Receiver::answering(200));
    let server = sending(&issuer, &receiver);
    deliver(&server);
    sleep(Duration::from_secs(1));
    deliver(&server);
    assert_eq!(tokens_seen(&receiver), [0, 1]);
}

#[test]
fn after_a_401_a_new_token_is_tried_once_before_the_status_counts() {
    let receiver =
        Receiver::scripted(|seen| Answer::Status(if seen.index == 0 { 401 } else { 200 }));
    let issuer = issuer(json!(3600));
    let server = sending(&issuer, &receiver);
    assert_eq!(deliver(&server)["attempt_count"], 1);

    receiver.answer(401);
    let refused = server.await_status(&server.publish_one(), "dead");
    assert_includes(&refused, json!({"attempt_count": 1, "last_http_status": 401}));
    assert_eq!(tokens_seen(&receiver), [0, 1, 1, 2]);
}

#[test]
fn many_attempts_that_are_refused_one_token_share_the_next() {
    let receiver = Receiver::scripted(|seen| {
        Answer::Status(if seen.header("authorization").unwrap().ends_with("-0") {
            401
        } else {
            200
        })
    });
    let issuer = issuer(json!(3600));
    let server = sending(&issuer, &receiver);
    publish_many(&server, 20, json!({}));
    server.await_list("/deliveries?status=succeeded", 20);
    assert_eq!(issuer.count(), 2);
}

#[test]
fn a_failure_to_get_a_token_is_retried_and_named_as_the_cause() {
    let receiver = Receiver::answering(200);
    let location = format!("Location: {}\r\n", receiver.url);
    let issuer = Receiver::scripted(move |seen| match seen.index {
        0 => Answer::Full(401, String::new(), br#"{"error": "invalid_client"}"#.into()),
        1 => Answer::Full(200, String::new(), br#"{"access_token": "a\r\nX-Second: b"}"#.into()),
        2 => Answer::Full(307, location.clone(), Vec::new()),
        number => token(number, &json!(null)),
    });
    let server = sending(&issuer, &receiver);
    let errors = column(deliver(&server)["attempts"].as_array().unwrap(), "error");
    assert!(errors[..3].iter().all(|error| error.contains("OAuth2 token")), "{errors:?}");
    assert!(errors[0].contains("invalid_client"), "{errors:?}");
    assert_eq!(tokens_seen(&receiver), [3]);
}

#[test]
fn a_token_serves_one_endpoint_and_one_client() {
    let (issuer, receiver) = (issuer(json!(3600)), Receiver::answering(200));
    let server = sending(&issuer, &receiver);
    let acme = server.new_tenant("acme");
    acme.endpoint(&receiver.url, json!({"id": "e", "oauth2": client_of(&issuer.url)}));
    deliver(&server);
    deliver(&acme);
    let narrower = json!({"token_url": issuer.url, "client_id": "a:b", "scope": "x"});
    server.patch("/endpoints/e", json!({"oauth2": narrower})).expect(200);
    deliver(&server);
    assert_eq!(tokens_seen(&receiver), [0, 1, 2]);
    let asked = issuer.seen();
    assert_eq!(asked[2].header("authorization"), asked[0].header("authorization"));
}

#[test]
fn no_credential_follows_a_url_to_another_origin() {
    let (issuer, receiver, elsewhere) =
        (issuer(json!(3600)), Receiver::answering(200), Receiver::answering(200));
    let server = sending(&issuer, &receiver);
    let moved = json!({"oauth2": {"token_url": elsewhere.url, "client_id": "a:b"}});
    server.patch("/endpoints/e", moved).expect_invalid("oauth2.client_secret");

    let script = format!("const handler = it => ({{...it, url: '{}'}})", elsewhere.url);
    server.patch("/endpoints/e", json!({"transform": script})).expect(200);
    deliver(&server);
    server.patch("/endpoints/e", json!({"transform": null, "url": elsewhere.url})).expect(200);
    deliver(&server);
    assert!(elsewhere.seen().iter().all(|seen| seen.header("authorization").is_none()));
    assert_eq!((elsewhere.count(), issuer.count()), (2, 0));
}

#[test]
fn the_token_url_passes_the_guard_when_it_is_saved_and_when_it_is_called() {
    let ((forbidden, server), receiver) = (Forbidden::with_server(), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    let endpoint = json!({"url": receiver.url, "oauth2": client_of(&forbidden.url)});
    let allow = |ranges: &[&str]| server.patch("/tenants/acme", json!({"egress_allow": ranges}));
    allow(&["127.0.0.1"]).expect(200);
    acme.post("/endpoints", endpoint.clone()).expect_invalid("oauth2.token_url");
    allow(&["127.0.0.1", Forbidden::ADDRESS]).expect(200);
    acme.post("/endpoints", endpoint).expect(201);
    allow(&["127.0.0.1"]).expect(200);

    let delivery = acme.await_status(&acme.publish_one(), "dead");
    assert!(text(&delivery["last_error"]).contains("token_url"), "{delivery}");
    assert!(!forbidden.was_called() && receiver.count() == 0);
}

#[test]
fn neither_the_secret_nor_a_token_is_shown_logged_or_stored_although_a_reply_repeats_it() {
    let receiver = Receiver::scripted(|seen| {
        Answer::Full(400, String::new(), seen.header("authorization").unwrap().into())
    });
    let issuer = issuer(json!(3600));
    let server = sending(&issuer, &receiver);
    let delivery = server.await_status(&server.publish_one(), "dead");
    assert_eq!(delivery["attempts"][0]["request"]["headers"]["authorization"], "[hidden]");
    let shown = json!([
        delivery,
        server.call("POST /endpoints/e/test").expect(200),
        server.list("/endpoints"),
        server.log()
    ]);
    assert!(!shown.to_string().contains("hush-") && !server.install.stores("hush-"), "{shown}");
}
