//! Secrets are write-only: no reply, log or stored byte shows one.

use super::*;

#[test]
fn no_secret_or_key_is_in_a_reply_the_log_or_the_store() {
    let server = Server::dev_with(&["--log-level", "debug"]);
    let receiver = Receiver::answering(400);
    let url = format!("http://ann:hush-password@{}/hook", receiver.address);
    let fields =
        json!({"id": "e", "url": url, "secret": "hush-first", "headers": {"X-Key": "hush-header"}});
    let meta = json!({"name": "m", "provider": "meta", "secret": "hush-app", "verify_token": "hush-token"});
    let custom = json!({"url": url, "events": ["none"], "secret": "hush-custom", "format": "custom", "custom": {"header": "X-Signature"}});
    let mut replies = vec![
        server.post("/endpoints", fields).expect(201),
        server.post("/endpoints/e/rotate-secret", json!({"secret": "hush-next"})).expect(200),
        server.call("POST /endpoints/e/test").expect(200),
        server.with_header("Idempotency-Key", "k").post("/endpoints", custom.clone()).expect(201),
        server.put("/endpoints/put", custom).expect(201),
        server.post("/sources", json!({"name": "shop", "secret": "hush-source"})).expect(201),
        server.post("/sources/1/rotate-secret", json!({"secret": "hush-rotated"})).expect(200),
        server.post("/sources", meta).expect(201),
        server.with_header("X-Api-Key", "hush-inbound").receive(1, "hush-source", &event("1")).json,
        server.receive(1, "hush-wrong", &event("2")).expect(401),
        server.get("/sources/2/receive?hub.mode=subscribe&hub.verify_token=hush-token").json,
        server.patch("/endpoints/e", json!({"format": "standard"})).expect_invalid("secret"),
        server.patch("/endpoints/e", json!({"headers": {"X-Key": "hush\n"}, "x": 1})).expect(422),
        server.patch("/endpoints/e", json!({"url": url.replace("http", "ftp")})).expect(422),
    ];
    replies.push(server.await_status(&server.publish_one(), "dead"));
    let generated = server.call("POST /endpoints/e/rotate-secret").expect(200);
    let (key, portal) =
        (server.new_key(json!({"scope": "read"})), server.new_tenant("acme").new_portal_link());
    replies.extend([inventory(&key).concat(), portal.list("/endpoints")].concat());
    for path in ["/endpoints/e", "/sources/1/rejections", "/sources/2/rejections", "/overview"] {
        replies.push(server.get(path).expect(200));
    }

    let shown = [json!(replies).to_string(), server.get("/metrics").text()].concat();
    let (log, stored) = (server.log(), server.install.stored_text());
    assert!(log.contains("/endpoints/e") && stored.contains("invoice.paid"));
    for secret in ["hush-", &text(&generated["secret"]), &key.key, &portal.key, &server.key] {
        for (place, content) in [("a reply", &shown), ("the log", &log), ("the store", &stored)] {
            let is_there = content.contains(secret) || content.contains(&hex::encode(secret));
            assert!(!is_there, "{secret} is in {place}");
        }
    }
}

#[test]
fn a_secret_of_the_wrong_type_is_not_quoted_back() {
    let server = Server::dev();
    for (path, field, body) in [
        ("/sources", "secret", json!({"secret": 73915528})),
        ("/endpoints", "headers", json!({"headers": "Authorization: 73915528"})),
        ("/endpoints", "headers.X-Key", json!({"headers": {"X-Key": 73915528}})),
    ] {
        let detail = text(&server.post(path, body).expect_invalid(field)["detail"]);
        assert!(!detail.contains("73915528"), "{detail}");
    }
}

#[test]
fn a_token_in_a_url_is_stored_sealed_and_shown_only_to_who_can_change_it() {
    let server = Server::dev_with(&["--log-level", "debug"]);
    let receiver = Receiver::scripted(|seen| {
        let location = format!("Location: https://example.test{}\r\n", seen.target);
        Answer::Full(308, location, format!("Cannot POST {}", seen.target).into())
    });
    let origin = format!("http://{}", receiver.address);
    let url = format!("{origin}/services/hush-path?sig=hush-query");
    let acme = server.new_tenant("acme");
    acme.endpoint(&url, json!({"id": "e", "retry": retry(1, 0.0)}));
    let delivery = acme.await_status(&acme.publish_one(), "dead");

    let moved_to = "https://example.test/services/hush-path?sig=hush-query";
    assert_eq!(delivery["attempts"][0]["location"], moved_to);
    assert_eq!(acme.call("POST /endpoints/e/test").expect(200)["location"], moved_to);
    for manager in [&acme, &acme.new_portal_link()] {
        assert_eq!(manager.get("/endpoints/e").expect(200)["url"], url);
    }

    let reader = acme.new_key(json!({"scope": "read"}));
    let masked = json!(format!("{origin}/[hidden]"));
    let seen = reader.get(&format!("/deliveries/{}", text(&delivery["id"]))).expect(200);
    let overview = reader.get("/overview").expect(200);
    assert_eq!([&seen["request"]["url"], &overview["attention"][0]["url"]], [&masked; 2]);
    assert_eq!(seen["attempts"][0]["location"], "https://example.test/[hidden]");
    let shown = json!([seen, overview, inventory(&reader)]).to_string();
    for content in [shown, server.log(), server.install.stored_text()] {
        assert!(!content.contains("hush-") && !content.contains(&hex::encode("hush-")));
    }
    acme.patch("/endpoints/e", json!({"url": masked})).expect_invalid("url");
}

#[test]
fn a_reply_that_repeats_a_write_only_value_is_redacted_before_it_is_stored() {
    let server = Server::dev();
    let receiver = Receiver::scripted(|seen| {
        let [key, basic] = ["x-key", "authorization"].map(|name| seen.header(name).unwrap());
        Answer::Full(
            401,
            String::new(),
            format!("no such key: {key}; {basic}; hush-signing").into(),
        )
    });
    let url = format!("http://ann:hush-password@{}/", receiver.address);
    server.endpoint(
        &url,
        json!({"id": "e", "secret": "hush-signing", "headers": {"X-Key": "hush-key"}}),
    );
    let redacted = "no such key: [hidden]; Basic [hidden]; [hidden]";
    assert_eq!(
        server.await_status(&server.publish_one(), "dead")["attempts"][0]["response"],
        redacted
    );
    assert_eq!(server.call("POST /endpoints/e/test").expect(200)["response"], redacted);
    let stored = server.install.stored_text();
    assert!(!stored.contains("hush-") && !stored.contains(&hex::encode("hush-")));
}
