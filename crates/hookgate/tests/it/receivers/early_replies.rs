//! Receivers that answer before they have read the request.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
    time::Duration,
};

use serde_json::json;

use crate::support::*;

/// Publishes 5 MB, and answers its only attempt with `status` once the head has come. Returns the
/// delivery, the connection and the length of the body.
fn answer_early(server: &Server, status: u16) -> (String, BufReader<TcpStream>, usize) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, event_type) =
        (format!("http://{}/", listener.local_addr().unwrap()), format!("t{status}"));
    let endpoint = json!({"events": [event_type], "retry": retry(1, 1.0), "timeout_seconds": 60});
    server.endpoint(&url, endpoint);
    let accepted = server.publish(&event_type, json!("x".repeat(5_000_000)));

    listener.set_nonblocking(true).unwrap();
    let stream = eventually("the receiver is called", || listener.accept().ok()).0;
    stream.set_nonblocking(false).unwrap();
    let mut stream = BufReader::new(stream);
    let lines = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let lengths: Vec<_> =
        lines.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).collect();
    let reply =
        format!("HTTP/1.1 {status} Early\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
    stream.get_mut().write_all(reply.as_bytes()).unwrap();
    (text(&accepted["deliveries"][0]["id"]), stream, lengths[0])
}

fn server() -> Server {
    Server::dev_with(&["--max-publish-size", "8MiB"])
}

#[test]
fn a_receiver_that_answers_200_first_gets_the_whole_body() {
    let server = server();
    let (delivery, mut stream, length) = answer_early(&server, 200);
    thread::sleep(Duration::from_millis(300));
    stream.read_exact(&mut vec![0; length]).unwrap();
    server.await_status(&delivery, "succeeded");
}

#[test]
fn the_status_counts_when_the_receiver_hangs_up_without_reading() {
    let server = server();
    for (status, outcome) in [(200, "succeeded"), (413, "dead")] {
        let (delivery, stream, _) = answer_early(&server, status);
        drop(stream);
        assert_eq!(server.await_status(&delivery, outcome)["last_http_status"], status);
    }
}
