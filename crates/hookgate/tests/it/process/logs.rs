//! What is logged, and what happens when nobody reads it.

use std::io::{BufRead, BufReader, PipeReader};

use super::*;

fn dropped_lines(server: &Server) -> u64 {
    let metrics = server.get("/metrics").text();
    let count = metrics.lines().find_map(|it| it.strip_prefix("hookgate_log_lines_dropped_total "));
    count.unwrap().parse().unwrap()
}

/// A server whose standard error is a pipe, which is full, as is the queue before it.
fn with_unread_log() -> (Server, PipeReader) {
    let (install, (reader, writer)) = (Install::new(), std::io::pipe().unwrap());
    let mut command = script(&install, r#"exec "$0" serve --dev --log-level debug 2>&0 <&-"#);
    let server = install.run(command.stdin(writer));
    let head = format!("GET {} HTTP/1.1\r\nHost: localhost\r\n", "/a-segment-of-a-path".repeat(6));
    let requests = format!("{head}\r\n").repeat(200) + &head + "Connection: close\r\n\r\n";
    while dropped_lines(&server) == 0 {
        let mut connection = Upload::connect(&server);
        connection.send(&requests).unwrap();
        connection.expect(404, "not_found");
    }
    (server, reader)
}

#[test]
fn a_log_that_nobody_reads_holds_up_neither_sending_nor_a_stop() {
    let ((mut server, _unread), receiver) = (with_unread_log(), Receiver::answering(200));
    let before = dropped_lines(&server);
    server.endpoint(&receiver.url, json!({}));
    publish_many(&server, 20, json!({}));
    server.await_list("/deliveries?status=succeeded", 20);
    assert!(dropped_lines(&server) > before);
    assert!(server.terminate().success());
}

#[test]
fn a_reader_that_comes_back_is_told_that_lines_were_dropped() {
    let (server, reader) = with_unread_log();
    let reading = std::thread::spawn(|| {
        BufReader::new(reader).lines().any(|line| line.unwrap().contains("log lines were dropped"))
    });
    wait_until("the reader is told", || reading.is_finished());
    assert!(reading.join().unwrap());

    // The reader has now closed the pipe.
    server.publish("invoice.paid", json!({}));
}

#[test]
fn a_token_in_a_url_is_never_logged() {
    let mut server = Server::dev_with(&["--log-level", "trace"]);
    let fields = json!({"name": "monitor", "provider": "custom", "custom": {"auth": "url"}});
    let url = text(&server.post("/sources", fields).expect(201)["url"]);
    let token = url.rsplit('/').next().unwrap();
    for (path, status) in [
        (format!("{RECEIVE}/{token}"), 200),
        (format!("{RECEIVE}/{token}/more"), 401),
        (format!("{RECEIVE}?token={token}"), 401),
        (format!("/sources/2/receive/{token}"), 404),
        (format!("/sources/1/recieve/{token}"), 404),
        (format!("/hooks{RECEIVE}/{token}"), 404),
    ] {
        server.with_key("").send("POST", &path, "down").expect(status);
    }
    let rejections = server.await_list("/sources/1/rejections", 2);
    assert!(!json!(rejections).to_string().contains(token));
    assert!(server.terminate().success());
    assert_has(server.log(), "/sources/1/receive/***");
    assert!(!server.log().contains(token));
}
