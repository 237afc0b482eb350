//! A window is the part of an endpoint's queue that is in memory. It also notes what is known of
//! the part that is only in the store.
//!
//! Jobs arrive in two ways. Usually the commit that made them hands them over, which needs no read.
//! Otherwise they are loaded from the store. The same job can come both ways, in either order, so
//! the window makes sure that none is taken twice and none is forgotten.
//!
//! The store offers one delivery of an ordering key at a time, but it does not know which attempts
//! are under way. After a cancel or a replay, it may offer a second one too early. The window keeps
//! that one waiting until the first has ended.

use std::collections::{HashMap, HashSet, VecDeque};

use foldhash::fast::RandomState;
use hookgate_store::{Job, LaneLoad, Millis};

/// Payloads that any lane may keep, even when others have used up the shared budget.
const OWN_BYTES: usize = 16 << 10;
const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Window {
    ready: VecDeque<Job>,
    /// Deliveries that are ready, in flight, or waiting for their outcome to be written, with their
    /// ordering keys.
    known: HashMap<i64, Option<u64>, RandomState>,
    /// Each of those keys, with the deliveries that were left in the store because of it.
    keys: HashMap<u64, Vec<i64>, RandomState>,
    /// The earliest that something in the store alone may be due.
    store_due: Option<Millis>,
    /// The last load emptied the store of due jobs, so new ones would overtake nothing.
    caught_up: bool,
    load: Option<Load>,
    /// The size of the ready jobs' payloads.
    pub bytes: usize,
}

#[derive(Default)]
struct Load {
    /// Handed over since it began; its snapshot may show them as still waiting.
    offered: HashSet<i64, RandomState>,
    /// Something changed since it began.
    outdated: bool,
}

impl Window {
    pub fn len(&self) -> usize {
        self.ready.len()
    }

    /// In started, or waiting for their outcome to be written.
    pub fn unfinished(&self) -> usize {
        self.known.len() - self.ready.len()
    }

    pub fn front(&self) -> Option<&Job> {
        self.ready.front()
    }

    pub fn store_due(&self) -> Option<Millis> {
        self.store_due
    }

    pub fn is_loading(&self) -> bool {
        self.load.is_some()
    }

    pub fn note_due(&mut self, due_at: Millis) {
        self.store_due = earliest(self.store_due, Some(due_at));
    }

    /// Takes the job if there is room and nothing older is waiting; else it stays in the store.
    pub fn offer(&mut self, job: Job, capacity: usize, spare_bytes: usize, now: Millis) {
        if self.known.contains_key(&job.delivery.row) {
            return;
        }
        let older_is_due = self.store_due.is_some_and(|due_at| due_at <= now);
        if !self.caught_up || older_is_due || self.ready.len() >= capacity {
            return self.note_due(job.due_at);
        }
        if let Some(load) = &mut self.load {
            load.offered.insert(job.delivery.row);
        }
        self.push(job, spare_bytes);
    }

    /// Returns the deliveries that the load must pass over.
    pub fn begin_load(&mut self) -> Vec<i64> {
        self.store_due = None;
        self.load = Some(Load::default());
        self.known.keys().chain(self.keys.values().flatten()).copied().collect()
    }

    /// False if what it read is out of date, and was not used.
    pub fn end_load(&mut self, found: Option<LaneLoad>, spare_bytes: usize, now: Millis) -> bool {
        let load = self.load.take().unwrap_or_default();
        let Some(found) = found.filter(|_| !load.outdated) else {
            self.note_due(now);
            return false;
        };
        let allowed = self.bytes + spare_bytes;
        for job in found.jobs {
            if !load.offered.contains(&job.delivery.row)
                && !self.known.contains_key(&job.delivery.row)
            {
                self.push(job, allowed.saturating_sub(self.bytes));
            }
        }
        self.caught_up = found.next_due.is_none_or(|due_at| due_at > now);
        self.store_due = earliest(self.store_due, found.next_due);
        true
    }

    pub fn pop(&mut self) -> Option<Job> {
        self.remove(0)
    }

    pub fn least_tried(&self) -> Option<&Job> {
        self.ready.get(self.least_tried_index()?)
    }

    pub fn pop_least_tried(&mut self) -> Option<Job> {
        self.remove(self.least_tried_index()?)
    }

    /// The store is the authority on this delivery again.
    pub fn forget(&mut self, delivery: i64, due_at: Option<Millis>) {
        let left = self.known.remove(&delivery).flatten().and_then(|key| self.keys.remove(&key));
        if left.is_some_and(|left| !left.is_empty()) {
            self.note_due(0);
        }
        self.store_due = earliest(self.store_due, due_at);
    }

    /// Leaves the ready jobs to the store, which may no longer have them all.
    pub fn clear(&mut self, now: Millis) {
        while let Some(job) = self.pop() {
            self.forget(job.delivery.row, Some(now));
        }
        self.ready = VecDeque::new();
        self.caught_up = false;
        if let Some(load) = &mut self.load {
            load.outdated = true;
        }
    }

    /// The job that has failed least, so that a few which always fail cannot keep the breaker open.
    fn least_tried_index(&self) -> Option<usize> {
        (0..self.ready.len()).min_by_key(|index| self.ready[*index].tries)
    }

    fn push(&mut self, mut job: Job, spare_bytes: usize) {
        if let Some(key) = job.ordering_key {
            if let Some(left) = self.keys.get_mut(&key) {
                return left.push(job.delivery.row);
            }
            self.keys.insert(key, Vec::new());
        }
        let with_it = self.bytes + job.size;
        if with_it > OWN_BYTES && (job.size > spare_bytes || with_it > MAX_BYTES) {
            job.payload = None;
        }
        self.bytes += job.payload.as_ref().map_or(0, |_| job.size);
        self.known.insert(job.delivery.row, job.ordering_key);
        self.ready.push_back(job);
    }

    fn remove(&mut self, index: usize) -> Option<Job> {
        let job = self.ready.remove(index)?;
        self.bytes -= job.payload.as_ref().map_or(0, |_| job.size);
        Some(job)
    }
}

pub(super) fn earliest(a: Option<Millis>, b: Option<Millis>) -> Option<Millis> {
    a.into_iter().chain(b).min()
}
