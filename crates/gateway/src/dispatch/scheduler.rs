//! All lanes together: whose timer is next, who may load, and who gets a slot.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::Arc,
};

use hookgate_store::{Job, Millis, Settlement};

use super::{
    earliest,
    lane::Lane,
    loading::{LoadRequest, Loaded},
    outcome::Finished,
    turns::{Claim, Turns},
};
use crate::{Limits, endpoint::LiveEndpoint};

/// Of payloads that wait in windows. Past it, each is read when its attempt starts.
const WAITING_BYTES: usize = 32 << 20;
/// Past this, no lane starts a second attempt.
const BYTES_IN_FLIGHT: usize = 256 << 20;
const LOADS_AT_ONCE: usize = 4;
const IDLE_FOR: Millis = 60_000;

/// An attempt under way.
pub(crate) struct Flight {
    pub endpoint: Arc<LiveEndpoint>,
    pub job: Job,
    pub(super) claim: Claim,
    pub probe: bool,
    pub health_epoch: i64,
    pub node: Option<i64>,
}

pub(super) enum Action {
    Start(Flight),
    Load(LoadRequest),
    /// A retiring lane has fallen quiet, and is gone.
    Retired(i64),
}

#[derive(Default)]
struct Entry {
    lane: Lane,
    timer: Option<Millis>,
    touched: bool,
    waits_to_load: bool,
    waits_for: [bool; 4],
}

pub(super) struct Scheduler {
    limits: Limits,
    lanes: HashMap<i64, Entry>,
    /// Lanes to look at again.
    touched: Vec<i64>,
    timers: BTreeSet<(Millis, i64)>,
    turns: Turns,
    to_load: VecDeque<i64>,
    loading: usize,
    waiting_bytes: usize,
    bytes_in_flight: usize,
    tidy_at: Millis,
}

impl Scheduler {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            lanes: HashMap::new(),
            touched: Vec::new(),
            timers: BTreeSet::new(),
            turns: Turns::new(limits.in_flight, limits.in_flight_per_tenant),
            to_load: VecDeque::new(),
            loading: 0,
            waiting_bytes: 0,
            bytes_in_flight: 0,
            tidy_at: 0,
        }
    }

    pub fn in_flight(&self) -> usize {
        self.turns.in_flight()
    }

    pub fn endpoints(&self) -> Vec<i64> {
        self.lanes.keys().copied().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    pub fn offer(&mut self, job: Job, now: Millis) {
        let spare = self.spare_bytes();
        self.update(job.endpoint, |lane| lane.offer(job, spare, now));
    }

    /// The store may hold something for the endpoint, whose tenant is at least at that version.
    pub fn wake(&mut self, endpoint: i64, due_at: Millis, tenant_version: i64) {
        self.update(endpoint, |lane| {
            lane.window.note_due(due_at);
            lane.note_version(tenant_version);
        });
    }

    pub fn invalidate(&mut self, endpoint: i64, now: Millis) {
        self.update(endpoint, |lane| lane.invalidate(now));
    }

    /// `None` for all tenants. A lane that is still finding out whose it is counts too.
    pub fn invalidate_tenant(&mut self, tenant_id: Option<&str>, now: Millis) {
        let is_affected = |lane: &Lane| match (lane.tenant_id(), tenant_id) {
            (Some(own), Some(changed)) => **own == *changed,
            (Some(_), None) => true,
            (None, _) => lane.window.is_loading(),
        };
        let mut affected: Vec<_> = self
            .lanes
            .iter()
            .filter(|(_, entry)| is_affected(&entry.lane))
            .map(|(row, _)| *row)
            .collect();
        affected.sort_unstable();
        affected.into_iter().for_each(|endpoint| self.invalidate(endpoint, now));
    }

    /// The lane starts nothing more, and is `Retired` once its outcomes are written.
    pub fn retire(&mut self, endpoint: i64, now: Millis) {
        self.update(endpoint, |lane| {
            lane.retiring = true;
            lane.window.clear(now);
        });
    }

    pub fn loaded(&mut self, endpoint: i64, loaded: Option<Loaded>, now: Millis) {
        self.loading -= 1;
        let spare = self.spare_bytes();
        self.update(endpoint, |lane| lane.end_load(loaded, spare, now));
    }

    pub fn landed(
        &mut self,
        flight: &Flight,
        finished: Option<Finished>,
        chance: f64,
        now: Millis,
    ) -> Option<Settlement> {
        self.turns.release(&flight.endpoint.tenant_id, flight.claim);
        let limits = self.limits;
        self.update(flight.endpoint.row, |lane| lane.land(flight, finished, &limits, chance, now))
    }

    pub fn recorded(&mut self, settlement: &Settlement, now: Millis) {
        self.update(settlement.endpoint, |lane| lane.recorded(settlement, now));
    }

    /// When `poll` will have something to do, if nothing else happens.
    pub fn next_deadline(&self) -> Option<Millis> {
        earliest(
            self.timers.first().map(|(at, _)| *at),
            (!self.lanes.is_empty()).then_some(self.tidy_at),
        )
    }

    /// Adds all that can be done now to `actions`.
    pub fn poll(&mut self, now: Millis, may_start: bool, actions: &mut Vec<Action>) {
        while let Some(&(_, endpoint)) = self.timers.first().filter(|(at, _)| *at <= now) {
            self.set_timer(endpoint, None);
            self.update(endpoint, |_| ());
        }
        self.review_touched(now, actions);
        while may_start && let Some((endpoint, claim)) = self.turns.next() {
            actions.extend(self.start(endpoint, claim, now).map(Action::Start));
            self.review_touched(now, actions);
        }
        while self.loading < LOADS_AT_ONCE
            && let Some(endpoint) = self.to_load.pop_front()
        {
            actions.extend(self.load(endpoint, now).map(Action::Load));
            self.review_touched(now, actions);
        }
        if now >= self.tidy_at {
            self.tidy(now);
        }
    }

    /// Every change to a lane goes through here, which keeps the totals and has it reviewed.
    fn update<T>(&mut self, endpoint: i64, change: impl FnOnce(&mut Lane) -> T) -> T {
        let Entry { lane, touched, .. } = self.lanes.entry(endpoint).or_default();
        let before = (lane.window.bytes, lane.bytes_in_flight);
        let value = change(lane);
        self.waiting_bytes = self.waiting_bytes + lane.window.bytes - before.0;
        self.bytes_in_flight = self.bytes_in_flight + lane.bytes_in_flight - before.1;
        if !std::mem::replace(touched, true) {
            self.touched.push(endpoint);
        }
        value
    }

    /// Puts each lane in line for what it wants now, and sets its timer for what it will want.
    fn review_touched(&mut self, now: Millis, actions: &mut Vec<Action>) {
        let mut touched = std::mem::take(&mut self.touched);
        for endpoint in touched.drain(..) {
            let Some(entry) = self.lanes.get_mut(&endpoint) else { continue };
            entry.touched = false;
            entry.lane.last_used = now;
            if entry.lane.retiring && entry.lane.is_quiet() {
                self.remove(endpoint);
                actions.push(Action::Retired(endpoint));
                continue;
            }
            let load_at = entry.lane.load_at();
            if load_at.is_some_and(|at| at <= now)
                && !std::mem::replace(&mut entry.waits_to_load, true)
            {
                self.to_load.push_back(endpoint);
            }
            let start_at =
                entry.lane.start_at(&self.limits, self.bytes_in_flight >= BYTES_IN_FLIGHT);
            let claim = entry.lane.claim(now);
            if let Some(tenant_id) =
                entry.lane.tenant_id().filter(|_| start_at.is_some_and(|at| at <= now))
                && !std::mem::replace(&mut entry.waits_for[claim as usize], true)
            {
                self.turns.wait(tenant_id, endpoint, claim);
            }
            let timer = earliest(load_at.filter(|at| *at > now), start_at.filter(|at| *at > now));
            if timer != entry.timer {
                self.set_timer(endpoint, timer);
            }
        }
        self.touched = touched;
    }

    /// A lane's turn has come, but it may have changed its mind while it waited.
    fn start(&mut self, endpoint: i64, claim: Claim, now: Millis) -> Option<Flight> {
        self.lanes.get_mut(&endpoint)?.waits_for[claim as usize] = false;
        let (limits, memory_is_tight) = (self.limits, self.bytes_in_flight >= BYTES_IN_FLIGHT);
        let flight = self.update(endpoint, |lane| {
            // A turn in a lesser share serves a lane that has since earned a better one.
            let is_ready = lane.start_at(&limits, memory_is_tight)? <= now
                && lane.claim(now) as u8 >= claim as u8;
            is_ready.then(|| lane.start(claim, &limits, now))?
        })?;
        self.turns.take(&flight.endpoint.tenant_id, claim);
        Some(flight)
    }

    fn load(&mut self, endpoint: i64, now: Millis) -> Option<LoadRequest> {
        self.lanes.get_mut(&endpoint)?.waits_to_load = false;
        let spare = self.spare_bytes();
        let request = self.update(endpoint, |lane| {
            (lane.load_at()? <= now).then(|| lane.begin_load(endpoint, spare))
        })?;
        self.loading += 1;
        Some(request)
    }

    /// An idle lane costs nothing: it is dropped, or shrinks to the time of its next job.
    fn tidy(&mut self, now: Millis) {
        self.tidy_at = now + IDLE_FOR;
        let is_idle = |lane: &Lane| {
            now - lane.last_used >= IDLE_FOR && lane.is_idle(now) && lane.tenant_id().is_some()
        };
        let is_gone = |lane: &Lane| {
            lane.is_idle(now) && lane.tenant_id().is_none() && lane.window.store_due().is_none()
        };
        let mut idle: Vec<_> = (self.lanes.iter())
            .filter(|(_, entry)| {
                !entry.waits_to_load && (is_idle(&entry.lane) || is_gone(&entry.lane))
            })
            .map(|(endpoint, entry)| (*endpoint, entry.lane.window.store_due()))
            .filter(|(_, due_at)| due_at.is_none_or(|due_at| due_at > now + IDLE_FOR))
            .collect();
        idle.sort_unstable();
        for (endpoint, due_at) in idle {
            self.remove(endpoint);
            if let Some(due_at) = due_at {
                self.lanes.entry(endpoint).or_default().lane.window.note_due(due_at);
                self.set_timer(endpoint, Some(due_at));
            }
        }
        self.turns.forget_idle_tenants();
    }

    fn remove(&mut self, endpoint: i64) {
        self.set_timer(endpoint, None);
        self.lanes.remove(&endpoint);
    }

    fn set_timer(&mut self, endpoint: i64, at: Option<Millis>) {
        let Some(entry) = self.lanes.get_mut(&endpoint) else { return };
        if let Some(old) = std::mem::replace(&mut entry.timer, at) {
            self.timers.remove(&(old, endpoint));
        }
        self.timers.extend(at.map(|at| (at, endpoint)));
    }

    fn spare_bytes(&self) -> usize {
        WAITING_BYTES.saturating_sub(self.waiting_bytes)
    }
}
