//! The scheduler makes the decisions that involve more than one lane: which lane to wake next,
//! which may read from the store, and which may start an attempt.

use std::collections::{BTreeSet, HashMap, VecDeque};

use foldhash::fast::RandomState;
use hookgate_store::{Job, Millis, Settlement};

use super::{
    budget::{self, Reservation},
    lane::Lane,
    loading::{LoadRequest, Loaded},
    started::StartedAttempt,
    turns::{Cap, Priority, Turns},
    window::earliest,
};
use crate::{config::Limits, send::Finished};

/// The most that payloads may take while they wait in windows. Past it, each payload is read only
/// when its attempt starts.
const WAITING_BYTES: usize = 32 << 20;
const LOADS_AT_ONCE: usize = 4;
const IDLE_FOR: Millis = 60_000;

pub(super) enum Action {
    Start(StartedAttempt),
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
    waits_for_bytes: [bool; 4],
    waits_for_slot: [bool; 4],
    /// The bytes that it has been given for its next attempt.
    reserved: Option<Reservation>,
}

pub(super) struct Scheduler {
    limits: Limits,
    lanes: HashMap<i64, Entry, RandomState>,
    /// Lanes to look at again.
    touched: Vec<i64>,
    timers: BTreeSet<(Millis, i64)>,
    slots: Turns,
    budget: Turns,
    to_load: VecDeque<i64>,
    loading: usize,
    waiting_bytes: usize,
    drop_idle_at: Millis,
}

impl Scheduler {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            lanes: HashMap::default(),
            touched: Vec::new(),
            timers: BTreeSet::new(),
            slots: Turns::new(
                Cap::Slots(limits.in_flight),
                Cap::Slots(limits.in_flight_per_tenant),
            ),
            budget: budget::turns(),
            to_load: VecDeque::new(),
            loading: 0,
            waiting_bytes: 0,
            drop_idle_at: 0,
        }
    }

    pub fn in_flight(&self) -> usize {
        self.slots.in_use()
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

    /// The clock has stepped by so much, and the store's times have been moved with it.
    pub fn shift(&mut self, by: Millis, now: Millis) {
        self.drop_idle_at += by;
        for endpoint in self.endpoints() {
            self.update(endpoint, |lane| lane.shift(by, now));
        }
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

    pub fn attempt_ended(
        &mut self,
        started: &StartedAttempt,
        finished: Option<Finished>,
        chance: f64,
        now: Millis,
    ) -> Option<Settlement> {
        self.slots.release(&started.endpoint.tenant_id, started.priority, 1);
        started.reserved.iter().for_each(|reserved| reserved.release(&mut self.budget));
        let limits = self.limits;
        self.update(started.endpoint.row, |lane| {
            lane.end_attempt(started, finished, &limits, chance, now)
        })
    }

    pub fn recorded(&mut self, settlement: &Settlement, now: Millis) {
        self.update(settlement.endpoint, |lane| lane.recorded(settlement, now));
    }

    /// When `poll` will have something to do, if nothing else happens.
    pub fn next_deadline(&self) -> Option<Millis> {
        earliest(
            self.timers.first().map(|(at, _)| *at),
            (!self.lanes.is_empty()).then_some(self.drop_idle_at),
        )
    }

    /// Adds all that can be done now to `actions`.
    pub fn poll(&mut self, now: Millis, may_start: bool, actions: &mut Vec<Action>) {
        while let Some(&(_, endpoint)) = self.timers.first().filter(|(at, _)| *at <= now) {
            self.set_timer(endpoint, None);
            self.update(endpoint, |_| ());
        }
        self.review_touched(now, actions);
        if may_start {
            while self.serve_a_turn(now, actions) {
                self.review_touched(now, actions);
            }
        }
        while self.loading < LOADS_AT_ONCE
            && let Some(endpoint) = self.to_load.pop_front()
        {
            actions.extend(self.load(endpoint, now).map(Action::Load));
            self.review_touched(now, actions);
        }
        if now >= self.drop_idle_at {
            self.drop_idle_lanes(now);
        }
    }

    /// Every change to a lane goes through here, which keeps the total and has it reviewed.
    fn update<T>(&mut self, endpoint: i64, change: impl FnOnce(&mut Lane) -> T) -> T {
        let Entry { lane, touched, .. } = self.lanes.entry(endpoint).or_default();
        let before = lane.window.bytes;
        let value = change(lane);
        self.waiting_bytes = self.waiting_bytes + lane.window.bytes - before;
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
            let need = entry.lane.need(&self.limits, now);
            let is_needed = need.is_some_and(|need| need.is_met_by(entry.reserved.as_ref()));
            if let Some(unneeded) = entry.reserved.take_if(|_| !is_needed) {
                unneeded.release(&mut self.budget);
            }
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
            if let Some((need, tenant_id)) = need.zip(entry.lane.tenant_id()) {
                let (turns, waits) = if need.is_met_by(entry.reserved.as_ref()) {
                    (&mut self.slots, &mut entry.waits_for_slot)
                } else {
                    (&mut self.budget, &mut entry.waits_for_bytes)
                };
                if !std::mem::replace(&mut waits[need.priority as usize], true) {
                    turns.wait(tenant_id, endpoint, need.priority);
                }
            }
            let start_at = entry.lane.start_at(&self.limits);
            let timer = earliest(load_at.filter(|at| *at > now), start_at.filter(|at| *at > now));
            if timer != entry.timer {
                self.set_timer(endpoint, timer);
            }
        }
        self.touched = touched;
    }

    /// False if there is room for nobody who waits. A lane may have changed its mind by its turn,
    /// and a turn in a lesser share serves a lane that has since earned a better one.
    fn serve_a_turn(&mut self, now: Millis, actions: &mut Vec<Action>) -> bool {
        if let Some((endpoint, priority)) = self.slots.next() {
            actions.extend(self.start(endpoint, priority, now).map(Action::Start));
        } else if let Some((endpoint, priority)) = self.budget.next() {
            self.reserve(endpoint, priority, now);
        } else {
            return false;
        }
        true
    }

    fn reserve(&mut self, endpoint: i64, priority: Priority, now: Millis) {
        let Some(entry) = self.lanes.get_mut(&endpoint) else { return };
        entry.waits_for_bytes[priority as usize] = false;
        if let Some((need, tenant_id)) =
            entry.lane.need(&self.limits, now).zip(entry.lane.tenant_id())
            && need.priority >= priority
            && entry.reserved.is_none()
        {
            entry.reserved =
                Some(Reservation::take(&mut self.budget, tenant_id, priority, need.bytes));
        }
        self.update(endpoint, |_| ());
    }

    fn start(&mut self, endpoint: i64, priority: Priority, now: Millis) -> Option<StartedAttempt> {
        let (limits, entry) = (self.limits, self.lanes.get_mut(&endpoint)?);
        entry.waits_for_slot[priority as usize] = false;
        let is_ready = (entry.lane.need(&limits, now)).is_some_and(|need| {
            need.priority >= priority && need.is_met_by(entry.reserved.as_ref())
        });
        let reserved = entry.reserved.take_if(|_| is_ready);
        let started =
            self.update(endpoint, |lane| is_ready.then(|| lane.start(priority, &limits, now))?)?;
        self.slots.take(&started.endpoint.tenant_id, priority, 1);
        Some(StartedAttempt { reserved, ..started })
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
    fn drop_idle_lanes(&mut self, now: Millis) {
        self.drop_idle_at = now + IDLE_FOR;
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
        self.slots.forget_idle_tenants();
        self.budget.forget_idle_tenants();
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
