use super::*;

#[test]
fn every_list_pages_in_both_orders_and_takes_a_time_range() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    let source = server.source("secret");
    let start = a_moment();
    let add_one_of_each = |number: usize| {
        let name = format!("n{number}");
        server.endpoint(&receiver.url, json!({"events": [name]}));
        server.publish(&name, json!({}));
        server.await_list("/dead-letters", number + 1);
        server.source("secret");
        server.receive(source, "secret", &event(&name)).expect(201);
        server.receive(source, "wrong", &event(&name)).expect(401);
        server.new_key(json!({"scope": "read"}));
        server.post("/tenants", json!({"id": name})).expect(201);
        a_moment()
    };
    let [after_first, after_second, _] = [0, 1, 2].map(add_one_of_each);

    for path in [
        "/endpoints",
        "/messages",
        "/deliveries",
        "/dead-letters",
        "/sources",
        "/events",
        "/sources/1/events",
        "/sources/1/rejections",
        "/keys",
        "/tenants",
    ] {
        let list = |query: &str| server.list(&format!("{path}?{query}"));
        let mut all = list(&format!("since={start}"));
        assert_eq!(all.len(), 3, "{path}");
        assert_eq!(list(&format!("since={start}&limit=2")), all, "{path}");
        assert_eq!(list(&format!("since={after_first}&until={after_second}")), all[1..2], "{path}");
        assert_eq!(list(&format!("since={after_second}&order=ASC")), all[2..], "{path}");
        all.reverse();
        assert_eq!(list(&format!("since={start}&limit=1&order=desc")), all, "{path}");

        let page = |limit| server.get(&format!("{path}?since={start}&limit={limit}")).expect(200);
        assert!(page(2)["count"] == 2 && page(2)["next_cursor"].is_string(), "{path}");
        assert_includes(&page(3), json!({"count": 3, "next_cursor": null}));
        for bad in ["limit=0", "limit=1001", "limit=x", "cursor=x", "order=up", "since=now", "x=1"]
        {
            server.get(&format!("{path}?{bad}")).expect_invalid(bad.split_once('=').unwrap().0);
        }
        let takes_numbers = !["/messages", "/deliveries", "/dead-letters"].contains(&path);
        for order in ["asc", "desc"] {
            server
                .get(&format!("{path}?cursor={}&order={order}&since=0001-01-01", i64::MAX))
                .expect(if takes_numbers { 200 } else { 422 });
        }
    }
}

#[test]
fn rows_with_one_timestamp_are_each_listed_once_in_pages_of_100_by_default() {
    let server = Server::dev();
    let batch = json!({"messages": vec![message(); 115]});
    let accepted = server.post("/messages/batch", batch).expect(202);
    let listed = server.list("/messages?limit=10");
    assert_eq!(listed[0]["created_at"], listed[114]["created_at"]);
    assert_eq!(column(&listed, "id"), column(accepted["messages"].as_array().unwrap(), "id"));
    assert_eq!(server.get("/messages").expect(200)["count"], 100);
    assert_eq!(server.get("/messages?limit=1000").expect(200)["count"], 115);

    let at = text(&listed[0]["created_at"]);
    assert!(at.ends_with('Z'));
    assert_eq!(server.list(&format!("/messages?since={at}")).len(), 115);
    assert!(server.list(&format!("/messages?until={at}")).is_empty());
}

#[test]
fn a_page_of_large_items_ends_early() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    server.endpoint(&receiver.url, json!({}));
    let (source, large) = (server.source("secret"), "x".repeat(2 << 20));
    for id in 0..3 {
        server.publish("a", json!(large));
        let body = format!(r#"{{"event_id": {id}, "event_type": "a", "data": "{large}"}}"#);
        server.receive(source, "secret", &body).expect(201);
    }
    server.await_list("/deliveries?status=dead", 3);
    for list in ["/messages", "/events", "/dead-letters"] {
        assert_eq!(server.get(list).expect(200)["count"], 2, "{list}");
        assert_eq!(server.list(list).len(), 3, "{list}");
    }
    assert_eq!(server.get("/dead-letters/export").text().lines().count(), 3);
}

#[test]
fn each_filter_narrows_its_list() {
    let server = Server::dev();
    let (good, bad) = (Receiver::answering(200), Receiver::answering(400));
    server.endpoint(&good.url, json!({"id": "good"}));
    server.endpoint(&bad.url, json!({"id": "bad", "events": ["a"]}));
    server.endpoint(&good.url, json!({"id": "paused", "paused": true, "events": ["b"]}));
    server.endpoint(&good.url, json!({"id": "off", "active": false}));
    let first = text(&server.publish("a", json!(1))["id"]);
    server.post("/messages", json!({"event_type": "b", "data": 2, "job_id": "job"})).expect(202);
    for (source, id) in [(server.source("s"), "x"), (server.source("s"), "x"), (2, "y")] {
        let body = json!({"event_id": id, "event_type": format!("{id}.made")});
        server.receive(source, "s", &body.to_string()).expect(201);
    }
    server.delete("/sources/1").expect(204);
    server.await_list("/deliveries?status=pending", 1);

    for (path, field, expected) in [
        ("/endpoints?active=false", "id", "off"),
        ("/endpoints?active=true", "id", "good bad paused"),
        ("/messages?event_type=b", "data", "2"),
        ("/messages?job_id=job", "data", "2"),
        (&format!("/messages?job_id={first}"), "data", "1"),
        ("/messages?job_id=job&event_type=a", "data", ""),
        ("/deliveries?status=succeeded", "endpoint_id", "good good"),
        ("/deliveries?status=DEAD", "endpoint_id", "bad"),
        ("/deliveries?status=cancelled", "endpoint_id", ""),
        ("/deliveries?endpoint_id=good", "event_type", "a b"),
        ("/deliveries?endpoint_id=good&status=pending", "event_type", ""),
        ("/deliveries?event_type=b", "endpoint_id", "good paused"),
        (&format!("/deliveries?message_id={first}"), "endpoint_id", "good bad"),
        ("/dead-letters?endpoint_id=bad&replayed=false", "endpoint_id", "bad"),
        ("/dead-letters?endpoint_id=good", "endpoint_id", ""),
        ("/dead-letters?replayed=true", "endpoint_id", ""),
        ("/sources?active=true", "id", "2"),
        ("/events?source_id=2", "event_id", "x y"),
        ("/events?event_id=x", "source_id", "1 2"),
        ("/events?event_type=y.made", "event_id", "y"),
    ] {
        assert_eq!(column(&server.list(path), field).join(" "), expected, "{path}");
    }
    server.get("/deliveries?status=lost").expect_invalid("status");
    server.get("/endpoints?active=maybe").expect_invalid("active");
}

#[test]
fn a_page_of_succeeded_deliveries_examines_a_bounded_number_and_its_cursor_finds_the_rest() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"events": ["sent"]}));
    for _ in 0..11 {
        server.endpoint(&receiver.url, json!({"events": ["invoice.paid"], "paused": true}));
    }
    let send = || text(&server.publish("sent", json!({}))["deliveries"][0]["id"]);
    let oldest = send();
    publish_many(&server, 1000, json!({}));
    let mut succeeded = [oldest, send(), send()];
    succeeded.iter().for_each(|id| drop(server.await_status(id, "succeeded")));

    let page = server.get("/deliveries?status=succeeded").expect(200);
    assert!(page["count"] == 1 && page["next_cursor"].is_string(), "{page}");
    assert_eq!(column(&server.list("/deliveries?status=succeeded"), "id"), succeeded);
    succeeded.reverse();
    assert_eq!(
        column(&server.list("/deliveries?status=succeeded&order=desc&limit=1"), "id"),
        succeeded
    );
}
