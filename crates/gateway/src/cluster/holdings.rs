//! The endpoints that this node has leased, as its dispatcher sees them.

use std::collections::HashSet;

use tokio::time::Instant;

#[derive(Debug, Clone)]
pub(crate) struct Membership {
    pub node: i64,
    /// The nodes that take endpoints, in the order that all of them see.
    pub nodes: Vec<i64>,
    /// Safely before the lease ends on the database's clock.
    pub valid_until: Instant,
}

impl Membership {
    pub fn is_home_of(&self, endpoint: i64) -> bool {
        (endpoint as usize)
            .checked_rem(self.nodes.len())
            .is_some_and(|place| self.nodes[place] == self.node)
    }
}

#[derive(Default)]
pub(crate) struct Holdings {
    membership: Option<Membership>,
    held: HashSet<i64>,
    releasing: HashSet<i64>,
}

impl Holdings {
    pub fn node(&self) -> Option<i64> {
        self.membership.as_ref().map(|membership| membership.node)
    }

    /// `None` once it has passed.
    pub fn valid_until(&self) -> Option<Instant> {
        self.membership
            .as_ref()
            .map(|membership| membership.valid_until)
            .filter(|end| Instant::now() < *end)
    }

    pub fn holds(&self, endpoint: i64) -> bool {
        self.held.contains(&endpoint)
    }

    pub fn all(&self) -> impl Iterator<Item = i64> {
        self.held.iter().copied()
    }

    pub fn should_lease(&self, endpoint: i64) -> bool {
        !self.releasing.contains(&endpoint) && self.is_home_of(endpoint)
    }

    /// Says whether to keep the new lease, or `None` if the endpoint is on its way out already.
    pub fn add(&mut self, endpoint: i64) -> Option<bool> {
        if self.releasing.contains(&endpoint) {
            return None;
        }
        self.held.insert(endpoint);
        Some(self.is_home_of(endpoint))
    }

    pub fn begin_release(&mut self, endpoint: i64) {
        self.held.remove(&endpoint);
        self.releasing.insert(endpoint);
    }

    /// Only now can they be leased again: until the database agreed, a lease might be the old one.
    pub fn released(&mut self, endpoints: &[i64]) {
        for endpoint in endpoints {
            self.releasing.remove(endpoint);
        }
    }

    /// Returns the endpoints to give up: all of them, if this node was expelled and has joined anew.
    pub fn update(&mut self, membership: Membership) -> Vec<i64> {
        let before = self.membership.replace(membership.clone());
        match before {
            Some(before) if before.node != membership.node => self.all().collect(),
            Some(before) if before.nodes == membership.nodes => Vec::new(),
            _ => self.all().filter(|endpoint| !membership.is_home_of(*endpoint)).collect(),
        }
    }

    fn is_home_of(&self, endpoint: i64) -> bool {
        self.membership.as_ref().is_some_and(|membership| membership.is_home_of(endpoint))
    }
}
