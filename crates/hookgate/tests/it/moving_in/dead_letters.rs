//! `hookgate dead-letters import` reads what `export` wrote.

use super::*;

const IMPORT: &str = "dead-letters import letters.jsonl";

/// An endpoint in each format and a forwarding one, in the tenant `acme`.
fn set_up(server: &Server, receiver: &Receiver) -> (Api, String) {
    let acme = server.new_tenant("acme");
    let custom = json!({"auth": "token", "header": "X-Token"});
    let source = json!({"name": "shop", "provider": "custom", "secret": "open", "custom": custom});
    let source = acme.post("/sources", source).expect(201)["id"].clone();
    for (id, fields) in [
        ("nextpdf", json!({})),
        ("standard", json!({"format": "standard"})),
        ("forward", json!({"source_id": source, "retry": retry(1, 1.0)})),
    ] {
        acme.endpoint(&format!("{}/{id}", receiver.url), merged(fields, &json!({"id": id})));
    }
    (acme, format!("/sources/{source}/receive"))
}

/// All that a receiver knows a request by.
fn requests(seen: &[Seen]) -> Vec<(String, String, String, Vec<u8>)> {
    let known = |it: &Seen| {
        let id = it.header("webhook-id").or(it.header("x-nextpdf-delivery-id")).unwrap();
        (it.target.clone(), id.into(), it.header("content-type").unwrap().into(), it.body.clone())
    };
    let mut all = Vec::from_iter(seen.iter().map(known));
    all.sort();
    all
}

#[test]
fn an_export_replays_the_same_requests_from_another_installation_or_after_a_clearing() {
    let (old, new, receiver) = (Server::dev(), Server::dev(), Receiver::answering(400));
    let ((old_acme, source), (new_acme, _)) = (set_up(&old, &receiver), set_up(&new, &receiver));
    let message = "{\"event_type\": \"a.b\", \"data\": {\r\n \"z\": 1.10,\n \"a\": \"Zoë\"}}";
    old_acme.send("POST", "/messages", message).expect(202);
    let provider = old.with_key("").with_header("X-Token", "open");
    provider.with_header("Content-Type", "image/png").send("POST", &source, [0xff, 0]).expect(200);
    provider.with_header("Content-Type", "text/csv").send("POST", &source, "a,b\n").expect(200);
    let (letters, first) = (old_acme.await_list("/dead-letters", 4), requests(&receiver.seen()));
    for server in [&old, &new] {
        write(server, "letters.jsonl", old_acme.get("/dead-letters/export").body);
    }

    run(&old, IMPORT).counts(&[[0, 4, 0]]);
    old_acme.delete("/dead-letters?all=true").expect(200);
    receiver.answer(200);
    for (round, (server, acme)) in [(&new, &new_acme), (&old, &old_acme)].into_iter().enumerate() {
        run(server, &format!("{IMPORT} --dry-run")).counts(&[[4, 0, 0]]);
        run(server, IMPORT).counts(&[[4, 0, 0]]);
        let without_id = |letter: &Value| merged(letter.clone(), &json!({"id": null}));
        let imported = acme.list("/dead-letters");
        assert!(imported.iter().map(without_id).eq(letters.iter().map(without_id)));
        assert_eq!(acme.list("/deliveries").len(), 4);

        assert_eq!(acme.post("/dead-letters/replay", json!({})).expect(202)["count"], 4);
        let count = 4 * (round + 2);
        assert_eq!(requests(&receiver.await_requests(count)[count - 4..]), first);
        run(server, IMPORT).counts(&[[0, 4, 0]]);
    }
    let backfill = new_acme.post("/endpoints/standard/backfill", json!({"since": "2020-01-01"}));
    assert_eq!(backfill.json["count"], 0);
}

#[test]
fn a_bad_line_is_named_and_a_key_reaches_only_its_own_tenant() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let (acme, _) = set_up(&server, &receiver);
    let letter = json!({"tenant_id": "acme", "endpoint_id": "nextpdf", "delivery_id": "d1", "attempts": 1,
        "payload": {"event_type": "a", "data": 1}, "last_error": "", "failed_at": "2025-01-01"});
    let with = |fields| merged(letter.clone(), &fields).to_string();
    let lines = [
        with(json!({})),
        String::new(),
        "{not JSON".into(),
        with(json!({"delivery_id": "a\r\nb"})),
        with(json!({"failed_at": "soon"})),
        with(json!({"payload": null})),
    ];
    write(&server, "letters.jsonl", format!("\u{feff}{}", lines.join("\r\n")));
    run(&server, IMPORT).counts(&[[1, 0, 4]]).says(&[
        "line 3: not valid JSON",
        "line 4: delivery_id",
        "line 5: failed_at",
        "line 6: payload: is missing",
    ]);

    let report = server
        .new_tenant("globex")
        .post("/imports/dead-letters", json!({"dead_letters": [letter]}));
    assert_includes(&report.expect(200)["refused"][0], json!({"index": 0, "code": "forbidden"}));
    assert_eq!(acme.list("/dead-letters").len(), 1);
}
