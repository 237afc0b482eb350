//! `hookgate import nextpdf`.

use super::*;

fn registration(id: &str, url: &str) -> Value {
    json!({"id": id, "tenant_id": "acme", "url": url, "events": [], "secret": "s", "active": true})
}

fn letter(id: &str, registration: &str) -> Value {
    let payload = json!({"delivery_id": "d-1", "job_id": "j", "event_type": "failed", "data": {"n": 1},
        "timestamp": "2025-01-02T03:04:05.678+09:00", "tenant_id": "acme"});
    json!({"id": id, "registration_id": registration, "payload": payload, "attempts": 1, "last_error": "HTTP 400",
        "last_http_status": 400, "failed_at": "2025-01-02 03:04:06", "replayed": false})
}

#[test]
fn letters_of_one_delivery_share_it_and_it_keeps_its_id_through_another_failure() {
    let (server, receiver) =
        (Server::dev_with(&["--default-format", "standard"]), Receiver::answering(400));
    let replayed = merged(letter("first", "billing"), &json!({"replayed": true}));
    let records =
        json!([replayed, letter("second", "billing"), registration("billing", &receiver.url)]);
    write(&server, "all.json", format!("\u{feff}{records:#}").replace('\n', "\r\n"));
    let import = "import nextpdf all.json --timezone Asia/Tokyo";
    run(&server, import).counts(&[[1, 0, 0], [2, 0, 0]]);
    receiver.stays_at(0);

    let acme = server.for_tenant("acme");
    let period = json!({"since": "2025-01-01T18:04:06Z", "until": "2025-01-01T18:04:07Z"});
    assert_eq!(acme.post("/dead-letters/replay", period).expect(202)["count"], 1);
    let sent = &receiver.await_requests(1)[0];
    assert!(sent.delivery_id() == "d-1" && sent.is_signed_with("s"));
    assert_eq!(sent.json(), letter("", "")["payload"]);
    assert_eq!(column(&acme.await_list("/dead-letters", 3), "delivery_id"), ["d-1"; 3]);
    let attempt = &acme.await_status("d-1", "dead")["attempts"][0];
    assert_eq!(attempt["request"]["headers"]["x-nextpdf-delivery-id"], "d-1");
    server.get("/deliveries/d-1").expect(404);
    run(&server, import).counts(&[[0, 1, 0], [0, 2, 0]]);
}

#[test]
fn a_bad_record_is_named_without_its_secret_and_makes_no_tenant() {
    let server = Server::dev();
    let records = json!([
        registration("good", "https://example.test/in"),
        merged(registration("private", "https://10.0.0.1/"), &json!({"tenant_id": "globex"})),
        merged(registration("odd", "https://example.test/in"), &json!({"secret": ["hunter2"]})),
        "a string",
        letter("kept", "good"),
        letter("orphan", "private"),
        merged(letter("undated", "good"), &json!({"failed_at": null})),
    ]);
    write(&server, "all.json", records.to_string());
    for flags in [" --dry-run", ""] {
        let import = run(&server, &format!("import nextpdf all.json{flags}"));
        assert!(!import.remarks.contains("hunter2"));
        import.counts(&[[1, 0, 3], [1, 0, 2]]).says(&[
            "record 2 (private) of all.json: Blocked SSRF destination",
            "record 3 (odd) of all.json: secret has the wrong type",
            "record 4 of all.json: it is not an object",
            "record 6 (orphan) of all.json: endpoint_id: the tenant acme has no endpoint private",
            "record 7 (undated) of all.json: failed_at is missing",
        ]);
    }
    assert_eq!(column(&server.list("/tenants"), "id"), ["default", "acme"]);

    write(&server, "cut.json", &records.to_string()[..40]);
    run(&server, "import nextpdf cut.json")
        .says(&["cannot read cut.json as a JSON list", "line 1"]);
}

#[test]
fn the_last_record_of_an_id_counts_and_a_databases_rows_are_read_too() {
    let server = Server::dev();
    let at = |path: &str, fields| {
        merged(registration("billing", &format!("https://example.test/{path}")), &fields)
    };
    let as_row = json!({"active": "1", "events": r#"["failed"]"#, "secret": "007"});
    let by_tenant = json!({"acme": {"1": at("oldest", json!({"active": false})), "2": at("old", json!({})), "3": at("new", as_row)}});
    let payload = letter("", "")["payload"].to_string();
    let row = merged(
        letter("a", "billing"),
        &json!({"payload": payload, "attempts": "5", "last_http_status": "503"}),
    );
    write(&server, "a.json", by_tenant.to_string());
    write(
        &server,
        "b.json",
        json!([row, at("numeric", json!({"id": 7, "secret": 7}))]).to_string(),
    );
    run(&server, "import nextpdf a.json b.json").counts(&[[1, 0, 2], [1, 0, 0]]).says(&[
        "record 2 (billing) of a.json: a later record has the same id",
        "record 2 (7) of b.json: secret has the wrong type",
    ]);

    let acme = server.for_tenant("acme");
    let endpoint = json!({"url": "https://example.test/new", "active": true, "events": ["failed"]});
    assert_includes(&acme.get("/endpoints/billing").expect(200), endpoint);
    assert_includes(
        &acme.list("/dead-letters")[0],
        json!({"attempts": 5, "last_http_status": 503}),
    );
}
