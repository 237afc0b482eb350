//! How long a retry waits.

use std::collections::HashSet;

use super::*;

/// For each delivery, the least and the most that its wait can have been, in milliseconds.
fn waits(server: &Server, count: usize) -> Vec<(i64, i64)> {
    let deliveries = eventually("each has had an attempt", || {
        let all = server.list("/deliveries");
        Some(all).filter(|all| all.iter().filter(|d| d["attempt_count"] == 1).count() == count)
    });
    let now = jiff::Timestamp::now().as_millisecond();
    let wait = |delivery: &Value| {
        let due_at = millis(&delivery["next_attempt_at"]);
        (due_at - now, due_at - millis(&delivery["last_attempt_at"]))
    };
    deliveries.iter().map(wait).collect()
}

#[test]
fn retry_after_lengthens_a_wait_up_to_an_hour_and_never_shortens_it() {
    let in_half_an_hour = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(30);
    let date = in_half_an_hour.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    let cases = [
        (429, "1200", 1200..=1200),
        (503, &date, 1700..=1800),
        (503, "999999", 3600..=3600),
        (429, "1", 300..=330),
        (503, "soon", 300..=330),
        (500, "1200", 300..=330),
    ];
    let receiver = Receiver::scripted(|seen| {
        let data = &seen.json()["data"];
        let header = format!("Retry-After: {}\r\n", text(&data[1]));
        Answer::Full(data[0].as_u64().unwrap() as u16, header, Vec::new())
    });
    let server = Server::dev();
    server.endpoint(&receiver.url, json!({"retry": retry(2, 300.0)}));
    for (status, header, _) in &cases {
        server.publish("invoice.paid", json!([status, header]));
    }
    for ((least, most), (status, header, seconds)) in waits(&server, 6).into_iter().zip(cases) {
        let fits = most >= seconds.start() * 1000 && least <= seconds.end() * 1000 + 2;
        assert!(fits, "{status} with {header} waits {least} to {most} ms");
    }
}

#[test]
fn jitter_spreads_waits_over_a_tenth_more() {
    let (server, receiver) = (Server::dev(), Receiver::answering(500));
    server.endpoint(&receiver.url, json!({"retry": retry(2, 100_000.0)}));
    publish_many(&server, 15, json!({}));
    let waits = waits(&server, 15);
    assert!(waits.iter().all(|(least, most)| *most >= 100_000_000 && *least <= 110_000_002));
    let minutes: HashSet<_> = waits.iter().map(|(_, most)| most / 60_000).collect();
    assert!(minutes.len() >= 5, "{waits:?}");
}

#[test]
fn each_wait_doubles_and_none_is_cut_short() {
    let (server, receiver) = (Server::dev(), Receiver::answering(500));
    let policy = json!({"max_attempts": 4, "base_delay_seconds": 0.1, "max_delay_seconds": 10});
    server.endpoint(&receiver.url, json!({"retry": policy}));
    server.await_status(&server.publish_one(), "dead");
    let seen = receiver.seen();
    assert_eq!(seen.len(), 4);
    for (pair, wait) in seen.windows(2).zip([100, 200, 400]) {
        assert!((pair[1].at - pair[0].at).as_millis() >= wait);
    }
}
