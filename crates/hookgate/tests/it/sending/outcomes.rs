//! What follows from a receiver's answer.

use super::*;

#[test]
fn each_status_is_a_success_a_dead_letter_or_a_retry_of_the_same_request() {
    let (server, elsewhere) = (Server::dev(), Receiver::answering(200));
    for (status, outcome, attempts) in [
        (200, "succeeded", 1),
        (299, "succeeded", 1),
        (400, "dead", 1),
        (408, "dead", 1),
        (404, "dead", 3),
        (307, "dead", 3),
        (429, "dead", 3),
        (500, "dead", 3),
    ] {
        let location = format!("Location: {}\r\n", elsewhere.url);
        let receiver = Receiver::scripted(move |_| {
            Answer::Full(status, location.clone(), b"why\0\xff".into())
        });
        let name = format!("status.{status}");
        let fields = json!({"events": [name], "retry": retry(3, 0.01), "retry_statuses": [404]});
        server.endpoint(&receiver.url, fields);
        let delivery =
            server.await_status(&publish_with(&server, json!({"event_type": name})), outcome);

        let (shown, seen) = (delivery["attempts"].as_array().unwrap(), receiver.seen());
        assert_eq!((shown.len(), seen.len()), (attempts, attempts), "{status}");
        assert_includes(&shown[0], json!({"http_status": status, "response": "why\0\u{fffd}"}));
        assert!(shown[0]["duration_ms"].is_u64() && shown[0]["error"].is_null() == (status < 300));
        assert!(seen.iter().all(|it| it.body == seen[0].body && it.headers == seen[0].headers));
    }
    let letters = server.list("/dead-letters");
    assert_eq!(column(&letters, "last_http_status"), ["400", "408", "404", "307", "429", "500"]);
    assert_eq!(column(&letters, "attempts"), ["1", "1", "3", "3", "3", "3"]);
    assert_eq!(elsewhere.count(), 0);
}

#[test]
fn a_transport_failure_is_retried_and_its_dead_letter_has_no_status() {
    // A status of one digit is not HTTP.
    let receiver = Receiver::scripted(|seen| Answer::Status(if seen.index == 0 { 500 } else { 7 }));
    let server = Server::dev();
    server.endpoint(&receiver.url, json!({"retry": retry(3, 0.01)}));
    server.publish_one();
    let letter = &server.await_list("/dead-letters", 1)[0];
    assert_includes(letter, json!({"attempts": 3, "last_http_status": null}));
}

#[test]
fn each_named_policy_starts_with_its_own_wait() {
    let (server, receiver) = (Server::dev(), Receiver::answering(500));
    for (policy, wait) in [("default", 1000), ("aggressive", 2000), ("patient", 5000)] {
        server.endpoint(&receiver.url, json!({"events": [policy], "retry": policy}));
        let delivery =
            server.await_attempts(&publish_with(&server, json!({"event_type": policy})), 1);
        let attempt = &delivery["attempts"][0];
        assert!(millis(&delivery["next_attempt_at"]) - millis(&attempt["at"]) >= wait, "{policy}");
    }
}

#[test]
fn a_pending_retry_outlives_the_process_and_goes_to_the_current_url() {
    let (mut server, _old) = sending_to(500, json!({"retry": retry(100, 0.3)}));
    let delivery = server.publish_one();
    server.await_attempts(&delivery, 1);
    assert!(server.terminate().success());

    let (server, new) = (server.kill().start(&["--dev"]), Receiver::answering(200));
    server.patch("/endpoints/hook", json!({"url": new.url})).expect(200);
    assert_eq!(server.await_status(&delivery, "succeeded")["attempts"][0]["http_status"], 500);
    assert_eq!(new.seen()[0].delivery_id(), delivery);
}
