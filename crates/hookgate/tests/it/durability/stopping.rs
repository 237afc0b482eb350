//! SIGTERM.

use std::sync::{Arc, OnceLock};

use super::*;

#[test]
fn sigterm_stops_accepting_and_finishes_the_request_and_the_attempt_in_flight() {
    let let_go = Arc::new(OnceLock::new());
    let awaited = let_go.clone();
    let receiver = Receiver::scripted(move |_| Answer::Status(*awaited.wait()));
    let mut server = Server::dev_with(&["--lease", "10m"]);
    server.endpoint(&receiver.url, untimed());
    let in_flight = server.publish_one();
    receiver.await_requests(1);

    let body = r#"{"event_type": "invoice.paid", "data": {}}"#;
    let framing = format!("Expect: 100-continue\r\nContent-Length: {}", body.len());
    let mut upload = Upload::begin(&server, "/messages", &framing);
    wait_until("it asks for the body", || upload.has_reply());

    server.signal("TERM");
    wait_until("it accepts no more", || server.try_send("GET", "/healthz", b"").is_none());
    upload.send(body).unwrap();
    let reply = upload.reply();
    assert!(reply.contains("HTTP/1.1 202"), "{reply}");
    let_go.set(200).unwrap();
    assert_eq!(server.wait().code(), Some(0));
    assert_eq!(receiver.count(), 1, "a stopping server starts no attempt");

    let server = server.install.start(&["--dev"]);
    server.await_list("/deliveries?status=succeeded", 2);
    assert_eq!(server.await_status(&in_flight, "succeeded")["attempt_count"], 1);
    assert_eq!(receiver.count(), 2);
}

#[test]
fn sigterm_finishes_a_test_send_on_a_connection_that_a_delivery_opened() {
    let let_go = Arc::new(OnceLock::new());
    let awaited = let_go.clone();
    let receiver = Receiver::scripted(move |seen| match seen.text().contains("endpoint.test") {
        true => Answer::Status(*awaited.wait()),
        false => Answer::Status(200),
    });
    let mut server = Server::dev();
    let endpoint = server.endpoint(&receiver.url, untimed());
    server.await_status(&server.publish_one(), "succeeded");

    let path = format!("/endpoints/{endpoint}/test");
    let test_send = Upload::begin(&server, &path, "Content-Length: 0");
    receiver.await_requests(2);
    server.signal("TERM");
    wait_until("it accepts no more", || server.try_send("GET", "/healthz", b"").is_none());
    receiver.stays_at(2);
    let_go.set(200).unwrap();
    let reply = test_send.reply();
    assert!(reply.contains("HTTP/1.1 200"), "{reply}");
    assert_eq!(server.wait().code(), Some(0));
    assert_eq!(receiver.count(), 2);
}

#[test]
fn restarts_under_load_send_no_duplicates() {
    let flags = ["--dev", "--lease", "10m"];
    let mut server = Install::new().start(&flags);
    let traffic = Traffic::start([&server]);
    for _ in 0..3 {
        traffic.flows_for(10);
        assert_eq!(server.terminate().code(), Some(0));
        server = server.install.start(&flags);
        traffic.route_to([&server]);
    }
    assert_eq!(traffic.finish("three restarts"), 0);
}
