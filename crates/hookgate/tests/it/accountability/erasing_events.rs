//! Erasing one inbound event, or a source with all that it received.

use super::*;

#[test]
fn an_erased_event_takes_its_deliveries_along_and_a_later_copy_is_still_a_duplicate() {
    let (server, receiver) = (Server::dev(), echoing(400));
    let source = server.source("secret");
    server.endpoint(&receiver.url, json!({"source_id": source, "retry": retry(1, 0.0)}));
    server.endpoint(&receiver.url, json!({"source_id": source, "paused": true}));
    let path =
        format!("/events/{}", server.receive(source, "secret", &event("1")).expect(201)["id"]);
    server.await_list("/dead-letters", 1);

    server.delete(&path).expect(204);
    for request in [
        format!("GET {path}"),
        format!("GET {path}/body"),
        format!("POST {path}/replay"),
        format!("DELETE {path}"),
    ] {
        server.call(&request).expect(404);
    }
    assert_eq!(
        server.receive(source, "secret", &event("1")).expect(200)["status"],
        "already_processed"
    );
    assert!(
        ["/events", "/deliveries", "/dead-letters"].iter().all(|list| server.list(list).is_empty())
    );
    assert_eq!(row_count(&server, "queue"), 0);
}

#[test]
fn an_erased_source_leaves_no_row_of_its_history_and_frees_its_slug() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    let make = |slug: &str| {
        let source = json!({"name": "shop", "slug": slug, "secret": "secret"});
        let source = server.post("/sources", source).expect(201)["id"].as_i64().unwrap();
        server.endpoint(&receiver.url, json!({"source_id": source, "retry": retry(1, 0.0)}));
        server.receive(source, "secret", &event("1")).expect(201);
        server.receive(source, "wrong", &event("2")).expect(401);
        server.await_list(&format!("/sources/{source}/rejections"), 1);
        source
    };
    let mut tables = tables(&server);
    tables.retain(|table| {
        !["activity", "audit", "leases", "outbox", "sequences", "tasks"].contains(&table.as_str())
    });
    let counts = || Vec::from_iter(tables.iter().map(|table| (table, row_count(&server, table))));
    make("kept");
    server.await_list("/dead-letters", 1);
    let before = counts();

    let source = make("gone");
    server.await_list("/dead-letters", 2);
    server.delete(&format!("/sources/{source}?erase=true")).expect(204);
    server.receive(source, "secret", &event("1")).expect(404);
    assert_eq!(counts(), before);
    assert_ne!(make("gone"), source);
}
