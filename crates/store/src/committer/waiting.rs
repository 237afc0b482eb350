//! The work that waits for a commit, and how much of it the next one takes.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use super::Work;
use crate::{Error, Result, Settlement};

const BATCH: Load = Load { rows: 4096, bytes: 8 << 20 };
/// Past this, new requests are refused.
const BACKLOG: Load = Load { rows: 256 << 10, bytes: 512 << 20 };
/// No caller waits for an outcome, so they gather for this long, or up to this many. That spares
/// most commits their statements, and requests a wait behind a commit of outcomes alone.
const OUTCOMES_EVERY: Duration = Duration::from_millis(10);
const OUTCOMES_GATHERED: usize = 512;

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub rows: usize,
    pub bytes: usize,
}

#[derive(Default)]
pub(super) struct Waiting {
    /// The lanes bound how many there can be.
    pub outcomes: VecDeque<Settlement>,
    outcomes_taken_at: Option<Instant>,
    pub requests: VecDeque<(Work, Load)>,
    load: Load,
    pub closing: bool,
    /// Why the last commit failed, until one succeeds.
    pub failure: Option<Error>,
}

impl Load {
    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.bytes += other.bytes;
    }

    fn reaches(self, limit: Self) -> bool {
        self.rows >= limit.rows || self.bytes >= limit.bytes
    }
}

impl Waiting {
    pub fn add_request(&mut self, work: Work, load: Load) -> Result<()> {
        if self.closing {
            return Err(Error::closed());
        }
        if self.load.reaches(BACKLOG) {
            return Err(Error::Overloaded);
        }
        self.load.add(load);
        self.requests.push_back((work, load));
        Ok(())
    }

    /// Returns whether to wake the writer, which otherwise has a timer set for those before.
    pub fn add_outcomes(&mut self, outcomes: impl IntoIterator<Item = Settlement>) -> bool {
        let are_first = self.outcomes.is_empty();
        self.outcomes.extend(outcomes);
        are_first || self.outcomes_can_wait_until().is_none()
    }

    /// `None` when they must go now, as they do for an ordered endpoint, whose next delivery waits.
    pub fn outcomes_can_wait_until(&self) -> Option<Instant> {
        let urgent = self.closing
            || self.outcomes.len() >= OUTCOMES_GATHERED
            || self.outcomes.iter().any(|outcome| outcome.ordered);
        Some(self.outcomes_taken_at? + OUTCOMES_EVERY)
            .filter(|due| !urgent && Instant::now() < *due)
    }

    pub fn take_batch(&mut self) -> Vec<Work> {
        let mut batch = Vec::new();
        if !self.outcomes.is_empty() && self.outcomes_can_wait_until().is_none() {
            let outcomes = self.outcomes.len().min(BATCH.rows);
            batch.extend(self.outcomes.drain(..outcomes).map(Work::Settle));
            self.outcomes_taken_at = Some(Instant::now());
        }
        let mut taken = Load::default();
        while !taken.reaches(BATCH)
            && let Some((work, load)) = self.requests.pop_front()
        {
            taken.add(load);
            batch.push(work);
        }
        self.load =
            Load { rows: self.load.rows - taken.rows, bytes: self.load.bytes - taken.bytes };
        batch
    }
}
