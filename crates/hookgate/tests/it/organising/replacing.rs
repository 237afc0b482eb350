//! `PUT` creates or replaces.

use super::*;

#[test]
fn a_repeated_put_changes_nothing() {
    let server = Server::dev();
    for (path, fields) in [
        ("/tenants/acme", json!({"name": "Acme", "metadata": {"a": "b"}, "rate_limit": 2.5})),
        ("/endpoints/plain", json!({"url": URL, "secret": "mine", "headers": {"X-Key": "token"}})),
        ("/endpoints/svix", json!({"url": URL, "format": "svix", "ordered": true})),
        ("/endpoints/off", json!({"url": URL, "active": false})),
        ("/event-types/a.b", json!({"description": "A", "schema": {"type": "object"}})),
    ] {
        server.put(path, fields.clone()).expect(201);
        let before = (server.get(path).expect(200), server.list("/tasks"));
        a_moment();
        assert_eq!(server.put(path, fields).expect(200), before.0);
        assert_eq!((server.get(path).expect(200), server.list("/tasks")), before);
    }
}

#[test]
fn what_is_left_out_is_reset_but_the_secret_stays() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let plain = json!({"url": receiver.url});
    let mut expected = server.put("/endpoints/e", plain.clone()).expect(201);
    let secret = text(&expected["secret"]);
    let fields = json!({
        "description": "All", "events": ["other"], "channels": ["a"], "filter": {"a": 1},
        "format": "custom", "custom": {"header": "X-Signature"}, "envelope": false,
        "headers": {"X-Key": "token"}, "metadata": {"a": "b"}, "retry": "svix", "retry_on": "any",
        "rate_limit": 1, "timeout_seconds": 3, "ordered": true, "paused": true, "active": false,
    });
    server.put("/endpoints/e", merged(plain.clone(), &fields)).expect(200);

    let replaced = server.put("/endpoints/e", plain).expect(200);
    expected.as_object_mut().unwrap().retain(|name, _| name != "secret" && name != "updated_at");
    assert_includes(&replaced, expected);
    server.publish_one();
    assert!(receiver.await_requests(1)[0].is_signed_with(&secret));
}

#[test]
fn of_many_puts_at_once_exactly_one_creates() {
    let server = Server::dev();
    for (path, fields) in [
        ("/tenants/acme", json!({})),
        ("/endpoints/e", json!({"url": URL})),
        ("/event-types/a.b", json!({})),
    ] {
        let mut statuses = at_once(6, || server.put(path, fields.clone()).status);
        statuses.sort();
        assert_eq!(statuses, [200, 200, 200, 200, 200, 201], "{path}");
    }
}

#[test]
fn a_put_cannot_give_another_id_or_source_or_leave_out_the_url() {
    let server = Server::dev();
    server.put("/tenants/acme", json!({"id": "other"})).expect_invalid("id");
    server.put("/endpoints/e", json!({"id": "other", "url": URL})).expect_invalid("id");
    server
        .put("/endpoints/e", json!({"url": URL, "source_id": server.source("secret")}))
        .expect(201);
    server.put("/endpoints/e", json!({"url": URL})).expect_invalid("source_id");
    server.put("/endpoints/e", json!({"source_id": 1})).expect_invalid("url");
}
