//! Leases, acknowledgements, retries, dead letters and order.

use super::*;

#[test]
fn a_number_of_the_wrong_kind_is_refused_in_plain_words() {
    let (_server, worker) = polling(json!({}));
    for (fields, words) in [
        (json!({"limit": "x"}), "has the wrong type: expected a whole number, from 0 up"),
        (json!({"limit": -1}), "is out of range: expected a whole number, from 0 up"),
        (json!({"wait_seconds": true}), "has the wrong type: expected a number"),
    ] {
        let detail = text(&worker.post("/poll", fields).expect(422)["detail"]);
        assert!(detail.ends_with(words), "{detail}");
    }
}

#[test]
fn a_leased_delivery_is_nobody_elses_and_succeeds_once_it_is_acknowledged() {
    let (server, worker) = polling(json!({}));
    (1..=3).for_each(|n| drop(server.publish("a.b", json!(n))));
    let first = poll(&worker, json!({"limit": 2}));
    assert_eq!(column(&first, "payload"), ["1", "2"]);
    let second = poll(&worker, json!({"ack": column(&first, "id")}));
    assert_eq!(column(&second, "payload"), ["3"]);
    assert!(poll(&worker, json!({"wait_seconds": 0.2})).is_empty());

    assert_eq!(acknowledge(&worker, &first), 0);
    let log = server.list("/deliveries");
    assert_eq!(column(&log, "status"), ["succeeded", "succeeded", "pending"]);
    assert_eq!(column(&log, "attempt_count"), ["1", "1", "0"]);
}

#[test]
fn a_lease_that_runs_out_spends_an_attempt_until_the_delivery_dies_with_no_worker_there() {
    let (server, worker) = polling(json!({"retry": retry(2, 3600.0)}));
    let id = server.publish_one();
    for attempt in [1, 2] {
        let taken = take(&worker, json!({"lease_seconds": 0.1}));
        assert_includes(&taken[0], json!({"id": id, "attempt": attempt}));
    }
    let letter = &server.await_list("/dead-letters", 1)[0];
    assert!(text(&letter["last_error"]).contains("lease") && letter["attempts"] == 2, "{letter}");
    assert!(poll(&worker, json!({})).is_empty());

    server.call("POST /dead-letters/replay").expect(202);
    assert_eq!(acknowledge(&worker, &take(&worker, json!({}))), 1);
    server.await_status(&id, "succeeded");
}

#[test]
fn a_reported_failure_waits_for_the_retry_policy_and_counts_once() {
    let (server, worker) = polling(json!({"retry": retry(2, 3600.0)}));
    let id = server.publish_one();
    take(&worker, json!({}));
    let lease = format!("{id}:1");
    for _ in 0..2 {
        assert!(poll(&worker, json!({"fail": [lease, lease, format!("{id}:0")]})).is_empty());
    }
    assert_eq!(server.await_status(&id, "pending")["attempt_count"], 1);
    server.call(&format!("POST /deliveries/{id}/send-now")).expect(202);
    take(&worker, json!({}));
    poll(&worker, json!({"fail": [format!(" {id} : 2 ")]}));
    server.await_status(&id, "dead");
}

#[test]
fn a_late_acknowledgement_still_counts() {
    let (server, worker) = polling(json!({}));
    let id = server.publish_one();
    let taken = take(&worker, json!({"lease_seconds": 0.1}));
    server.await_attempts(&id, 1);
    assert_eq!(acknowledge(&worker, &taken), 1);
    assert!(poll(&worker, json!({})).is_empty());
}

#[test]
fn an_ordering_key_has_one_delivery_out_at_a_time() {
    let (server, worker) = polling(json!({"ordered": true, "retry": retry(2, 0.0)}));
    for (key, data) in [("a", "a1"), ("a", "a2"), ("b", "b1"), ("a", "a3")] {
        server
            .post("/messages", json!({"event_type": "a.b", "data": data, "ordering_key": key}))
            .expect(202);
    }
    let after = |report: &str, before: &[Value], expected: &[&str]| {
        let lease = |it: &Value| format!("{}:{}", text(&it["id"]), it["attempt"]);
        let taken = take(&worker, json!({report: Vec::from_iter(before.iter().map(lease))}));
        assert_eq!(column(&taken, "payload"), expected);
        taken
    };
    let first = after("ack", &[], &["a1", "b1"]);
    let second = after("ack", &first, &["a2"]);
    let again = after("fail", &second, &["a2"]);
    after("ack", &again, &["a3"]);
}

#[test]
fn what_is_paused_scheduled_or_cancelled_is_not_offered() {
    let (server, worker) = polling(json!({"paused": true}));
    server
        .post("/messages", json!({"event_type": "a.b", "data": 1, "deliver_at": in_seconds(3600)}))
        .expect(202);
    server.call(&format!("POST /deliveries/{}/cancel", server.publish_one())).expect(200);
    let due = server.publish_one();
    assert!(poll(&worker, json!({"wait_seconds": 0.3})).is_empty());
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| take(&worker, json!({})));
        server.patch("/endpoints/queue", json!({"paused": false})).expect(200);
        assert_eq!(column(&waiting.join().unwrap(), "id"), [due]);
    });
}

#[test]
fn a_delivery_that_ends_during_its_lease_stays_ended() {
    let (server, worker) = polling(json!({}));
    let id = server.publish_one();
    let taken = take(&worker, json!({}));
    server.call(&format!("POST /deliveries/{id}/cancel")).expect(200);
    assert_eq!(acknowledge(&worker, &taken), 0);
    server.await_status(&id, "cancelled");

    server.call(&format!("POST /deliveries/{id}/resend")).expect(202);
    assert_includes(&take(&worker, json!({}))[0], json!({"id": id, "attempt": 1}));
}

#[test]
fn a_stop_answers_the_waiting_workers() {
    let (mut server, worker) = polling(json!({}));
    let id = server.publish_one();
    take(&worker, json!({}));
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| poll(&worker, json!({"ack": [id], "wait_seconds": 60})));
        server.await_status(&id, "succeeded");
        assert!(server.terminate().success());
        assert!(waiting.join().unwrap().is_empty());
    });
}

#[test]
fn a_bad_call_is_refused_by_name_and_an_unknown_id_is_passed_over() {
    let (_server, worker) = polling(json!({}));
    for (field, value) in [
        ("limit", json!(1001)),
        ("wait_seconds", json!(-1)),
        ("wait_seconds", json!(1e300)),
        ("lease_seconds", json!(0)),
        ("lease_seconds", json!(1e300)),
        ("ack", json!(vec!["1"; 1001])),
    ] {
        worker.post("/poll", json!({field: value})).expect_invalid(field);
    }
    let leases = Vec::from_iter(ODD.iter().map(|odd| format!("{}:1", odd.replace(':', ""))));
    assert_eq!(
        worker.post("/poll", json!({"ack": ODD, "fail": leases})).expect(200)["acknowledged"],
        0
    );
}

#[test]
fn a_late_failure_does_not_end_the_lease_of_another_worker() {
    let (server, worker) = polling(json!({}));
    server.publish_one();
    let id = text(&poll(&worker, json!({"lease_seconds": 0.1}))[0]["id"]);
    assert_eq!(poll(&worker, json!({"lease_seconds": 600, "wait_seconds": 30}))[0]["attempt"], 2);
    worker.post("/poll", json!({"fail": [id]})).expect_invalid("fail[0]");
    for (attempt, recorded) in [(1, 1), (2, 2)] {
        poll(&worker, json!({"fail": [format!("{id}:{attempt}")], "limit": 0}));
        assert_eq!(server.list("/deliveries")[0]["attempt_count"], recorded);
    }
}

#[test]
fn a_worker_that_hangs_up_while_it_waits_takes_nothing() {
    use std::io::{Read, Write};
    let (server, worker) = polling(json!({}));
    let mut socket =
        std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let (key, body) = (&worker.key, r#"{"wait_seconds": 60}"#);
    let head = format!("Host: x\r\nAuthorization: Bearer {key}\r\nContent-Length: {}", body.len());
    write!(socket, "POST /poll HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
    socket.shutdown(std::net::Shutdown::Write).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).unwrap();
    assert!(reply.contains(r#""deliveries":[]"#), "{reply}");

    server.publish_one();
    assert_eq!(poll(&worker, json!({}))[0]["attempt"], 1);
}
