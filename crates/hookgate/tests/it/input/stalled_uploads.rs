//! Anyone can begin an upload to a source and never finish it.

use super::*;

/// Sends `size` bytes of a longer body.
fn stall(server: &Server, path: &str, size: usize) -> Upload {
    let length = format!("Content-Length: {}", size + 1);
    let mut upload = Upload::begin_and_be_awaited(server, path, &length);
    // It may be dropped before it has got that far.
    let _ = upload.send(" ".repeat(size));
    upload
}

fn path(source: i64) -> String {
    format!("/sources/{source}/receive")
}

#[test]
fn the_slowest_upload_is_dropped_and_the_genuine_event_is_taken() {
    // A source's quarter has room for four, at 64 KiB a connection.
    let server = Server::dev_with(&["--unverified-memory", "1MiB"]);
    let (other, flooded) = (server.source("secret"), server.source("secret"));
    let elsewhere = stall(&server, &path(other), 0);
    let [slowest, rest @ ..] = [(); 4].map(|()| stall(&server, &path(flooded), 0));

    server.receive(flooded, "secret", &event("1")).expect(201);
    slowest.expect(503, "the slowest");
    assert!(!rest.iter().chain([&elsewhere]).any(Upload::has_reply));
    let rejections = server.await_list(&format!("/sources/{flooded}/rejections"), 1);
    assert_includes(&rejections[0], json!({"code": "overloaded"}));
}

#[test]
fn four_uploads_that_stall_at_16_mib_do_not_shut_a_source() {
    let server = Server::dev();
    let source = server.source("secret");
    let stalled = [(); 4].map(|()| stall(&server, &path(source), 16 << 20));
    // The server may still be reading them, so events come until one has needed their room.
    let mut ids = 0..;
    wait_until("one is dropped", || {
        server.receive(source, "secret", &event(&ids.next().unwrap().to_string())).expect(201);
        stalled.iter().any(Upload::has_reply)
    });
}

#[test]
fn uploads_that_stall_at_every_source_and_at_sign_in_keep_nobody_out() {
    for (sources, count, size) in [(5, 5, 256 << 10), (70, 1, 1)] {
        let server = Server::dev_with(&["--unverified-memory", "4MiB"]);
        let sources = Vec::from_iter((0..sources).map(|_| server.source("secret")));
        let each = sources.iter().flat_map(|source| std::iter::repeat_n(path(*source), count));
        let mut stalled = Vec::from_iter(each.map(|path| stall(&server, &path, size)));
        let sign_in = format!("Origin: {}\r\nContent-Length: 9", server.url);
        stalled.extend(
            (0..17).map(|_| Upload::begin_and_be_awaited(&server, "/ui/session", &sign_in)),
        );
        wait_until("one is dropped", || stalled.iter().any(Upload::has_reply));

        for source in [sources[0], sources[sources.len() - 1]] {
            server.receive(source, "secret", &event("small")).expect(201);
            server
                .receive(source, "secret", &(event("large") + &" ".repeat(900 << 10)))
                .expect(201);
        }
        let browser = server.with_key("").with_header("Origin", &server.url);
        browser.post("/ui/session", json!({"key": server.key})).expect(204);
        server.publish("invoice.paid", json!({}));
    }
}
