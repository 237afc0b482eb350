//! Input within the limits takes no more memory than its job. Only Linux tells a process's peak.

#![cfg(target_os = "linux")]

use super::*;

fn peak_mib(server: &Server) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    kib.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
}

#[track_caller]
fn assert_grows_less_than(mib: usize, server: &Server, work: impl FnOnce()) {
    let before = peak_mib(server);
    work();
    let growth = peak_mib(server) - before;
    assert!(growth < mib, "the server grew by {growth} MiB");
}

#[test]
fn a_filter_builds_neither_a_long_array_nor_a_map_of_many_fields() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let filter = json!({"items": {"$ne": null}, "last": {"$in": [[], 1]}});
    server.endpoint(&receiver.url, json!({"paused": true, "filter": filter}));
    let long_array = format!(r#""items":[{}0]"#, r#"{"":0},"#.repeat(140_000));
    let many_fields = Vec::from_iter((0..200_000).map(|n| format!(r#""{n}":0"#))).join(",");
    assert_grows_less_than(48, &server, || {
        for fields in [long_array, many_fields] {
            let message = format!(r#"{{"event_type":"a","data":{{{fields},"last":1}}}}"#);
            let accepted = server.send("POST", "/messages", message).expect(202);
            assert_eq!(accepted["deliveries"].as_array().unwrap().len(), 1);
        }
    });
}

#[test]
fn a_large_filter_is_refused_before_it_is_parsed() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let portal = server.new_tenant("acme").new_portal_link();
    let values = r#"{"":0},"#.repeat(700_000);
    let body = format!(r#"{{"url":"{}","filter":{{"a":{{"$in":[{values}0]}}}}}}"#, receiver.url);
    assert_grows_less_than(32, &server, || {
        let mut upload =
            Upload::begin(&portal, "/endpoints", &format!("Content-Length: {}", body.len()));
        let _refused_meanwhile = upload.send(body);
        assert!(upload.next_reply().contains("limit of 262144 bytes"));
    });

    let largest = json!({"url": receiver.url, "filter": {"a": {"$in": vec![1; 8180]}}});
    portal.send("POST", "/endpoints", serde_json::to_string_pretty(&largest).unwrap()).expect(201);
}

#[test]
fn unread_replies_stay_within_their_tenants_share() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let busy = server.new_tenant("busy").new_key(json!({"scope": "manage"}));
    busy.endpoint(&receiver.url, json!({"paused": true}));
    let accepted = busy.publish("a", json!("x".repeat(5_000_000)));
    let delivery = format!("/deliveries/{}", text(&accepted["deliveries"][0]["id"]));
    assert_grows_less_than(256, &server, || {
        let paths = [&delivery, "/messages"].into_iter().cycle().take(200);
        let unread = Vec::from_iter(paths.map(|path| Upload::ask(&busy, path)));
        server.get("/messages").expect(200);
        wait_until("each has a reply or a refusal", || unread.iter().all(Upload::has_reply));
        server.get("/messages").expect(200);
    });
    wait_until("there is room again", || busy.get(&delivery).body.len() > 5_000_000);
}
