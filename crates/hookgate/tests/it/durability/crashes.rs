//! `kill -9`.

use std::{thread::sleep, time::Duration};

use super::*;

/// On PostgreSQL, a dead process keeps its endpoints until its lease ends.
pub const FLAGS: &[&str] = &["--dev", "--lease", "2s"];

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.trim().parse().expect(name))
}

#[test]
fn random_kills_lose_nothing_and_keep_order() {
    let (kills, seed) = (setting("HOOKGATE_CRASH_KILLS", 5), setting("HOOKGATE_CRASH_SEED", 1));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut server = Install::new().start(FLAGS);
    let traffic = Traffic::start([&server]);
    for _ in 0..kills {
        // Some lives end while they are still taking up the last one's work.
        if random.u8(..4) > 0 {
            traffic.flows();
        }
        sleep(Duration::from_millis(random.u64(..300)));
        let install = server.kill();
        // And some while they open the store.
        if random.u8(..4) == 0 {
            install.kill_while_starting(FLAGS, Duration::from_millis(random.u64(..40)));
        }
        server = install.start(FLAGS);
        traffic.route_to([&server]);
    }
    traffic.flows();
    traffic.finish(&format!("{kills} kills, seed {seed}"));
}

#[test]
fn pending_work_resumes_with_its_attempt_counts() {
    let receiver =
        Receiver::scripted(|seen| if seen.index == 2 { Answer::Hang } else { Answer::Status(500) });
    let server = Install::new().start(&["--dev", "--lease", "5s"]);
    server.endpoint(&receiver.url, json!({"retry": retry(4, 0.01)}));
    let delivery = server.publish_one();
    receiver.await_requests(3);

    let server = server.kill().start(FLAGS);
    assert_eq!(server.await_status(&delivery, "dead")["attempt_count"], 4);
    assert_eq!(server.await_list("/dead-letters", 1)[0]["attempts"], 4);
    let seen = receiver.seen();
    assert_eq!(seen.len(), 5, "only the attempt that the crash cut off is made again");
    assert!(seen.iter().all(|request| request.body == seen[0].body));
}

#[test]
fn a_first_start_that_is_killed_is_finished_by_the_next() {
    let (install, receiver) = (Install::new(), Receiver::answering(200));
    for millis in (0..150).step_by(5) {
        install.kill_while_starting(FLAGS, Duration::from_millis(millis));
    }
    let server = install.start(FLAGS);
    server.endpoint(&receiver.url, json!({}));
    server.await_status(&server.publish_one(), "succeeded");
}
