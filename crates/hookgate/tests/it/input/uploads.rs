//! Requests that are too large, too slow, endless or abandoned.

use std::time::Duration;

use super::*;

const RECEIVE: &str = "/sources/1/receive";

#[track_caller]
fn assert_refused(upload: Upload, status: u16, words: &str) {
    let reply = upload.reply();
    assert!(reply.starts_with(&format!("HTTP/1.1 {status}")) && reply.contains(words), "{reply}");
}

#[test]
fn a_body_that_announces_too_much_is_refused_before_it_is_sent() {
    let server = Server::dev();
    server.source("secret");
    for (path, limit) in [("/messages", 5 << 20), ("/messages/batch", 5 << 20), (RECEIVE, 25 << 20)]
    {
        let upload = Upload::begin(&server, path, &format!("Content-Length: {}", limit + 1));
        assert_refused(upload, 413, &format!("limit of {limit} bytes"));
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
        assert_refused(upload, 413, "limit of 1048576 bytes");
    }
    server.receive(source, "secret", &event("1")).expect(201);
}

#[test]
fn slow_unsigned_uploads_to_one_source_leave_publishing_and_other_sources_alone() {
    let server = Server::dev_with(&["--unverified-memory", "1MiB"]);
    let (flooded, other) = (server.source("secret"), server.source("secret"));
    let uploads: Vec<_> =
        (0..20).map(|_| Upload::begin(&server, RECEIVE, "Content-Length: 1000")).collect();
    // Its quarter has room for four, at 64 KiB a connection.
    wait_until("the rest are refused", || uploads.iter().filter(|it| it.has_reply()).count() == 16);
    let refused = server.receive(flooded, "secret", &event("1"));
    assert!(refused.header("retry-after").is_some());
    refused.expect_problem(503, "limit of 262144 bytes");

    server.receive(other, "secret", &event("1")).expect(201);
    server.publish("invoice.paid", json!({}));
    drop(uploads);
    wait_until("there is room", || server.receive(flooded, "secret", &event("1")).status == 201);
}

/// Stalls `count` uploads of `size` bytes at each of four sources, one source after another.
fn assert_a_fifth_source_and_sign_in_outlast(count: usize, size: usize) {
    let server = Server::dev_with(&["--unverified-memory", "4MiB"]);
    let mut uploads = Vec::new();
    for _ in 0..4 {
        let flooded = server.source("secret");
        let path = format!("/sources/{flooded}/receive");
        let stall = || {
            let mut upload = Upload::begin(&server, &path, "Content-Length: 1000000");
            // A refusal may close the connection first.
            let _ = upload.send(" ".repeat(size));
            upload
        };
        let stalled: Vec<_> = std::iter::repeat_with(stall).take(count).collect();
        wait_until("one is refused", || stalled.iter().any(Upload::has_reply));
        uploads.push(stalled);
    }
    let fifth = server.source("secret");
    server.receive(fifth, "secret", &event("small")).expect(201);
    let browser = server.with_key("").with_header("Origin", &server.url);
    browser.post("/ui/session", json!({"key": server.key})).expect(204);

    let large = event("large") + &" ".repeat(900 << 10);
    server.receive(fifth, "secret", &large).expect_problem(503, "limit of 3145728 bytes");
    drop(uploads);
    wait_until("there is room", || server.receive(fifth, "secret", &large).status == 201);
}

#[test]
fn large_uploads_that_stall_at_four_sources_leave_room_for_small_bodies() {
    assert_a_fifth_source_and_sign_in_outlast(5, 256 << 10);
}

#[test]
fn many_small_uploads_that_stall_at_four_sources_leave_room_for_small_bodies() {
    assert_a_fifth_source_and_sign_in_outlast(17, 1);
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
        assert_refused(upload, 408, "limit of 2s");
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
