//! A source's list of events is whole unless the caller asks for a page.

use super::*;

#[test]
fn without_limit_and_cursor_a_source_lists_all_of_its_events() {
    let server = Server::dev();
    let source = open_source(&server, json!({"batch": "body:", "event_type": "body:type"}));
    let other = open_source(&server, json!({}));
    let get = |query: &str| server.get(&format!("{source}/events{query}")).expect(200);
    assert_eq!(get(""), json!({"events": [], "count": 0, "next_cursor": null}));

    let batch = Value::from_iter((0..350).map(|n| json!({"type": n % 2})));
    post_to(&server, &source, &[TOKEN], batch.to_string()).expect(200);
    post_to(&server, &other, &[TOKEN], "{}").expect(200);
    let mut events = server.list(&format!("{source}/events"));
    assert_eq!(get(""), json!({"events": events, "count": 350, "next_cursor": null}));
    events.reverse();
    assert_eq!(get("?order=desc")["events"], json!(events));
    let counts =
        ["?event_type=1", "?limit=7", "?cursor=10"].map(|query| get(query)["count"].take());
    assert_eq!(counts, [175, 7, 100]);
    server.get(&format!("{source}/events?since=never")).expect_invalid("since");
}

#[test]
fn the_whole_list_is_read_from_the_store_only_as_the_caller_takes_it() {
    let server = Server::dev();
    let source = open_source(&server, json!({}));
    let payload = "x".repeat(4 << 20);
    for _ in 0..12 {
        post_to(&server, &source, &[TOKEN], &payload).expect(200);
    }
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let request = agent.get(format!("{}{source}/events", server.url));
    let reply = request.header("Authorization", format!("Bearer {}", server.key)).call().unwrap();

    // A server that had read it all by now would still show the last one.
    query(&server, "DELETE FROM events WHERE id = 12");
    let body = reply.into_body().with_config().limit(1 << 30).read_to_string().unwrap();
    assert!(body.ends_with(r#"}],"count":11,"next_cursor":null}"#));
}

#[test]
fn a_page_of_events_ends_early_when_they_have_many_deliveries() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = open_source(&server, json!({"batch": "body:"}));
    let source_id = server.get(&source).expect(200)["id"].take();
    for _ in 0..40 {
        server.endpoint(&receiver.url, json!({"source_id": source_id, "paused": true}));
    }
    let batch = Value::from_iter((0..150).map(|n| json!({"n": n})));
    post_to(&server, &source, &[TOKEN], batch.to_string()).expect(200);
    wait_until("the deliveries are written", || row_count(&server, "fan_outs") == 0);

    for (order, next_id) in [("asc", 126), ("desc", 25)] {
        let path = format!("/events?limit=1000&order={order}");
        let page = server.get(&path).expect(200);
        assert_eq!(page["count"], 125);
        let rest = server.get(&format!("{path}&cursor={}", text(&page["next_cursor"]))).expect(200);
        assert_includes(&rest, json!({"count": 25, "next_cursor": null}));
        assert_eq!(rest["events"][0]["id"], next_id);
    }
}
