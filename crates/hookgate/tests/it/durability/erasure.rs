//! `kill -9` in the middle of erasing a person.

use super::{crashes::FLAGS, *};

const BATCHES: usize = 8;

fn publish(api: &Api, batch: usize) {
    let message = |n: usize| {
        let person = if n.is_multiple_of(2) { "ann@example.test" } else { "kept" };
        json!({"event_type": "a.b", "data": person, "idempotency_key": format!("{batch} {n}")})
    };
    let status = api
        .post("/messages/batch", json!({"messages": Vec::from_iter((0..1000).map(message))}))
        .status;
    assert!(status < 300, "{status}");
}

#[test]
fn an_erasure_goes_on_after_each_kill_and_retries_bring_nothing_back() {
    let mut server = Install::new().start(FLAGS);
    server.poll_endpoint(json!({}));
    (0..BATCHES).for_each(|batch| publish(&server, batch));
    let task = server.post("/erasures", json!({"containing": "ann@example.test"})).expect(202);
    // The first kill comes at once, and the second once the task has gone further.
    server = server.kill().start(FLAGS);
    wait_until("it has begun", || {
        server.get(&format!("/tasks/{}", text(&task["id"]))).json["done"] != 0
    });
    assert!(!server.install.stores("ann@example.test"));
    server = server.kill().start(FLAGS);

    assert_includes(
        &server.await_task(&task),
        json!({"status": "finished", "done": BATCHES * 500}),
    );
    [0, BATCHES - 1].into_iter().for_each(|batch| publish(&server, batch));
    assert!(server.list("/messages?containing=ann%40example.test").is_empty());
    assert_eq!(row_count(&server, "deliveries"), BATCHES * 500);
}
