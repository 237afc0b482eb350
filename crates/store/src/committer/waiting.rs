//! The work that waits for a commit: when the next one is due, and how much it takes.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};

use super::{admission::Admission, work::Work};
use crate::{Error, Result, Settlement};

const OUTCOMES_IN_A_COMMIT: usize = 512;
/// No caller waits for an outcome, so they gather for this long, up to this many, or until one is
/// urgent. That spares most commits their statements, and requests a wait behind outcomes alone.
const OUTCOMES_EVERY: Duration = Duration::from_millis(25);
const OUTCOMES_GATHERED: usize = 256;

/// A writer's work.
#[derive(Default)]
pub(super) struct Inbox {
    pub waiting: Mutex<Waiting>,
    pub arrived: Condvar,
}

/// From the soonest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Due {
    #[default]
    Now,
    At(Instant),
    Never,
}

#[derive(Default)]
pub(super) struct Waiting {
    /// The lanes bound how many there can be.
    outcomes: VecDeque<Settlement>,
    outcomes_due: Due,
    requests: Admission<Work>,
    pub closing: bool,
    /// Why the last commit failed, until one succeeds.
    pub failure: Option<Error>,
}

impl Due {
    pub fn has_come(self) -> bool {
        self <= Self::At(Instant::now())
    }
}

impl Waiting {
    pub fn add_request(&mut self, tenant_id: Arc<str>, cost: u64, work: Work) -> Result<()> {
        if self.closing { Err(Error::closed()) } else { self.requests.add(tenant_id, cost, work) }
    }

    /// Returns whether the writer has to be woken.
    pub fn add_outcomes(&mut self, outcomes: impl IntoIterator<Item = Settlement>) -> bool {
        let before = self.due();
        for outcome in outcomes {
            if outcome.urgent {
                self.outcomes_due = Due::Now;
            }
            self.outcomes.push_back(outcome);
        }
        self.due() < before
    }

    /// For outcomes whose commit failed.
    pub fn put_back(&mut self, outcomes: Vec<Settlement>) {
        outcomes.into_iter().rev().for_each(|outcome| self.outcomes.push_front(outcome));
        self.outcomes_due = Due::Now;
    }

    pub fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    pub fn due(&self) -> Due {
        if self.has_requests() { Due::Now } else { self.outcomes_due() }
    }

    fn outcomes_due(&self) -> Due {
        match self.outcomes.len() {
            0 => Due::Never,
            count if count >= OUTCOMES_GATHERED || self.closing => Due::Now,
            _ => self.outcomes_due,
        }
    }

    pub fn take_batch(&mut self) -> Vec<Work> {
        let mut batch = Vec::new();
        if self.outcomes_due().has_come() {
            let outcomes = self.outcomes.len().min(OUTCOMES_IN_A_COMMIT);
            batch.extend(self.outcomes.drain(..outcomes).map(Box::new).map(Work::Settle));
            if self.outcomes.is_empty() {
                self.outcomes_due = Due::At(Instant::now() + OUTCOMES_EVERY);
            }
        }
        self.requests.take(&mut batch);
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Next;

    #[test]
    fn outcomes_gather_until_one_is_urgent() {
        let outcome = |urgent| Settlement {
            node: None,
            tenant_id: "one".into(),
            endpoint: 1,
            ordered: false,
            urgent,
            delivery: 1,
            attempt: Default::default(),
            spent: 1,
            next: Next::Succeeded,
            health: None,
            disable: None,
            notices: Default::default(),
        };
        let mut waiting = Waiting::default();
        assert!(waiting.add_outcomes([outcome(false)]));
        assert_eq!(waiting.take_batch().len(), 1);
        assert!(waiting.add_outcomes([outcome(false)]), "the writer needs a timer");
        assert!(!waiting.add_outcomes([outcome(false)]));
        assert!(matches!(waiting.due(), Due::At(_)));
        assert!(waiting.add_outcomes([outcome(true)]));
        assert_eq!(waiting.take_batch().len(), 3);
    }
}
