//! The endpoints that this node has leased, as its dispatcher sees them.

use std::collections::HashSet;

use tokio::time::Instant;

use crate::signals::Membership;

impl Membership {
    /// Fibonacci hashing, which spreads ids evenly whatever their stride. Versions that share a schema
    /// run side by side, so it may change only with a migration.
    pub fn is_home_of(&self, endpoint: i64) -> bool {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let fraction = (endpoint as u64).wrapping_mul(GOLDEN_RATIO) >> 32;
        let place = (fraction * self.nodes.len() as u64) >> 32;
        self.nodes.get(place as usize) == Some(&self.node)
    }
}

#[derive(Default)]
pub(crate) struct Leases {
    membership: Option<Membership>,
    held: HashSet<i64>,
    releasing: HashSet<i64>,
}

impl Leases {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// When each customer has the same few endpoints, the busy ones come at a fixed stride.
    #[test]
    fn endpoints_are_shared_evenly_at_any_stride() {
        for (count, stride) in (2..=5).flat_map(|count| (1..=12).map(move |step| (count, step))) {
            let nodes: Vec<i64> = (1..=count).collect();
            let homes = |&node: &i64| {
                let member = Membership { node, nodes: nodes.clone(), valid_until: Instant::now() };
                (0..120).filter(|n| member.is_home_of(7 + n * stride)).count() as i64
            };
            let shares: Vec<_> = nodes.iter().map(homes).collect();
            assert_eq!(shares.iter().sum::<i64>(), 120);
            assert!(shares.iter().all(|share| (share - 120 / count).abs() <= 5), "{shares:?}");
        }
    }
}
