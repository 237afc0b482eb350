//! How long a retry waits.

use std::{collections::HashSet, time::Instant};

use parking_lot::Mutex;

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
    for (index, (status, header, _)) in cases.iter().enumerate() {
        let event_type = format!("case.{index}");
        server.endpoint(&receiver.url, json!({"retry": retry(2, 300.0), "events": [event_type]}));
        server.publish(&event_type, json!([status, header]));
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

/// Takes so many requests in each second, and tells the others to come back in the next.
fn rate_limited(per_second: usize) -> Receiver {
    let (start, window) = (Instant::now(), Mutex::new((0, 0)));
    Receiver::scripted(move |_| {
        let (mut window, second) = (window.lock(), start.elapsed().as_secs());
        *window = (second, if window.0 == second { window.1 + 1 } else { 1 });
        if window.1 <= per_second {
            return Answer::Status(200);
        }
        Answer::Full(429, "Retry-After: 1\r\n".into(), Vec::new())
    })
}

#[test]
fn a_burst_arrives_whole_at_a_receiver_that_limits_its_rate() {
    let server = Server::dev();
    for (tenant, per_second, burst) in [("five", 5, 40), ("one", 1, 8)] {
        let (tenant, receiver) = (server.new_tenant(tenant), rate_limited(per_second));
        tenant.endpoint(&receiver.url, json!({}));
        publish_many(&tenant, burst, json!({}));
        tenant.await_list("/deliveries?status=pending", 0);
        assert_eq!(tenant.list("/deliveries?status=succeeded").len(), burst);
        assert!(receiver.count() <= 3 * burst, "{} requests", receiver.count());
    }
}

#[test]
fn a_wait_holds_for_the_whole_endpoint_through_a_restart_until_a_test_succeeds() {
    let receiver = Receiver::scripted(|seen| match seen.index {
        0 => Answer::Full(503, "Retry-After: 3000\r\n".into(), Vec::new()),
        _ => Answer::Status(200),
    });
    let server = Server::dev();
    server.endpoint(&receiver.url, json!({"id": "e"}));
    server.publish_one();
    assert!(text(&await_health(&server, "e", "degraded")["reason"]).contains("Retry-After"));
    let other = server.publish_one();
    receiver.stays_at(1);

    let mut server = server;
    server.terminate();
    let server = server.install.start(&["--dev"]);
    receiver.stays_at(1);
    let explanation = &server.await_status(&other, "pending")["explanation"];
    assert!(text(&explanation["next"]).contains("Retry-After"), "{explanation}");
    server.call("POST /endpoints/e/test").expect(200);
    server.await_status(&other, "succeeded");
}

#[test]
fn a_delivery_that_is_always_told_to_wait_still_ends() {
    let receiver = rate_limited(0);
    let server = Server::dev();
    server.endpoint(&receiver.url, json!({"retry": retry(2, 0.0)}));
    assert_eq!(server.await_status(&server.publish_one(), "dead")["attempt_count"], 2);
}
