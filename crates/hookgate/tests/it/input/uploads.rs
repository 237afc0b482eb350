//! Requests that are too large, too slow, endless or abandoned.

use std::time::Duration;

use super::*;

const RECEIVE: &str = "/sources/1/receive";

#[test]
fn a_body_that_announces_too_much_is_refused_before_it_is_sent() {
    let server = Server::dev();
    server.source("secret");
    for (path, limit) in [("/messages", 5 << 20), ("/messages/batch", 5 << 20), (RECEIVE, 25 << 20)]
    {
        let upload = Upload::begin(&server, path, &format!("Content-Length: {}", limit + 1));
        upload.expect(413, &format!("limit of {limit} bytes"));
    }
    assert_includes(&server.list("/sources/1/rejections")[0], json!({"code": "too_large"}));
}

#[test]
fn a_body_at_its_limit_passes_and_one_that_could_never_fit_in_memory_is_too_large() {
    for flags in [
        ["--max-publish-size", "100KiB", "--max-inbound-size", "100KiB"],
        ["--body-memory", "100KiB", "--unverified-memory", "400KiB"],
    ] {
        let server = Server::dev_with(&flags);
        let source = server.source("secret");
        let padded = |body: String, size: usize| body.clone() + &" ".repeat(size - body.len());
        let publish = |size| server.send("POST", "/messages", padded(message().to_string(), size));
        let receive = |size| server.receive(source, "secret", &padded(event("1"), size));
        publish(102_400).expect(202);
        receive(102_400).expect(201);
        publish(102_401).expect_problem(413, "102400");
        receive(102_401).expect_problem(413, "102400");
    }
}

#[test]
fn a_chunked_body_that_never_ends_is_cut_off_at_the_limit() {
    let server = Server::dev_with(&["--max-publish-size", "1MiB", "--max-inbound-size", "1MiB"]);
    let source = server.source("secret");
    let chunk = format!("10000\r\n{}\r\n", " ".repeat(0x10000));
    for path in ["/messages", RECEIVE] {
        let mut upload = Upload::begin(&server, path, "Transfer-Encoding: chunked");
        wait_until("the server answers", || upload.has_reply() || upload.send(&chunk).is_err());
        upload.expect(413, "limit of 1048576 bytes");
    }
    server.receive(source, "secret", &event("1")).expect(201);
}

#[test]
fn slow_headers_or_a_slow_body_close_the_connection() {
    let server = Server::dev_with(&["--header-timeout", "2s", "--body-timeout", "2s"]);
    server.source("secret");
    let mut slow_headers = Upload::connect(&server);
    slow_headers.send("POST /messages HTTP/1.1\r\nHost: loc").unwrap();
    let silent = Upload::connect(&server);
    let slow_bodies =
        ["/messages", RECEIVE].map(|path| Upload::begin(&server, path, "Content-Length: 9"));
    for upload in slow_bodies {
        upload.expect(408, "limit of 2s");
    }
    assert_eq!([slow_headers.reply(), silent.reply()], ["", ""]);
}

#[test]
fn when_the_client_hangs_up_its_message_is_stored_and_sent_or_neither() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({}));
    for step in 0..40 {
        let is_whole = step % 4 != 0;
        let body = json!({"event_type": "a", "data": is_whole}).to_string();
        let length = body.len() + usize::from(!is_whole);
        let mut upload = Upload::begin(&server, "/messages", &format!("Content-Length: {length}"));
        upload.send(body).unwrap();
        std::thread::sleep(Duration::from_micros(step * 150));
    }
    server.await_status(&server.publish_one(), "succeeded");
    let stored = eventually("all that is stored is sent", || {
        let sent = server.list("/deliveries?status=succeeded").len();
        Some(server.list("/messages")).filter(|all| all.len() == sent && sent == receiver.count())
    });
    assert!(stored.iter().all(|message| message["data"] != false));
}
