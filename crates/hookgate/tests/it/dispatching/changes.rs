//! What the next attempt knows of a change.

use std::{thread::sleep, time::Duration};

use super::*;

/// An endpoint with one attempt held at the gate, and four deliveries behind it.
fn busy_endpoint(server: &Server, gate: &Gate) -> String {
    let fields = json!({"max_concurrency": 1, "timeout_seconds": 300, "secret": "first"});
    let id = server.endpoint(&gate.url, fields);
    publish_many(server, 5, json!({}));
    gate.await_requests(1);
    format!("/endpoints/{id}")
}

#[test]
fn a_paused_endpoint_queues_and_spends_no_attempts() {
    let (server, gate) = (Server::dev(), Gate::new());
    let path = busy_endpoint(&server, &gate);
    let paused = server.patch(&path, json!({"paused": true})).expect(200);
    assert_eq!(paused["health"]["status"], "paused");
    gate.open(200);
    server.publish_one();
    let waiting = server.await_list("/deliveries?status=pending", 5);
    gate.stays_at(1);
    assert!(waiting.iter().all(|delivery| delivery["attempt_count"] == 0));

    server.patch(&path, json!({"paused": false})).expect(200);
    server.await_list("/deliveries?status=succeeded", 6);
    assert_eq!(gate.count(), 6);
}

#[test]
fn a_removed_endpoint_gets_nothing_more() {
    let (server, gate) = (Server::dev(), Gate::new());
    server.delete(&busy_endpoint(&server, &gate)).expect(204);
    gate.open(200);
    server.await_list("/deliveries?status=succeeded", 1);
    server.await_list("/deliveries?status=cancelled", 4);
    gate.stays_at(1);
}

#[test]
fn a_new_secret_signs_the_next_attempt() {
    let (server, gate) = (Server::dev(), Gate::new());
    server.patch(&busy_endpoint(&server, &gate), json!({"secret": "second"})).expect(200);
    gate.open(200);
    let seen = gate.await_requests(5);
    assert!(seen[0].is_signed_with("first"));
    assert!(seen[1..].iter().all(|seen| seen.is_signed_with("second")));
}

#[test]
fn after_two_rotations_each_old_secret_ends_at_its_own_time() {
    let server = Server::dev();
    // `nextpdf` signs with the oldest secret that is live.
    let cases = [([1, 3600], "second"), ([3600, 1], "first"), ([1, 1], "third")];
    let receivers = cases.map(|(overlaps, _)| {
        let receiver = Receiver::answering(200);
        let id = server.endpoint(&receiver.url, json!({"secret": "first"}));
        for (secret, overlap) in ["second", "third"].into_iter().zip(overlaps) {
            let rotation = json!({"secret": secret, "overlap_seconds": overlap});
            server.post(&format!("/endpoints/{id}/rotate-secret"), rotation).expect(200);
        }
        receiver
    });
    sleep(Duration::from_millis(1050));
    server.publish("invoice.paid", json!({}));
    for (receiver, (overlaps, secret)) in receivers.iter().zip(cases) {
        assert!(receiver.await_requests(1)[0].is_signed_with(secret), "{overlaps:?}");
    }
}

#[test]
fn each_resend_of_a_finished_delivery_is_one_more_send() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({}));
    let delivery = server.publish_one();
    for _ in 0..2 {
        server.await_status(&delivery, "succeeded");
        server.post(&format!("/deliveries/{delivery}/resend"), json!({})).expect(202);
    }
    assert_eq!(server.await_status(&delivery, "succeeded")["attempt_count"], 3);
    assert_eq!(receiver.seen().iter().filter(|seen| seen.delivery_id() == delivery).count(), 3);
}

#[test]
fn a_restart_lets_the_attempt_in_flight_end_and_repeats_nothing() {
    let (mut server, gate) = (Server::dev(), Gate::new());
    busy_endpoint(&server, &gate);
    server.signal("TERM");
    wait_until("it is stopping", || server.log().contains("stopping"));
    gate.open(200);
    assert!(server.wait().success());
    server.install.start(&["--dev"]).await_list("/deliveries?status=succeeded", 5);
    assert_eq!((gate.count(), gate.most_at_once()), (5, 1));
}
