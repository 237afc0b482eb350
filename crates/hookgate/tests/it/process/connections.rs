//! Callers that hang up early, stay idle or come without a key.

use std::{thread, time::Duration};

use super::*;

const HEALTH: &str = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";

fn request(body: &str) -> String {
    format!("POST {RECEIVE} HTTP/1.1\r\nHost: localhost\r\n{}\r\n\r\n{body}", signed(body))
}

#[test]
fn an_event_is_stored_when_its_sender_hangs_up_after_the_last_byte() {
    let server = Server::dev();
    server.source("secret");
    for round in 0..10 {
        for size in [0, 300_000] {
            let body = event(&format!("{round} of {size}")) + &" ".repeat(size);
            Upload::connect(&server).send(request(&body)).unwrap();
        }
    }
    server.await_list("/events", 20);
    assert!(server.list("/sources/1/rejections").is_empty());
}

#[test]
fn an_event_is_stored_when_its_connection_is_reset_after_the_last_byte() {
    let server = Server::dev();
    server.source("secret");
    for round in 0..10 {
        // Closing a socket that has a reply unread resets the connection.
        let mut sender = Upload::connect(&server);
        sender.send(HEALTH).unwrap();
        wait_until("the first reply has come", || sender.has_reply());
        sender.send(request(&event(&round.to_string()))).unwrap();
    }
    server.await_list("/events", 10);
}

#[test]
fn a_sender_that_only_stops_writing_gets_its_reply() {
    let server = Server::dev();
    server.source("secret");
    let mut sender = Upload::connect(&server);
    sender.send(request(&event("1"))).unwrap();
    sender.close_for_writing();
    sender.expect(201, "processed");
}

#[test]
fn a_sender_that_hangs_up_before_the_last_byte_is_among_the_rejections() {
    let server = Server::dev();
    server.source("secret");
    let request = request(&event("1"));
    Upload::connect(&server).send(&request[..request.len() - 1]).unwrap();
    assert_eq!(server.await_list("/sources/1/rejections", 1)[0]["code"], "invalid_field");
    assert!(server.list("/events").is_empty());
}

fn check_health(connection: &mut Upload) {
    connection.send(HEALTH).unwrap();
    assert!(connection.read_through("}").starts_with("HTTP/1.1 200"));
}

#[test]
fn an_idle_connection_outlasts_the_time_for_headers() {
    let server = Server::dev_with(&["--header-timeout", "2s"]);
    let mut connection = Upload::connect(&server);
    check_health(&mut connection);
    thread::sleep(Duration::from_secs(3));
    check_health(&mut connection);

    connection.send("GET /healthz HTTP/1.1\r\nHo").unwrap();
    assert_eq!(connection.reply(), "");
}

#[test]
fn an_idle_connection_is_closed_at_a_limit_of_its_own() {
    let server = Server::dev_with(&["--header-timeout", "1h", "--idle-timeout", "1s"]);
    let mut connection = Upload::connect(&server);
    check_health(&mut connection);
    assert_eq!(connection.reply(), "");
}

#[test]
fn every_401_says_how_to_authenticate() {
    let server = Server::dev();
    server.source("secret");
    let basic = json!({"name": "a", "provider": "custom", "secret": "ann:hush", "custom": {"auth": "basic"}});
    server.post("/sources", basic).expect(201);
    let stranger = server.with_key("").with_header("Origin", &server.url);
    for (reply, scheme) in [
        (stranger.get("/endpoints"), "Bearer"),
        (stranger.get("/metrics"), "Bearer"),
        (server.with_key("wrong").get("/endpoints"), "Bearer"),
        (stranger.post("/ui/session", json!({"key": "wrong"})), "Bearer"),
        (stranger.post(RECEIVE, json!({})), "Signature"),
        (stranger.post("/sources/2/receive", json!({})), "Basic"),
    ] {
        let challenge = reply.header("www-authenticate").unwrap_or_default();
        assert_eq!((reply.status, challenge.split(' ').next()), (401, Some(scheme)));
    }
}
