//! A receiver can ask for a wait with `Retry-After`.
//!
//! That means that the receiver is busy, so the whole endpoint waits, and not only the one
//! delivery. Sending the whole backlog after the wait would meet the same limit again, and use up
//! an attempt of every delivery. So the endpoint starts with one attempt at a time, and doubles the
//! number each second.

use hookgate_store::{Health, Job, Millis};

const DOUBLING_TIME: Millis = 1000;
/// How long after a wait the receiver's limit is still being felt for.
const RESUMING_FOR: Millis = 60_000;
/// So that a delivery which is always refused still becomes a dead letter.
const MOST_FREE_TRIES: i64 = 20;

pub(super) fn note(health: &mut Health, wait_until: Millis) {
    health.wait_until = health.wait_until.max(Some(wait_until));
}

/// When one more attempt may start, beside those in flight.
pub(super) fn start_at(health: &Health, in_flight: usize) -> Millis {
    let doublings = Millis::from(in_flight.checked_ilog2().map_or(0, |power| power + 1));
    health.wait_until.map_or(0, |end| end + doublings * DOUBLING_TIME)
}

/// Whether an attempt that is told to wait has merely found the limit again: the receiver took the
/// ones before it. Some delivery always has to, so that one spends no attempt on it.
pub(super) fn found_the_limit(health: &Health, job: &Job, started_at: Millis) -> bool {
    let was_resuming = |end| (end..end + RESUMING_FOR).contains(&started_at);
    health.wait_until.is_some_and(was_resuming)
        && health.failures == 0
        && job.tries - job.spent < MOST_FREE_TRIES
}
