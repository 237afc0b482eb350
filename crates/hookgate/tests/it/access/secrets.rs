//! Secrets are write-only: no reply, log or stored byte shows one.

use std::fs;

use super::*;

/// SQLite's files as they are, or PostgreSQL's rows as text, in which bytes are hex.
fn stored_text(server: &Server) -> String {
    if server.install.database.is_some() {
        let rows = |table| query(server, &format!("SELECT t::text FROM {table} t")).concat();
        return tables(server).into_iter().map(rows).collect();
    }
    let read = |name| fs::read(server.install.data_dir().join(name)).unwrap();
    String::from_utf8_lossy(&["hookgate.db", "hookgate.db-wal"].map(read).concat()).into()
}

#[test]
fn no_secret_or_key_is_in_a_reply_the_log_or_the_store() {
    let server = Server::dev_with(&["--log-level", "debug"]);
    let receiver = Receiver::answering(400);
    let url = format!("http://ann:hush-password@{}/hook", receiver.address);
    let fields =
        json!({"id": "e", "url": url, "secret": "hush-first", "headers": {"X-Key": "hush-header"}});
    let meta = json!({"name": "m", "provider": "meta", "secret": "hush-app", "verify_token": "hush-token"});
    let mut replies = vec![
        server.post("/endpoints", fields).expect(201),
        server.post("/endpoints/e/rotate-secret", json!({"secret": "hush-next"})).expect(200),
        server.call("POST /endpoints/e/test").expect(200),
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
    let (key, portal) = (server.new_key(json!({"scope": "read"})), server.new_portal_link());
    replies.extend([inventory(&key).concat(), portal.list("/endpoints")].concat());
    for path in ["/endpoints/e", "/sources/1/rejections", "/sources/2/rejections", "/overview"] {
        replies.push(server.get(path).expect(200));
    }

    let shown = [json!(replies).to_string(), server.get("/metrics").text()].concat();
    let (log, stored) = (server.log(), stored_text(&server));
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
