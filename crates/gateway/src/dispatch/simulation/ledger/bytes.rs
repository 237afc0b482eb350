//! The invariants of the bytes in flight.

use std::{collections::HashMap, sync::Arc};

use crate::dispatch::started::StartedAttempt;

const MIB: usize = 1 << 20;

/// The large attempts in flight, by delivery.
#[derive(Default)]
pub struct Bytes {
    attempts: HashMap<i64, Attempt>,
    largest: usize,
}

struct Attempt {
    tenant_id: Arc<str>,
    size: usize,
    is_slow: bool,
}

impl Bytes {
    pub fn started(
        &mut self,
        StartedAttempt { endpoint, job, .. }: &StartedAttempt,
        is_slow: bool,
    ) {
        if job.size <= 32 << 10 {
            return;
        }
        let attempt = Attempt { tenant_id: endpoint.tenant_id.clone(), size: job.size, is_slow };
        self.attempts.insert(job.delivery.row, attempt);
        self.largest = self.largest.max(job.size);
        for (tenant_id, budget) in [(None, 256 * MIB), (Some(&endpoint.tenant_id), 64 * MIB)] {
            let counts = |attempt: &Attempt| tenant_id.is_none_or(|id| *id == attempt.tenant_id);
            let slow = self.sum(|attempt| counts(attempt) && attempt.is_slow);
            assert!(self.sum(counts) <= budget + 4 * self.largest, "limit: bytes of {tenant_id:?}");
            assert!(slow <= budget / 2 + self.largest, "limit: slow bytes of {tenant_id:?}");
        }
    }

    pub fn attempt_ended(&mut self, delivery: i64) {
        self.attempts.remove(&delivery);
    }

    /// Whether a job may not fit in its lane, or in the smallest share.
    pub fn is_crowded(&self) -> bool {
        self.sum(|_| true) >= 10 * MIB
    }

    fn sum(&self, counts: impl Fn(&Attempt) -> bool) -> usize {
        self.attempts.values().filter(|attempt| counts(attempt)).map(|attempt| attempt.size).sum()
    }
}
