//! A lane decides when one endpoint's next attempt may start. It holds the endpoint's next jobs,
//! and applies its concurrency limit, its rate limit and its breaker.

use std::{collections::VecDeque, sync::Arc};

use hookgate_store::{Job, Millis, Next, Settlement};

use super::{
    breaker::Breaker,
    budget::Need,
    loading::{LoadRequest, Loaded},
    outcome, retry_after,
    started::StartedAttempt,
    turns::Priority,
    window::Window,
};
use crate::{
    config::Limits,
    send::{Finished, LiveEndpoint},
};

/// An attempt that takes longer marks its endpoint as slow.
const SLOW: Millis = 1000;
/// How far a rate-limited lane may catch up after a late timer. Its pace is slowed to match, so
/// that no second holds more than the limit.
const RATE_SLACK: f64 = 10.0;
const BYTES_IN_FLIGHT: usize = 32 << 20;
const PRELOAD_BYTES: usize = 2 << 20;
/// How long a lane waits after the store has failed it.
const RETRY_PAUSE: Millis = 500;

#[derive(Default)]
pub(super) struct Lane {
    /// `None` until it is loaded, and again after a change.
    endpoint: Option<Arc<LiveEndpoint>>,
    /// The newest version that its tenant is known to have reached.
    wanted_version: i64,
    breaker: Option<Breaker>,
    pub window: Window,
    /// Each delivery with its start, oldest first.
    in_flight: VecDeque<(i64, Millis)>,
    bytes_in_flight: usize,
    /// Whether its last attempt was quick, once there has been one.
    quick: Option<bool>,
    /// When its last attempt counts as started, in fractions of a millisecond.
    last_start: f64,
    /// The time between starts that its rate limit asks for.
    gap: f64,
    no_load_before: Millis,
    /// The delivery whose outcome deactivates the endpoint, until that is written.
    disabled_by: Option<i64>,
    /// It is being handed to another node, or this one is stopping.
    pub retiring: bool,
    pub last_used: Millis,
}

impl Lane {
    pub fn tenant_id(&self) -> Option<&Arc<str>> {
        self.endpoint.as_ref().map(|endpoint| &endpoint.tenant_id)
    }

    pub fn is_quiet(&self) -> bool {
        self.window.unfinished() == 0 && !self.window.is_loading()
    }

    /// Whether all that it knows can be read again from the store.
    pub fn is_idle(&self, now: Millis) -> bool {
        self.is_quiet() && self.window.len() == 0 && self.next_start() <= now as f64
    }

    pub fn offer(&mut self, job: Job, spare_bytes: usize, now: Millis) {
        let capacity = self.sending().map_or(0, |_| self.capacity());
        self.window.offer(job, capacity, spare_bytes, now);
    }

    pub fn note_version(&mut self, version: i64) {
        self.wanted_version = self.wanted_version.max(version);
    }

    /// Nothing more is sent until settings and jobs have been read again.
    pub fn invalidate(&mut self, now: Millis) {
        self.endpoint = None;
        self.window.clear(now);
        self.window.note_due(now);
    }

    /// The clock has stepped by so much. What it knows of the store's times is read again.
    pub fn shift(&mut self, by: Millis, now: Millis) {
        self.breaker.iter_mut().for_each(|breaker| breaker.shift(by));
        self.in_flight.iter_mut().for_each(|(_, started_at)| *started_at += by);
        self.last_start += by as f64;
        self.no_load_before += by;
        self.invalidate(now);
    }

    /// When it will want to read the store, if nothing else happens.
    pub fn load_at(&self) -> Option<Millis> {
        if self.window.is_loading() || self.retiring || self.disabled_by.is_some() {
            return None;
        }
        let wanted_version =
            self.window.front().map_or(0, |job| job.tenant_version).max(self.wanted_version);
        let at = match &self.endpoint {
            None => self.window.store_due(),
            Some(endpoint) if endpoint.tenant_version < wanted_version => Some(0),
            Some(endpoint) if !endpoint.active || endpoint.settings.paused => None,
            Some(_) => self.window.store_due().filter(|_| self.window.len() <= self.capacity() / 2),
        };
        at.map(|at| at.max(self.no_load_before))
    }

    pub fn begin_load(&mut self, row: i64, spare_bytes: usize) -> LoadRequest {
        self.wanted_version = 0;
        LoadRequest {
            endpoint: row,
            current: self.endpoint.clone(),
            limit: self.capacity().saturating_sub(self.window.len()),
            payload_bytes: spare_bytes.clamp(16 << 10, PRELOAD_BYTES),
            known: self.window.begin_load(),
        }
    }

    /// `None` if the load failed.
    pub fn end_load(&mut self, loaded: Option<Loaded>, spare_bytes: usize, now: Millis) {
        let Some(Loaded { endpoint, found }) = loaded else {
            self.no_load_before = now + RETRY_PAUSE;
            self.window.end_load(None, 0, now);
            return;
        };
        if !self.window.end_load(Some(found), spare_bytes, now) {
            return;
        }
        self.endpoint = endpoint.map(|(endpoint, health)| {
            // Otherwise this lane knows better than the store, which its outcomes are still reaching.
            if self.breaker.as_ref().is_none_or(|breaker| breaker.health.epoch != health.epoch) {
                self.breaker = Some(Breaker::new(health));
            }
            let rate = endpoint.settings.rate_limit.as_ref().and_then(|rate| rate.as_f64());
            self.gap = rate.map_or(0.0, |rate| (1000.0 + RATE_SLACK) / rate);
            endpoint
        });
        if self.sending().is_none() {
            self.window.clear(now);
        }
    }

    /// When it could start its next attempt, given a slot and the bytes.
    pub fn start_at(&self, limits: &Limits) -> Option<Millis> {
        let (endpoint, breaker, job) =
            (self.sending()?, self.breaker.as_ref()?, self.window.front()?);
        let concurrency = endpoint.settings.max_concurrency as usize;
        let has_room = self.in_flight.is_empty()
            || (self.in_flight.len() < concurrency
                && !breaker.is_open(limits)
                && self.bytes_in_flight + job.size <= BYTES_IN_FLIGHT);
        let is_recording = self.window.unfinished() < most_unfinished(endpoint);
        let knows_settings = job.tenant_version <= endpoint.tenant_version;
        let probe_at = if breaker.is_open(limits) { breaker.next_probe_at } else { 0 };
        let resume_at = retry_after::start_at(&breaker.health, self.in_flight.len());
        (has_room && is_recording && knows_settings)
            .then(|| probe_at.max(resume_at).max(self.next_start().ceil() as Millis))
    }

    /// For the attempt that it could start now, if there is one.
    pub fn need(&self, limits: &Limits, now: Millis) -> Option<Need> {
        self.start_at(limits).filter(|at| *at <= now)?;
        let is_probe = self.breaker.as_ref()?.is_open(limits);
        let job = if is_probe { self.window.least_tried() } else { self.window.front() }?;
        Some(Need { priority: self.priority(now), bytes: job.size })
    }

    fn priority(&self, now: Millis) -> Priority {
        // A restart or an idle minute erases `quick`. Endpoints that hung must not all come back
        // as untried, and fill the share in which healthy ones come back too.
        let has_failed = self.breaker.as_ref().is_some_and(|breaker| breaker.health.failures > 0);
        match (self.quick, self.in_flight.front()) {
            (Some(true), None) => Priority::Quick,
            (None, None) if !has_failed => Priority::Untried,
            (Some(true), Some((_, oldest))) if now - oldest <= SLOW => Priority::Extra,
            _ => Priority::Slow,
        }
    }

    pub fn start(
        &mut self,
        priority: Priority,
        limits: &Limits,
        now: Millis,
    ) -> Option<StartedAttempt> {
        let (endpoint, breaker) = (self.endpoint.clone()?, self.breaker.as_mut()?);
        let probe = breaker.is_open(limits);
        let job = if probe { self.window.pop_least_tried() } else { self.window.pop() }?;
        if probe {
            breaker.probe_started(now);
        }
        let health_epoch = breaker.health.epoch;
        self.last_start = self.next_start().max(now as f64 - RATE_SLACK);
        self.in_flight.push_back((job.delivery.row, now));
        self.bytes_in_flight += job.size;
        Some(StartedAttempt {
            endpoint,
            job,
            priority,
            reserved: None,
            probe,
            health_epoch,
            node: None,
        })
    }

    /// Returns what to record, unless the attempt was abandoned.
    pub fn end_attempt(
        &mut self,
        started: &StartedAttempt,
        finished: Option<Finished>,
        limits: &Limits,
        chance: f64,
        now: Millis,
    ) -> Option<Settlement> {
        let delivery = started.job.delivery.row;
        if let Some(index) = self.in_flight.iter().position(|(row, _)| *row == delivery) {
            self.in_flight.remove(index);
        }
        self.bytes_in_flight -= started.job.size;
        let (Some(finished), Some(breaker)) = (finished, &mut self.breaker) else {
            self.window.forget(delivery, Some(now + RETRY_PAUSE));
            return None;
        };
        if finished.concerns_endpoint {
            self.quick = Some(finished.record.duration_ms <= SLOW);
        }
        let mut settlement = outcome::settle(started, finished, breaker, limits, chance, now);
        // An ordered key's next delivery waits for this one. Any other lane, halfway to its limit,
        // has the other half to send while these are written.
        let unwritten = self.window.unfinished() - self.in_flight.len();
        settlement.urgent =
            settlement.ordered || unwritten == most_unfinished(&started.endpoint) / 2;
        if settlement.disable.is_some() {
            self.disabled_by.get_or_insert(delivery);
        }
        Some(settlement)
    }

    pub fn recorded(&mut self, settlement: &Settlement, now: Millis) {
        let due_at = if let Next::RetryAt(due_at) = settlement.next { Some(due_at) } else { None };
        self.window.forget(settlement.delivery, due_at);
        if self.disabled_by.take_if(|delivery| *delivery == settlement.delivery).is_some() {
            self.invalidate(now);
        }
    }

    fn next_start(&self) -> f64 {
        self.last_start + self.gap
    }

    fn sending(&self) -> Option<&LiveEndpoint> {
        let may_send = !self.retiring && self.disabled_by.is_none();
        self.endpoint
            .as_deref()
            .filter(|endpoint| may_send && endpoint.active && !endpoint.settings.paused)
    }

    /// How many jobs its window may hold. A lane starts small, since most have little to do.
    fn capacity(&self) -> usize {
        match (&self.endpoint, self.quick) {
            (Some(endpoint), Some(true)) => {
                (16 * endpoint.settings.max_concurrency as usize).clamp(64, 2048)
            }
            _ => 64,
        }
    }
}

/// While outcomes cannot be written, sending more would only add to what a crash repeats.
fn most_unfinished(endpoint: &LiveEndpoint) -> usize {
    8 * (endpoint.settings.max_concurrency as usize).max(8)
}
