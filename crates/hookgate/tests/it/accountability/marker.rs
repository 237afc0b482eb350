//! A marker in every field that can hold a payload or a secret is found nowhere else.

use super::*;

const MARKER: &str = "mArKeR";

/// Says where it was planted, for when it is found.
fn marked(place: &str) -> String {
    format!("{MARKER}-{place}-{MARKER}")
}

/// Returns the secrets that the server made itself, or that cannot hold the marker.
fn plant_in_endpoints(api: &Api, receiver: &Receiver, issuer: &Receiver) -> Vec<String> {
    let api = |key: &str| api.with_header("Idempotency-Key", key);
    let url = format!(
        "http://ann:{}@{}/{}?key={}",
        marked("password"),
        receiver.address,
        marked("path"),
        marked("query")
    );
    let fields = json!({"id": "plain", "url": url, "secret": marked("secret"), "headers": {"X-Any": marked("header")}});
    api("plain").post("/endpoints", fields.clone()).expect(201);
    api("put")
        .put("/endpoints/plain", merged(fields, &json!({"url": format!("{url}2")})))
        .expect(200);
    api("given")
        .post("/endpoints/plain/rotate-secret", json!({"secret": marked("rotated")}))
        .expect(200);
    let generated = api("made").call("POST /endpoints/plain/rotate-secret").expect(200);

    let oauth2 = json!({"token_url": format!("{}/{}", issuer.url, marked("token-url")), "client_id": "c", "client_secret": marked("client-secret")});
    let script = format!(
        "const handler = it => ({{...it, url: it.url + '/{}', headers: {{'X-Any': it.env.any}}}})",
        marked("script")
    );
    let tls = Authority::new().client();
    api("all").endpoint(
        &receiver.url,
        json!({"id": "all", "oauth2": oauth2, "tls": tls, "transform": script}),
    );
    let svix = api("svix").under("/api/v1/app/acme/endpoint/all");
    svix.patch("/transformation", json!({"variables": {"any": marked("variable")}})).expect(204);
    svix.patch("/headers", json!({"headers": {"X-Readable": marked("svix-header")}})).expect(204);
    api("test").post("/endpoints/all/test", json!({"data": marked("test")})).expect(200);
    api("preview")
        .post("/transforms/test", json!({"transform": script, "payload": marked("preview")}))
        .expect(200);
    let throwing = "function handler(it) { throw new Error(JSON.stringify(it.payload)) }";
    api("throwing").endpoint(&receiver.url, json!({"transform": throwing}));

    let worker = api("poll").poll_endpoint(json!({}));
    vec![text(&generated["secret"]), text(&tls["key"]).lines().nth(2).unwrap().into(), worker.key]
}

fn plant_in_messages(api: &Api) {
    api.publish("a.b", json!({marked("name"): marked("data")}));
    publish_many(api, 2, json!(marked("batch")));
    let raw = json!({"eventType": "a.b", "payload": {}, "transformationsParams": {"rawPayload": marked("raw")}});
    api.post("/api/v1/app/acme/msg", raw).expect(202);
    api.post("/messages", json!({"event_type": "a.b", "data": marked("refused"), "x": 1}))
        .expect(422);
}

fn plant_in_sources(api: &Api, receiver: &Receiver) {
    let (secret, source) = (marked("source-secret"), api.source(&marked("old-source-secret")));
    api.post(&format!("/sources/{source}/rotate-secret"), json!({"secret": secret})).expect(200);
    api.endpoint(
        &receiver.url,
        json!({"source_id": source, "forward_query": true, "retry": retry(1, 0.0)}),
    );
    let body = event_about("1", &marked("event"));
    let sender = api.with_key("").with_header("X-Any", &marked("inbound-header"));
    let signature = format!("sha256={}", hmac_hex(&secret, body.as_bytes()));
    let path = format!("/sources/{source}/receive?any={}", marked("inbound-query"));
    sender.with_header("X-Webhook-Signature", &signature).send("POST", &path, body).expect(201);
    sender.receive(source, "wrong", &event_about("2", &marked("held"))).expect(401);
    sender.receive(source, &secret, &marked("malformed")).expect(422);
    api.await_list(&format!("/sources/{source}/rejections"), 2);
    let meta = json!({"name": "m", "provider": "meta", "secret": secret, "verify_token": marked("verify-token")});
    api.post("/sources", meta).expect(201);
}

#[test]
fn it_is_in_no_database_file_dump_log_metric_or_audit_entry() {
    let server = Server::dev_with(&["--log-level", "debug"]);
    let acme = server.new_tenant("acme");
    let receiver = Receiver::scripted(|seen| {
        let location = format!("Location: /{}\r\n", marked("location"));
        Answer::Full(if seen.index % 2 == 0 { 400 } else { 308 }, location, marked("reply").into())
    });
    let token = json!({"access_token": marked("access-token")}).to_string();
    let issuer =
        Receiver::scripted(move |_| Answer::Full(200, String::new(), token.clone().into()));
    let mut secrets = plant_in_endpoints(&acme, &receiver, &issuer);
    let operator = Receiver::answering(200);
    server.endpoint(&operator.url, json!({"events": ["hookgate.delivery.dead"]}));
    plant_in_messages(&acme);
    plant_in_sources(&acme, &receiver);
    // Four messages to three endpoints, and one event.
    acme.await_list("/dead-letters", 13);
    operator.await_requests(13);
    assert_eq!(acme.list(&format!("/messages?containing={MARKER}")).len(), 4);
    let erasure = json!({"containing": marked("erasure"), "dry_run": true});
    acme.await_task(
        &acme.with_header("Idempotency-Key", "erasure").post("/erasures", erasure).expect(202),
    );
    secrets.extend([acme.new_portal_link().key, acme.key.clone(), server.key.clone()]);

    let (audit, tasks) = (server.for_tenant("*").list("/audit"), acme.list("/tasks"));
    assert!(audit.len() > 10);
    let mut found = Vec::new();
    for (place, content) in [
        ("the store", server.install.stored_text()),
        ("the log", server.log()),
        ("the metrics", server.get("/metrics").text()),
        ("the audit log", json!(audit).to_string()),
        ("a task", json!(tasks).to_string()),
    ] {
        for secret in secrets.iter().map(String::as_str).chain([MARKER]) {
            for form in [secret.into(), hex::encode(secret)] {
                let rest = content.split(&form).skip(1).step_by(2);
                found.extend(rest.map(|rest| {
                    format!("{place}: {form}{}", String::from_iter(rest.chars().take(40)))
                }));
            }
        }
    }
    found.sort();
    found.dedup();
    assert!(found.is_empty(), "{found:#?}");
}
