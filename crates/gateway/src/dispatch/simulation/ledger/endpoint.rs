//! The invariants of one endpoint: its pause, concurrency, rate and breaker, and how long it waits.

use std::sync::Arc;

use hookgate_store::{EndpointRecord, Millis};

use crate::{
    Limits,
    dispatch::{
        simulation::{
            MINUTE, SECOND,
            receiver::{Answer, Receiver},
        },
        started::StartedAttempt,
    },
    endpoint::Settings,
};

/// While slots are free, only a slow or failing store can hold a lane up.
const LONGEST_IDLE: Millis = 5 * SECOND;
/// While they are not, every other lane may have a turn first, and hang.
const LONGEST_WAIT: Millis = 5 * MINUTE;

#[derive(Debug)]
pub struct Endpoint {
    pub tenant_id: Arc<str>,
    pub settings: Settings,
    pub receiver: Receiver,
    pub active: bool,
    /// A task is putting its queue in order.
    pub is_held: bool,
    /// Until the scheduler hears of a change, the call that made it has not returned, and an
    /// attempt may still go by the old state.
    pub unheard_changes: usize,
    pub(super) in_flight: usize,
    pub(super) memory: Memory,
    health_epoch: i64,
    failures: i64,
    failing_since: Option<Millis>,
    /// The end of the wait that its receiver asked for.
    wait_until: Millis,
}

/// What no longer counts after a restart.
#[derive(Debug, Default)]
pub(super) struct Memory {
    /// Under the current settings.
    starts: Vec<Millis>,
    last_start: Millis,
    /// While the breaker is open: when it opened, or was last probed.
    pub probed_at: Option<Millis>,
    /// When its last attempt ended, if that was slow.
    slow_at: Option<Millis>,
    pub idle_since: Option<Millis>,
    waiting_since: Option<Millis>,
}

impl Endpoint {
    pub fn new(tenant_id: &str, settings: Settings, receiver: Receiver) -> Self {
        Self {
            tenant_id: tenant_id.into(),
            settings,
            receiver,
            active: true,
            is_held: false,
            unheard_changes: 0,
            in_flight: 0,
            memory: Memory::default(),
            health_epoch: 0,
            failures: 0,
            failing_since: None,
            wait_until: 0,
        }
    }

    pub fn read(&mut self, EndpointRecord { active, health, .. }: &EndpointRecord) {
        (self.active, self.health_epoch) = (*active, health.epoch);
        (self.failures, self.failing_since) = (health.failures, health.failing_since);
        self.wait_until = health.wait_until.unwrap_or(0);
        self.memory.probed_at = None;
    }

    pub fn changed(&mut self) {
        self.unheard_changes += 1;
        self.memory.starts.clear();
        self.stop_waiting();
    }

    pub(super) fn is_known_to_be_slow(&self, now: Millis) -> bool {
        self.memory.slow_at.is_some_and(|at| now - at < MINUTE)
    }

    pub(super) fn started(&mut self, started: &StartedAttempt, limits: &Limits, now: Millis) {
        self.in_flight += 1;
        self.memory.last_start = now;
        self.memory.probed_at = started.probe.then_some(now);
        self.stop_waiting();
        assert!(!started.probe || self.in_flight == 1, "limit: a probe is not alone");
        if self.unheard_changes > 0 {
            return;
        }
        assert!(self.active && !self.settings.paused, "sent while inactive or paused");
        assert!(!self.is_held, "order: sent while a task held it");
        assert!(self.in_flight <= self.room_after_wait(now), "limit: Retry-After");
        assert_eq!(started.probe, self.is_open(limits), "only an open breaker sends probes");
        assert!(self.in_flight <= self.settings.max_concurrency as usize, "limit: concurrency");
        if let Some(rate) = self.rate()
            && let Some(earlier) = self.memory.starts.iter().nth_back(rate.ceil() as usize - 1)
        {
            assert!((now - earlier) as f64 >= rate.ceil() * 1000.0 / rate, "limit: rate");
        }
        self.memory.starts.push(now);
    }

    /// Returns whether the answer is a reason to deactivate it.
    pub(super) fn answered(
        &mut self,
        started: &StartedAttempt,
        answer: Answer,
        limits: &Limits,
        now: Millis,
    ) -> bool {
        self.memory.slow_at = (answer.after > SECOND).then_some(now);
        if started.health_epoch == self.health_epoch {
            if answer.status == Some(200) {
                (self.failures, self.failing_since, self.memory.probed_at) = (0, None, None);
                return false;
            }
            if let Some(wait) = answer.retry_after.filter(|wait| !wait.is_zero()) {
                self.wait_until = self.wait_until.max(now + wait.as_millis() as Millis + 1);
            }
            self.failures += 1;
            if self.failures == limits.breaker_failures {
                self.memory.probed_at = Some(now);
            }
            let failing_for = now - *self.failing_since.get_or_insert(now);
            return answer.status == Some(410)
                || failing_for >= limits.disable_after.as_millis() as Millis;
        }
        // It was reactivated meanwhile, and the store ignores whatever the lane concludes.
        true
    }

    pub(super) fn audit(&mut self, has_work: bool, is_crowded: bool, limits: &Limits, now: Millis) {
        let room = if self.is_open(limits) { 1 } else { self.settings.max_concurrency as usize };
        let paced_until =
            self.rate().map_or(0, |rate| self.memory.last_start + (1010.0 / rate) as Millis);
        let may_send = self.active
            && !self.settings.paused
            && !self.is_held
            && self.in_flight < room.min(self.room_after_wait(now))
            && now >= paced_until
            && self.memory.probed_at.is_none_or(|at| now >= at + MINUTE);
        if !(has_work && may_send) {
            return self.stop_waiting();
        }
        let Memory { idle_since, waiting_since, .. } = &mut self.memory;
        idle_since.take_if(|_| is_crowded);
        let [idle, waiting] = [idle_since, waiting_since].map(|at| now - *at.get_or_insert(now));
        assert!(idle <= LONGEST_IDLE, "starved beside free slots at {now}: {self:?}");
        assert!(waiting <= LONGEST_WAIT, "starved of its turn at {now}: {self:?}");
    }

    fn room_after_wait(&self, now: Millis) -> usize {
        if now < self.wait_until { 0 } else { 1 << ((now - self.wait_until) / SECOND).min(20) }
    }

    fn stop_waiting(&mut self) {
        (self.memory.idle_since, self.memory.waiting_since) = (None, None);
    }

    fn is_open(&self, limits: &Limits) -> bool {
        self.failures >= limits.breaker_failures
    }

    fn rate(&self) -> Option<f64> {
        self.settings.rate_limit.as_ref().and_then(|rate| rate.as_f64())
    }
}
