//! These run on a paused clock, so the waits are exact and take no time.

use std::time::Duration;

use hookgate_webhook::{jiff::Timestamp, *};
use tokio::time::Instant;

use crate::support::*;

/// Delivers to a receiver that follows `statuses`. Gives the requests made, and any dead letter.
async fn deliver(statuses: &[u16]) -> (usize, Option<DeadLetterEntry>) {
    let recorder = Recorder::answering(statuses);
    let delivery = offline_delivery(&recorder);
    let delivered = delivery.deliver(&registration("a", "acme"), &payload()).await;
    let mut dead = delivery.dead_letters();
    assert_eq!(dead.len(), usize::from(!delivered));
    (recorder.sent().len(), dead.pop())
}

#[tokio::test(start_paused = true)]
async fn each_status_has_its_outcome() {
    for status in 200..600 {
        let (requests, dead) = deliver(&[status]).await;
        let dead = dead
            .map(|dead| (dead.attempts(), dead.last_http_status(), dead.last_error().to_owned()));
        let after = |attempts| Some((attempts, Some(status), format!("HTTP {status}")));
        let expected = match status {
            200..=299 => (1, None),
            400..=428 | 430..=499 => (1, after(1)),
            _ => (5, after(5)),
        };
        assert_eq!((requests, dead), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_dead_letter_describes_the_last_attempt() {
    let cases: [(&[u16], _); 4] = [
        (&[503, Recorder::BROKEN], (5, None, "connection reset")),
        (&[Recorder::STALL], (5, None, "timed out after 15 s")),
        (&[Recorder::BROKEN, 500, 429], (5, Some(429), "HTTP 429")),
        (&[500, 404], (2, Some(404), "HTTP 404")),
    ];
    for (statuses, expected) in cases {
        let dead = deliver(statuses).await.1.unwrap();
        assert_eq!((dead.attempts(), dead.last_http_status(), dead.last_error()), expected);
    }
    assert_eq!(deliver(&[500, Recorder::BROKEN, 302, 429, 204]).await, (5, None));
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_send_the_same_request_and_end_without_a_wait() {
    let recorder = Recorder::answering(&[500]);
    let policy = WebhookRetryPolicy::new(5, Duration::from_secs(2), Duration::from_secs(10));
    let delivery = offline_delivery(&recorder).with_retry_policy(policy);
    let started = Instant::now();
    assert!(!delivery.deliver(&registration("a", "acme"), &payload()).await);
    assert_eq!(started.elapsed().as_secs(), 24);

    let sent = recorder.sent();
    let times: Vec<_> = sent.iter().map(|sent| (sent.at - started).as_secs()).collect();
    assert_eq!(times, [0, 2, 6, 14, 24]);
    for retry in &sent[1..] {
        assert_eq!(retry.request.headers(), sent[0].request.headers());
        assert_eq!(retry.request.body(), sent[0].request.body());
    }
}

#[tokio::test(start_paused = true)]
async fn the_timeout_can_be_changed() {
    let delivery = offline_delivery(&Recorder::answering(&[Recorder::STALL]));
    let delivery = delivery.with_timeout(Duration::from_millis(2500));
    delivery.deliver(&registration("a", "acme"), &payload()).await;
    assert_eq!(delivery.dead_letters()[0].last_error(), "timed out after 2.5 s");
}

#[tokio::test]
async fn a_dead_letter_is_replayed_by_delivering_its_payload_again() {
    let recorder = Recorder::answering(&[404, 200]);
    let (delivery, to, payload) =
        (offline_delivery(&recorder), registration("a", "acme"), payload());
    let before = Timestamp::now();
    delivery.deliver(&to, &payload).await;
    let entry = delivery.dead_letters().remove(0);
    assert_eq!((entry.registration_id(), entry.payload()), ("a", &payload));
    assert!(entry.failed_at() >= before);

    let marked = entry.mark_replayed();
    assert!(marked.is_replayed() && !entry.is_replayed());
    assert_eq!((marked.id(), recorder.sent().len()), (entry.id(), 1));

    assert!(delivery.deliver(&to, entry.payload()).await);
    assert_eq!(recorder.sent()[1].request.headers(), recorder.sent()[0].request.headers());
    assert_eq!(delivery.clear_dead_letters(), [entry]);
    assert!(delivery.dead_letters().is_empty());
}

#[tokio::test]
async fn failures_are_logged_through_tracing_without_secrets() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish();
    // Global, because other threads decide once and for all whether a log line is wanted.
    tracing::subscriber::set_global_default(subscriber).unwrap();
    let url = "https://ann:hunter2@a.test/?token=hunter2";
    let to = WebhookRegistration::new("logged", "acme", url, "hunter2").unwrap();
    offline_delivery(&Recorder::answering(&[404])).deliver(&to, &payload()).await;

    let log = std::fs::read_to_string(log.path()).unwrap();
    let line = log.lines().find(|line| line.contains("logged")).unwrap();
    assert!(
        line.contains("WARN") && line.contains("HTTP 404") && !log.contains("hunter2"),
        "{line}"
    );
}
