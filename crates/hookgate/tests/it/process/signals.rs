//! Every way out ends soon, and says where to go on.

use std::{io::Read, net::TcpListener, process::Stdio};

use super::*;

#[test]
fn a_stop_gives_unfinished_requests_a_few_seconds() {
    let mut server = Server::dev_with(&["--header-timeout", "1h", "--body-timeout", "1h"]);
    server.source("secret");
    let silent = Upload::connect(&server);
    let mut in_its_head = Upload::connect(&server);
    in_its_head.send("POST /messages HTTP/1.1\r\nHo").unwrap();
    let [stalled, mut late] =
        [(); 2].map(|()| Upload::begin_and_be_awaited(&server, RECEIVE, &signed(&event("1"))));

    server.signal("TERM");
    wait_until("it is stopping", || server.log().contains("stopping"));
    late.send(event("1")).unwrap();
    late.expect(201, "processed");
    stalled.expect(503, "could not wait");
    assert_eq!([silent.reply(), in_its_head.reply()], ["", ""]);
    assert!(server.wait().success());
    assert_eq!(server.kill().start(&[]).list("/events").len(), 1);
}

#[test]
fn a_second_ctrl_c_does_not_wait_for_an_attempt() {
    let (mut server, receiver) = (Server::dev(), Receiver::scripted(|_| Answer::Hang));
    server.endpoint(&receiver.url, json!({"timeout_seconds": 300}));
    server.publish_one();
    receiver.await_requests(1);
    server.signal("INT");
    wait_until("it is stopping", || server.log().contains("stopping"));
    server.signal("INT");
    assert_eq!(server.wait().code(), Some(130));
}

#[test]
fn a_hang_up_stops_a_server_cleanly_unless_it_was_told_to_ignore_it() {
    let mut server = Server::dev();
    server.signal("HUP");
    assert!(server.wait().success());

    // As `nohup` does.
    let install = server.kill();
    let server = install.run(&mut script(&install, r#"trap '' HUP; exec "$0" serve"#));
    server.signal("HUP");
    std::thread::sleep(std::time::Duration::from_millis(400));
    server.publish("invoice.paid", json!({}));
    assert!(!server.log().contains("stopping"));
}

#[test]
fn sending_a_file_to_a_frozen_gateway_ends_at_any_signal_and_says_where_to_go_on() {
    let shell = Shell::on_sqlite();
    shell.write("in.jsonl", "{\"event_type\": \"a.b\", \"data\": 1}\n".repeat(3));
    for signals in [&["INT", "INT"][..], &["TERM", "INT"], &["HUP"]] {
        let frozen = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", frozen.local_addr().unwrap());
        let mut send =
            shell.start(&format!("send --file in.jsonl --from-line 2 --gateway {url} --key k"));
        let (mut connection, _) = frozen.accept().unwrap();
        connection.read_exact(&mut [0; 4]).unwrap();
        for name in signals {
            send.send(name);
            send.after("Waiting a moment");
        }
        assert_eq!(send.wait().code(), Some(1));
        assert_has(send.printed(), "either all of lines 2 to 3 or none");
        assert_has(send.printed(), "--from-line 2");
    }
}

/// Standard error of a command whose output nobody will ever read.
fn with_closed_output(shell: &Shell, line: &str) -> String {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut child = shell.command(line).stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
    let status = eventually("the command ends", || child.try_wait().unwrap());
    assert_eq!(status.code(), Some(1));
    String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap()
}

#[test]
fn sending_a_file_says_what_was_sent_when_its_output_is_closed() {
    let shell = Shell::new();
    let _server = shell.serve();
    shell.write("in.jsonl", "{\"event_type\": \"a.b\", \"data\": 1}\n".repeat(3));
    assert_has(with_closed_output(&shell, "send --file in.jsonl"), "Sent 3 messages.");
}

#[test]
fn listen_says_where_to_go_on_after_any_signal_and_when_its_output_is_closed() {
    let (shell, app) = (Shell::new(), Receiver::answering(200));
    let _server = shell.serve();
    shell.ok("sources create shop --secret hush");
    (0..2).for_each(|_| _ = shell.ok("trigger 1 --secret hush"));
    let line = format!("listen 1 --to {}", app.url);

    assert_has(with_closed_output(&shell, &format!("{line} --after 0")), "pass --after 1.");
    assert_eq!(app.count(), 1);
    for name in ["INT", "TERM", "HUP"] {
        let mut listen = shell.start(&line);
        listen.after("Ctrl-C");
        assert!(listen.signal(name).success());
        assert_has(listen.printed(), "pass --after 2.");
    }
}
