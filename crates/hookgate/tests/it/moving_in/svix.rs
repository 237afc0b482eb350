//! From a second Hookgate, which speaks Svix's API, and from a mock for what only Svix does.

use std::{collections::HashMap, sync::Arc};

use hookgate_webhook::{Format, SigningKey, Verifier, generate_ed25519_secret};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Run, run};
use crate::support::*;

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const APP: &str = "app_2Qn6wXjYhS1u9c3vTz0LkPdE8aB";
const ENDPOINT: &str = "ep_2Qn6x4RmC7fGh5NbVw1JtKyU3sD";

fn endpoint_path() -> String {
    format!("/api/v1/app/{APP}/endpoint/{ENDPOINT}")
}

fn import(server: &Server, url: &str, token: &str, flags: &str) -> Run {
    let run = run(server, format!("import svix --url {url} --token {token} {flags}").trim());
    let printed = format!("{:?}{}", run.tallies, run.remarks);
    for secret in [token, "whsec_", "whsk_"] {
        assert!(!printed.contains(secret), "{printed}");
    }
    run
}

fn put(api: &Api, path: &str, body: Value) {
    let reply = api.send("PUT", path, body.to_string());
    assert!(reply.status < 300, "{}", reply.text());
}

fn verifies(request: &Seen, secret: &str) -> bool {
    let headers =
        request.headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
    let headers = http::HeaderMap::from_iter(headers);
    Verifier::new(Format::Standard, [secret]).unwrap().verify(&headers, &request.body).is_ok()
}

fn publish(server: &Server, event_type: &str) {
    let message = json!({"eventType": event_type, "payload": {"amount": 100}, "channels": ["eu"]});
    server.post(&format!("/api/v1/app/{APP}/msg"), message).expect(202);
}

/// Its endpoint subscribes to a type that was archived later.
fn filled(receiver: &Receiver) -> Server {
    let svix = Server::dev();
    let schemas = json!({"1": {"type": "object"}, "2": {"required": ["amount"]}});
    put(
        &svix,
        "/api/v1/event-type/invoice.paid",
        json!({"description": "Paid", "schemas": schemas}),
    );
    put(&svix, "/api/v1/event-type/invoice.old", json!({"description": "Old"}));
    let application =
        json!({"name": "Acme", "uid": "acme", "metadata": {"plan": "gold"}, "throttleRate": 50});
    put(&svix, &format!("/api/v1/app/{APP}"), application);
    let endpoint = json!({
        "url": receiver.url, "uid": "billing", "secret": SECRET, "description": "Bills", "channels": ["eu"],
        "eventTypes": ["invoice.paid", "invoice.old"], "headers": {"X-Team": "blue"},
    });
    put(&svix, &endpoint_path(), endpoint);
    svix.delete("/api/v1/event-type/invoice.old").expect(204);
    svix
}

#[test]
fn a_receiver_notices_nothing() {
    let receiver = Receiver::answering(200);
    let (svix, server) = (filled(&receiver), Server::dev());
    let import = |flags| import(&server, &format!("{}/api/v1/", svix.url), &svix.key, flags);

    import("--dry-run").counts(&[[2, 0, 0], [1, 0, 0], [1, 0, 0]]);
    assert!(server.list("/event-types?include_archived=true").is_empty());
    server.get("/api/v1/app/acme").expect(404);

    import("").counts(&[[2, 0, 0], [1, 0, 0], [1, 0, 0]]);
    for path in [
        "event-type/invoice.paid",
        "event-type/invoice.old",
        "app/acme",
        "app/acme/endpoint/billing",
    ] {
        let [original, copy] =
            [&svix, &server].map(|it| it.get(&format!("/api/v1/{path}")).expect(200));
        let no_times = json!({"createdAt": null, "updatedAt": null});
        assert_eq!(merged(copy, &no_times), merged(original, &no_times));
    }
    publish(&server, "invoice.old");
    let request = &receiver.await_requests(1)[0];
    assert!(verifies(request, SECRET));
    assert_eq!((request.header("x-team"), request.json()), (Some("blue"), json!({"amount": 100})));

    let before = server.get(&endpoint_path()).expect(200);
    import("").counts(&[[0, 2, 0], [0, 1, 0], [0, 1, 0]]);
    assert_eq!(server.get(&endpoint_path()).expect(200), before);
}

#[test]
fn a_later_run_brings_changes_and_keeps_what_was_set_by_hand() {
    let receiver = Receiver::answering(200);
    let (svix, server, path) = (filled(&receiver), Server::dev(), endpoint_path());
    let import = |flags| import(&server, &svix.url, &svix.key, flags);
    svix.patch(&format!("{path}/headers"), json!({"headers": {"Authorization": "Bearer t"}}))
        .expect(204);

    let first = import("");
    assert!(!first.succeeded);
    first.says(&[
        "Svix does not reveal Authorization",
        &format!(
            "update {ENDPOINT} --tenant {APP} -H 'Authorization: VALUE' -H 'X-Team: [hidden]'"
        ),
    ]);
    let by_hand = format!("endpoints update {ENDPOINT} --tenant {APP} -H Authorization:typed");
    assert!(run(&server, &by_hand).succeeded);

    let rotated = text(&svix.post(&format!("{path}/secret/rotate"), json!({})).expect(200)["key"]);
    svix.patch("/api/v1/app/acme", json!({"name": "Acme Ltd"})).expect(200);
    for flags in ["--dry-run", ""] {
        let run = import(flags);
        assert!(run.succeeded, "{}", run.remarks);
        assert_eq!(column(&run.tallies, "updated"), ["0", "1", "1"]);
    }
    // It must not end the rotation's overlap.
    import("").counts(&[[0, 2, 0], [0, 1, 0], [0, 1, 0]]);

    publish(&server, "invoice.paid");
    let request = &receiver.await_requests(1)[0];
    assert!(verifies(request, SECRET) && verifies(request, &rotated));
    assert_eq!(
        [request.header("authorization"), request.header("x-team")],
        [Some("typed"), Some("blue")]
    );
}

#[test]
fn an_endpoint_that_svix_has_deleted_is_deactivated_on_request() {
    let receiver = Receiver::answering(200);
    let (svix, server) = (filled(&receiver), Server::dev());
    let import = |flags| import(&server, &svix.url, &svix.key, flags);
    assert!(import("").succeeded);
    svix.delete(&endpoint_path()).expect(204);
    svix.post("/api/v1/app/acme/endpoint", json!({"url": receiver.url, "uid": "billing"}))
        .expect(201);

    let unpruned = import("").counts(&[[0, 2, 0], [0, 1, 0], [0, 0, 1]]);
    unpruned.says(&[&format!("Svix does not have endpoint {ENDPOINT} (billing)"), "pass --prune"]);
    assert_eq!(server.get(&endpoint_path()).expect(200)["disabled"], false);
    import("--prune").counts(&[[0, 2, 0], [0, 1, 0], [1, 0, 0]]);
    assert_eq!(server.get(&endpoint_path()).expect(200)["disabled"], true);
}

/// Serves these replies by path and iterator, and throttles the first request for each.
fn mock(replies: Vec<(String, Value)>) -> Receiver {
    let (replies, asked) = (HashMap::<_, _>::from_iter(replies), Arc::new(Mutex::new(Vec::new())));
    Receiver::scripted(move |request| {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let iterator = query.split('&').find_map(|pair| pair.strip_prefix("iterator="));
        let key =
            format!("{}{}", path.trim_start_matches("/api/v1/"), iterator.unwrap_or_default());
        let error = |status, headers: &str| {
            Answer::Full(
                status,
                headers.into(),
                json!({"code": "no", "detail": "Refused"}).to_string().into(),
            )
        };
        match replies.get(&key) {
            _ if request.header("authorization") != Some("Bearer the-token") => error(401, ""),
            None => Answer::Status(404),
            Some(_) if !asked.lock().contains(&key) => {
                asked.lock().push(key);
                error(429, "Retry-After: 0\r\n")
            }
            Some(reply) => Answer::Full(200, String::new(), reply.to_string().into()),
        }
    })
}

fn address_of(mock: &Receiver) -> String {
    format!("http://{}", mock.address)
}

fn page(data: Value, done: bool) -> Value {
    json!({"data": data, "iterator": "+next", "done": done})
}

/// Two pages of applications, of which the second has this endpoint.
fn mock_with(endpoint: Value, key: &str) -> Receiver {
    let path = format!("app/{APP}/endpoint");
    mock(vec![
        ("event-type".into(), page(json!([]), true)),
        ("app".into(), page(json!([{"id": "app_first", "name": "First"}]), false)),
        ("app%2Bnext".into(), page(json!([{"id": APP, "name": "Acme"}]), true)),
        ("app/app_first/endpoint".into(), page(json!([]), true)),
        (path.clone(), page(json!([merged(endpoint, &json!({"id": ENDPOINT}))]), true)),
        (format!("{path}/{ENDPOINT}/secret"), json!({"key": key})),
        (format!("{path}/{ENDPOINT}/headers"), json!({"headers": {}, "sensitive": []})),
    ])
}

#[test]
fn it_pages_waits_and_reads_an_older_server() {
    let endpoint = json!({"url": "http://127.0.0.1:9/", "filterTypes": ["expunged"], "rateLimit": 7, "channels": []});
    let (svix, server) = (mock_with(endpoint, SECRET), Server::dev());
    import(&server, &address_of(&svix), "the-token", "").counts(&[[0, 0, 0], [2, 0, 0], [1, 0, 0]]);
    let copy = server.get(&endpoint_path()).expect(200);
    assert_includes(
        &copy,
        json!({"eventTypes": ["expunged"], "throttleRate": 7, "channels": null}),
    );
    assert_eq!(server.get("/event-types/expunged").expect(200)["archived"], true);

    let refused = import(&server, &address_of(&svix), "another-token", "");
    assert!(!refused.succeeded);
    refused.says(&["cannot list the applications in Svix", "401"]);
}

#[test]
fn an_endpoint_that_the_gateway_refuses_is_named() {
    let (svix, server) =
        (mock_with(json!({"url": "ftp://127.0.0.1/", "uid": "odd"}), SECRET), Server::dev());
    let run = import(&server, &address_of(&svix), "the-token", "").counts(&[
        [0, 0, 0],
        [2, 0, 0],
        [0, 0, 1],
    ]);
    run.says(&[&format!("Skipped endpoint {ENDPOINT} (odd) of {APP}: in Hookgate: url: ")]);
}

#[test]
fn an_ed25519_endpoint_gets_a_new_key_until_its_own_is_set() {
    let private = generate_ed25519_secret();
    let public = SigningKey::new(Format::Standard, &private).unwrap().public_key().unwrap();
    let (svix, server) = (mock_with(json!({"url": "http://127.0.0.1:9/"}), &public), Server::dev());
    let (tenant, path) = (server.for_tenant(APP), format!("/endpoints/{ENDPOINT}"));

    let first = import(&server, &address_of(&svix), "the-token", "");
    assert!(!first.succeeded);
    first.says(&["private key", &text(&tenant.get(&path).expect(200)["public_key"])]);

    tenant.patch(&path, json!({"secret": private})).expect(200);
    let second = import(&server, &address_of(&svix), "the-token", "").counts(&[
        [0, 0, 0],
        [0, 2, 0],
        [0, 1, 0],
    ]);
    assert_eq!(
        (second.remarks.as_str(), text(&tenant.get(&path).expect(200)["public_key"])),
        ("", public)
    );
}

#[test]
fn a_transformation_comes_along() {
    let receiver = Receiver::answering(200);
    let (svix, server) = (filled(&receiver), Server::dev());
    let code = "function handler(it) { it.payload = [it.payload.amount, it.env.UNIT]; return it; }";
    let path = format!("{}/transformation", endpoint_path());
    let script = json!({"code": code, "enabled": true, "variables": {"UNIT": "EUR"}});
    svix.patch(&path, script.clone()).expect(204);
    import(&server, &svix.url, &svix.key, "").counts(&[[2, 0, 0], [1, 0, 0], [1, 0, 0]]);
    import(&server, &svix.url, &svix.key, "").counts(&[[0, 2, 0], [0, 1, 0], [0, 1, 0]]);
    publish(&server, "invoice.paid");
    assert_eq!(receiver.await_requests(1)[0].text(), r#"[100,"EUR"]"#);

    // The gateway drops the variables at a change of origin, so they must be copied again.
    let moved = Receiver::answering(200);
    svix.patch(&endpoint_path(), json!({"url": moved.url})).expect(200);
    svix.patch(&path, script).expect(204);
    import(&server, &svix.url, &svix.key, "").counts(&[[0, 2, 0], [0, 1, 0], [0, 0, 0]]);
    publish(&server, "invoice.paid");
    assert_eq!(moved.await_requests(1)[0].text(), r#"[100,"EUR"]"#);
}
