//! This module decides whose requests go into the next commit.
//!
//! Every tenant waits for the commit that is under way, so no commit may last long. Each request
//! therefore has a *cost*, which estimates the time to write it, and a commit takes requests up to
//! a fixed total cost.
//!
//! When more than that is waiting, tenants get equal shares. Taking one request from each in turn
//! would not be fair, since one request can cost a thousand times as much as another. Instead, each
//! request gets a number, its *turn*, and the lowest turns go first. A request's turn is that of
//! its tenant's previous request plus its own cost. A tenant with nothing waiting starts from the
//! turn that is now being served, so its small request goes ahead of a busy tenant's backlog.
//!
//! This method is known as self-clocked fair queuing.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use crate::{Error, Result};

/// A message or an event costs 1, and so do a delivery and this many bytes.
const BYTES_PER_COST: usize = 2048;
const COMMIT_COST: u64 = 1024;
/// Past these, further requests are refused. They are some seconds of work.
const TENANT_BACKLOG: u64 = 64 * COMMIT_COST;
const BACKLOG: u64 = 4 * TENANT_BACKLOG;

pub(super) fn cost(rows: usize, bytes: usize) -> u64 {
    (rows + bytes / BYTES_PER_COST).max(1) as u64
}

struct Request<T> {
    work: T,
    tenant_id: Arc<str>,
    cost: u64,
}

#[derive(Default)]
struct Share {
    last_turn: u64,
    waiting_cost: u64,
}

pub(super) struct Admission<T> {
    /// By turn, and then by arrival.
    requests: BTreeMap<(u64, u64), Request<T>>,
    /// It did not fit in the last commit, and starts the next. Otherwise a stream of small requests
    /// could keep a large one out for ever.
    passed_over: Option<(u64, Request<T>)>,
    /// Only of tenants that have something waiting.
    shares: HashMap<Arc<str>, Share>,
    turn_served: u64,
    arrivals: u64,
    waiting_cost: u64,
}

impl<T> Default for Admission<T> {
    fn default() -> Self {
        let (requests, shares) = Default::default();
        Self { requests, passed_over: None, shares, turn_served: 0, arrivals: 0, waiting_cost: 0 }
    }
}

impl<T> Admission<T> {
    pub fn is_empty(&self) -> bool {
        self.waiting_cost == 0
    }

    pub fn add(&mut self, tenant_id: Arc<str>, cost: u64, work: T) -> Result<()> {
        let own_backlog = self.shares.get(&tenant_id).map_or(0, |share| share.waiting_cost);
        // A tenant that has little waiting is never refused for what others have.
        if own_backlog >= TENANT_BACKLOG
            || (self.waiting_cost >= BACKLOG && own_backlog >= COMMIT_COST)
        {
            return Err(Error::Overloaded);
        }
        let share = self.shares.entry(tenant_id.clone()).or_default();
        share.last_turn = share.last_turn.max(self.turn_served) + cost;
        share.waiting_cost += cost;
        self.waiting_cost += cost;
        self.arrivals += 1;
        self.requests.insert((share.last_turn, self.arrivals), Request { work, tenant_id, cost });
        Ok(())
    }

    /// Adds the requests of the next commit to `batch`. Each tenant's keep their order.
    pub fn take(&mut self, batch: &mut Vec<T>) {
        let mut taken = 0;
        while taken < COMMIT_COST
            && let Some((turn, request)) = self.next()
        {
            if taken > 0 && taken + request.cost > COMMIT_COST {
                self.passed_over = Some((turn, request));
                return;
            }
            let Request { work, tenant_id, cost } = request;
            self.turn_served = self.turn_served.max(turn);
            self.waiting_cost -= cost;
            if let Some(share) = self.shares.get_mut(&tenant_id) {
                share.waiting_cost -= cost;
                if share.waiting_cost == 0 {
                    self.shares.remove(&tenant_id);
                }
            }
            taken += cost;
            batch.push(work);
        }
    }

    fn next(&mut self) -> Option<(u64, Request<T>)> {
        let first = || self.requests.pop_first().map(|((turn, _), request)| (turn, request));
        self.passed_over.take().or_else(first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_commit<T>(admission: &mut Admission<T>) -> Vec<T> {
        let mut batch = Vec::new();
        admission.take(&mut batch);
        batch
    }

    #[test]
    fn a_small_request_waits_for_one_large_one_at_most_and_starves_none() {
        let mut admission = Admission::default();
        (0..20).for_each(|_| admission.add("busy".into(), 3000, "large").unwrap());
        for _ in 0..20 {
            admission.add("bystander".into(), 2, "small").unwrap();
            assert_eq!(next_commit(&mut admission), ["small"]);
            assert_eq!(next_commit(&mut admission), ["large"]);
        }
        assert!(admission.is_empty() && admission.shares.is_empty());
    }

    #[test]
    fn busy_tenants_get_equal_shares_and_each_keeps_its_order() {
        let mut admission = Admission::default();
        (0..3000).for_each(|n| admission.add("small".into(), 2, (2, n)).unwrap());
        (0..100).for_each(|n| admission.add("large".into(), 64, (64, n)).unwrap());
        let served = Vec::from_iter((0..4).flat_map(|_| next_commit(&mut admission)));
        for cost in [2, 64] {
            let own = Vec::from_iter(served.iter().filter(|it| it.0 == cost).map(|it| it.1));
            assert_eq!(own, Vec::from_iter(0..2 * COMMIT_COST / cost));
        }
    }

    #[test]
    fn only_tenants_with_a_backlog_are_refused() {
        let mut admission = Admission::default();
        for tenant in ["a", "b", "c", "d", "e"] {
            admission.add(tenant.into(), TENANT_BACKLOG, ()).unwrap();
            assert!(matches!(admission.add(tenant.into(), 1, ()), Err(Error::Overloaded)));
        }
        admission.add("bystander".into(), 2, ()).unwrap();
        admission.add("bystander".into(), 2, ()).unwrap();
    }
}
