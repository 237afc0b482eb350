use std::{
    io::{Read, Write},
    net::TcpListener,
    process::Stdio,
};

use serde_json::json;

use super::shell::{Running, SECRET, Shell, assert_has, text};

/// What parsing and writing again would change.
const DATA: &str = r#"{"z": 12345678901234567890123, "a":1.50,  "s":"\u00e9/é"}"#;

fn line(n: usize) -> String {
    format!("{{\"event_type\": \"a.b\", \"data\": {n}}}\n")
}

fn published(shell: &Shell) -> Vec<u64> {
    let messages = shell.list("messages list --all");
    messages.iter().rev().map(|message| message["data"].as_u64().unwrap()).collect()
}

#[test]
fn data_arrives_byte_for_byte_however_it_is_given() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    shell.ok(&format!("endpoints create {} --secret {SECRET}", sink.url()));
    shell.write("data.json", format!("\u{feff}{DATA}\r\n"));
    shell.write("in.jsonl", format!(r#"{{"data": {DATA}, "event_type": "a.b"}}"#));

    assert_has(shell.ok(&format!("send a.b '{DATA}'")), "with 1 delivery.");
    shell.ok("send a.b @data.json");
    shell.ok("send --file in.jsonl");
    for request in sink.objects(3) {
        assert_has(text(&request["body"]), &format!(r#""data":{DATA},"#));
    }
    assert_has(shell.ok("messages list --json"), DATA);
    assert_has(shell.fails("send a.b {amount:1}"), "not valid JSON");
}

#[test]
fn a_repeat_with_an_idempotency_key_is_one_message() {
    let shell = Shell::new();
    let _server = shell.serve();
    let send =
        "send a.b 1 --idempotency-key once --ordering-key k --timestamp 2026-01-02T03:04:05Z";
    assert_eq!(shell.json(send)["id"], shell.json(send)["id"]);
    assert_eq!(shell.json("messages list")["ordering_key"], "k");
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() {
    let shell = Shell::new();
    let _server = shell.serve();
    let content = format!("\u{feff}{}\n  {} \t\n{}", line(1), line(2), line(3).trim_end());
    shell.write("in.jsonl", content.replace('\n', "\r\n"));
    assert_eq!(shell.json("send --file in.jsonl"), json!({ "sent": 3, "next_line": 6 }));
    assert_eq!(published(&shell), [1, 2, 3]);
}

#[test]
fn a_bad_line_is_named_and_the_file_goes_on_from_where_it_stopped() {
    let shell = Shell::new();
    let _server = shell.serve();
    let oversized = format!(r#"{{"event_type": "a.b", "data": "{}"}}"#, "x".repeat(6 << 20));
    let faults: [(&[u8], _); 10] = [
        (br#"{"event_type": "a.b", "data": 1,}"#, "trailing comma at column 33"),
        (br#"{"event_type": "a.b", "data": NaN}"#, "column 31: NaN"),
        (br#"{"event_type": "a.b", "data": 1},"#, "trailing characters at column 33: ,"),
        (b"{\"event_type\": \"a.b\", \"data\": 1}\r{}", "lone CR"),
        (br#"{"event_type": "a.b","#, "does not end on this line"),
        (b"[1]", "not a JSON object"),
        (b"{\"event_type\": \"a.b\", \"data\": \"\xe9\"}", "UTF-8"),
        (br#"{"event_type": "not a name", "data": 1}"#, "event_type"),
        (br#"{"event_type": "a.b", "data": 1, "colour": 2}"#, "colour"),
        (br#"{"data": 1}"#, "event_type"),
    ];
    for (round, (fault, cause)) in faults.into_iter().enumerate() {
        let start = [line(1), "\n".into(), line(3), line(4), "\n".into()].concat();
        shell.write("in.jsonl", [start.as_bytes(), fault, b"\n", line(7).as_bytes()].concat());
        let error = shell.fails("send --file in.jsonl --batch-size 2");
        for part in ["line 6: ", cause, "Sent lines 1 to 3 (2 messages)", "--from-line 4."] {
            assert_has(&error, part);
        }
        shell.write("in.jsonl", [start, line(6), line(7)].concat());
        shell.ok("send --file in.jsonl --from-line 4");
        assert_eq!(published(&shell), [1, 3, 4, 6, 7].repeat(round + 1));
    }
    shell.write("in.jsonl", line(1) + &oversized);
    let error = shell.fails("send --file in.jsonl");
    for part in
        ["line 2: ", "413", "Sent line 1 ", "Nothing later was sent: go on with --from-line 2."]
    {
        assert_has(&error, part);
    }
}

#[test]
fn large_messages_are_split_to_fit_the_request_limit() {
    let shell = Shell::new();
    let _server = shell.serve();
    let large = format!("{{\"event_type\": \"a.b\", \"data\": \"{}\"}}\n", "x".repeat(400_000));
    shell.write("in.jsonl", large.repeat(15));
    assert_has(shell.ok("send --file in.jsonl"), "Sent 15 messages.");
}

#[test]
fn a_json_array_is_refused_without_being_read_to_its_end() {
    let shell = Shell::new();
    let _server = shell.serve();
    let mut send = Running::start(shell.command("send --file -").stdin(Stdio::piped()));
    let mut pipe = send.child.stdin.take().unwrap();
    let elements = format!("[{}", format!("{},", line(1).trim()).repeat(100_000));
    assert!(pipe.write_all(elements.as_bytes()).is_err());
    assert_eq!(send.wait().code(), Some(1));
    assert_has(send.printed(), "line 1: not a JSON object");
}

#[test]
fn an_interrupt_says_which_lines_of_a_pipe_were_sent() {
    let shell = Shell::new();
    let _server = shell.serve();
    let mut send =
        Running::start(shell.command("send --file - --batch-size 2").stdin(Stdio::piped()));
    let mut pipe = send.child.stdin.take().unwrap();
    pipe.write_all([line(1), line(2), line(3)].concat().as_bytes()).unwrap();
    shell.list_of(2, "messages list");

    assert_eq!(send.signal("INT").code(), Some(1));
    assert_has(send.printed(), "Sent lines 1 to 2 (2 messages). Nothing later was sent");
    assert_eq!(published(&shell), [1, 2]);
}

#[test]
fn a_batch_without_an_answer_is_reported_as_in_doubt() {
    let shell = Shell::new();
    shell.write("in.jsonl", line(1) + &line(2));
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", hangs_up.local_addr().unwrap());
    let mut send = shell.start(&format!("send --file in.jsonl --gateway {url} --key k"));
    hangs_up.accept().unwrap().0.read_exact(&mut [0; 4]).unwrap();

    assert_eq!(send.wait().code(), Some(1));
    assert_has(send.printed(), "either all of lines 1 to 2 or none");
}
