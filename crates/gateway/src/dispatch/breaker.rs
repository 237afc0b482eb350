//! The breaker counts an endpoint's failures in a row. After too many it opens: the endpoint's
//! deliveries wait, and only a probe goes out now and then, until one succeeds.

use hookgate_store::{Health, Millis};

use crate::Limits;

const FIRST_PROBE_AFTER: Millis = 2000;
const LONGEST_PROBE_GAP: Millis = 60_000;

pub(super) struct Breaker {
    pub health: Health,
    probes: u32,
    pub next_probe_at: Millis,
}

/// What an outcome did to the breaker.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Change {
    None,
    Counted,
    Opened,
    Closed,
}

impl Breaker {
    pub fn new(health: Health) -> Self {
        Self { health, probes: 0, next_probe_at: 0 }
    }

    pub fn is_open(&self, limits: &Limits) -> bool {
        self.health.failures >= limits.breaker_failures
    }

    pub fn probe_started(&mut self, now: Millis) {
        self.probes += 1;
        self.next_probe_at = now + (FIRST_PROBE_AFTER << self.probes.min(8)).min(LONGEST_PROBE_GAP);
    }

    pub fn succeeded(&mut self, limits: &Limits) -> Change {
        let change = match self.health.failures {
            0 => return Change::None,
            _ if self.is_open(limits) => Change::Closed,
            _ => Change::Counted,
        };
        // An attempt that began before the receiver asked for a wait does not take that back.
        let Health { epoch, wait_until, .. } = self.health;
        *self = Self::new(Health { epoch, wait_until, ..Health::default() });
        change
    }

    pub fn failed(&mut self, error: Option<String>, limits: &Limits, now: Millis) -> Change {
        // An endpoint that was sent nothing for days has not been failing all that time.
        let longest_silence =
            (limits.disable_after.as_millis() as Millis / 2).max(2 * LONGEST_PROBE_GAP);
        if self.health.last_failure_at.is_none_or(|at| now - at > longest_silence) {
            self.health.failing_since = Some(now);
        }
        self.health.failures += 1;
        self.health.last_failure_at = Some(now);
        self.health.last_error = error;
        if self.health.failures != limits.breaker_failures {
            return Change::Counted;
        }
        self.next_probe_at = now + FIRST_PROBE_AFTER;
        Change::Opened
    }

    pub fn shift(&mut self, by: Millis) {
        let Health { failing_since, last_failure_at, wait_until, .. } = &mut self.health;
        [failing_since, last_failure_at, wait_until].into_iter().flatten().for_each(|at| *at += by);
        self.next_probe_at += by;
    }

    pub fn is_hopeless(&self, limits: &Limits, now: Millis) -> bool {
        self.health
            .failing_since
            .is_some_and(|since| now - since >= limits.disable_after.as_millis() as Millis)
    }
}
