//! This module decides who gets the next free slot, or the next bytes of the
//! [budget](super::budget). Tenants take turns, and so do the lanes of each tenant.
//!
//! However many endpoints hang, there must be room for those that answer. So attempts to slow
//! endpoints may use only half of the slots. Those and the further attempts of quick endpoints may
//! together use three quarters. With the first attempts to untried endpoints, they may use seven
//! eighths. The last eighth is kept for quick endpoints that have no attempt under way. Bytes are
//! shared in the same way.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use foldhash::fast::RandomState;

/// An attempt's priority decides how full the slots may be when it starts. The lowest comes first.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Priority {
    /// Any attempt of a slow endpoint, and further attempts of one that has not answered yet.
    Slow,
    /// A further attempt of a quick endpoint.
    Extra,
    /// The only attempt of an endpoint that has not answered yet.
    Untried,
    /// The only attempt of a quick endpoint.
    Quick,
}

const PRIORITIES: [Priority; 4] =
    [Priority::Slow, Priority::Extra, Priority::Untried, Priority::Quick];
const EIGHTHS: [usize; 4] = [4, 6, 7, 8];

#[derive(Clone, Copy)]
pub(super) enum Cap {
    Slots(usize),
    /// The last to enter a share may overfill it, so that no job is too large to go.
    Bytes(usize),
}

/// For each share, how much is in use by it and those inside it.
#[derive(Default)]
struct Used([usize; 4]);

impl Used {
    fn has_room(&self, priority: Priority, cap: Cap) -> bool {
        let own = priority as usize;
        let is_below =
            |cap: usize| (own..4).all(|share| self.0[share] < (cap * EIGHTHS[share] / 8).max(1));
        match cap {
            Cap::Slots(cap) => is_below(cap),
            // However far the others have overfilled theirs, each priority has room for one job.
            Cap::Bytes(cap) => is_below(cap) || self.0[own] == *self.0[..own].last().unwrap_or(&0),
        }
    }

    fn shares(&mut self, priority: Priority) -> impl Iterator<Item = &mut usize> {
        self.0[priority as usize..].iter_mut()
    }
}

#[derive(Default)]
struct Tenant {
    used: Used,
    lanes: [VecDeque<i64>; 4],
    in_line: [bool; 4],
}

impl Tenant {
    /// Joins the line of each priority for which it has a lane waiting, unless it is there already.
    fn line_up(&mut self, tenant_id: &Arc<str>, lines: &mut [VecDeque<Arc<str>>; 4]) {
        for (line, lanes) in self.lanes.iter().enumerate() {
            if !lanes.is_empty() && !std::mem::replace(&mut self.in_line[line], true) {
                lines[line].push_back(tenant_id.clone());
            }
        }
    }
}

pub(super) struct Turns {
    cap: Cap,
    tenant_cap: Cap,
    used: Used,
    tenants: HashMap<Arc<str>, Tenant, RandomState>,
    lines: [VecDeque<Arc<str>>; 4],
    last_served: usize,
}

impl Turns {
    pub fn new(cap: Cap, tenant_cap: Cap) -> Self {
        Self {
            cap,
            tenant_cap,
            used: Used::default(),
            tenants: HashMap::default(),
            lines: Default::default(),
            last_served: 0,
        }
    }

    pub fn in_use(&self) -> usize {
        self.used.0[3]
    }

    pub fn wait(&mut self, tenant_id: &Arc<str>, lane: i64, priority: Priority) {
        let tenant = match self.tenants.get_mut(tenant_id) {
            Some(tenant) => tenant,
            None => self.tenants.entry(tenant_id.clone()).or_default(),
        };
        tenant.lanes[priority as usize].push_back(lane);
        tenant.line_up(tenant_id, &mut self.lines);
    }

    /// A waiting lane for which there is room. It has to `take` its part, and to `wait` again for more.
    pub fn next(&mut self) -> Option<(i64, Priority)> {
        for step in 1..=4 {
            let line = (self.last_served + step) % 4;
            let priority = PRIORITIES[line];
            while self.used.has_room(priority, self.cap)
                && let Some(tenant_id) = self.lines[line].pop_front()
            {
                let Some(tenant) = self.tenants.get_mut(&tenant_id) else { continue };
                // A tenant at its cap leaves the line until it releases something.
                let has_room = tenant.used.has_room(priority, self.tenant_cap);
                let lane = if has_room { tenant.lanes[line].pop_front() } else { None };
                tenant.in_line[line] = has_room && !tenant.lanes[line].is_empty();
                if tenant.in_line[line] {
                    self.lines[line].push_back(tenant_id);
                }
                if let Some(lane) = lane {
                    self.last_served = line;
                    return Some((lane, priority));
                }
            }
        }
        None
    }

    pub fn take(&mut self, tenant_id: &Arc<str>, priority: Priority, amount: usize) {
        let tenant = match self.tenants.get_mut(tenant_id) {
            Some(tenant) => tenant,
            None => self.tenants.entry(tenant_id.clone()).or_default(),
        };
        self.used
            .shares(priority)
            .chain(tenant.used.shares(priority))
            .for_each(|used| *used += amount);
    }

    pub fn release(&mut self, tenant_id: &Arc<str>, priority: Priority, amount: usize) {
        let Some(tenant) = self.tenants.get_mut(tenant_id) else { return };
        self.used
            .shares(priority)
            .chain(tenant.used.shares(priority))
            .for_each(|used| *used -= amount);
        tenant.line_up(tenant_id, &mut self.lines);
    }

    pub fn forget_idle_tenants(&mut self) {
        self.tenants.retain(|_, tenant| {
            tenant.used.0[3] > 0 || tenant.lanes.iter().any(|lanes| !lanes.is_empty())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Serves until nobody fits, with each lane asking again as a busy one would.
    fn serve(turns: &mut Turns, tenant_of: impl Fn(i64) -> Arc<str>) -> Vec<i64> {
        let mut served = Vec::new();
        while let Some((lane, priority)) = turns.next() {
            turns.take(&tenant_of(lane), priority, 1);
            turns.wait(&tenant_of(lane), lane, priority);
            served.push(lane);
        }
        served
    }

    #[test]
    fn any_number_of_slow_lanes_leaves_room_for_a_new_one() {
        let mut turns = Turns::new(Cap::Slots(64), Cap::Slots(64));
        let tenant: Arc<str> = "one".into();
        (0..1000).for_each(|lane| turns.wait(&tenant, lane, Priority::Slow));
        assert_eq!(serve(&mut turns, |_| tenant.clone()).len(), 32);
        turns.wait(&tenant, 5000, Priority::Untried);
        assert_eq!(turns.next(), Some((5000, Priority::Untried)));
    }

    #[test]
    fn a_tenant_with_many_lanes_gets_no_more_turns_than_one_with_few() {
        let mut turns = Turns::new(Cap::Slots(40), Cap::Slots(40));
        let tenant_of = |lane| Arc::from(if lane == 0 { "small" } else { "large" });
        (0..100).rev().for_each(|lane| turns.wait(&tenant_of(lane), lane, Priority::Quick));
        assert_eq!(serve(&mut turns, tenant_of).iter().filter(|lane| **lane == 0).count(), 20);
    }
}
