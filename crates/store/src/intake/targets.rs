//! The endpoints that were chosen for a message or an event.

use std::sync::Arc;

use crate::sql::Lock;

/// An endpoint that is to get a delivery.
#[derive(Debug, Clone)]
pub struct Target {
    pub endpoint: i64,
    pub endpoint_id: Arc<str>,
    pub ordered: bool,
}

/// A choice from a list that many messages share. It takes a bit for each endpoint, because one
/// request can hold 20,000 events for 1,000 endpoints.
#[derive(Debug, Clone, Default)]
pub struct Targets {
    all: Arc<[Target]>,
    /// A set bit leaves out the target at its position. Missing words leave out none.
    left_out: Vec<u64>,
}

impl Targets {
    /// `wanted` says for each of `all` whether it is chosen.
    pub fn choose(all: &Arc<[Target]>, wanted: impl Iterator<Item = bool>) -> Self {
        let mut left_out = Vec::new();
        for (position, _) in wanted.enumerate().filter(|(_, is_wanted)| !is_wanted) {
            left_out.resize(position / 64 + 1, 0);
            left_out[position / 64] |= 1 << (position % 64);
        }
        Self { all: all.clone(), left_out }
    }

    pub fn len(&self) -> usize {
        self.all.len() - self.left_out.iter().map(|word| word.count_ones() as usize).sum::<usize>()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = &Target> {
        let is_chosen = |position: usize| {
            self.left_out.get(position / 64).is_none_or(|word| word >> (position % 64) & 1 == 0)
        };
        let chosen = self.all.iter().enumerate().filter(move |(position, _)| is_chosen(*position));
        chosen.map(|(_, target)| target)
    }

    pub(super) fn has_ordered(&self) -> bool {
        self.iter().any(|target| target.ordered)
    }

    pub(super) fn locks(&self) -> impl Iterator<Item = Lock> {
        self.iter().filter(|target| target.ordered).map(|target| Lock::Endpoint(target.endpoint))
    }
}

impl From<Vec<Target>> for Targets {
    fn from(all: Vec<Target>) -> Self {
        Self { all: all.into(), left_out: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_choice_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..200 {
            let target = |endpoint| Target { endpoint, endpoint_id: "".into(), ordered: false };
            let wanted = Vec::from_iter((0..count).map(|_| random.u8(..10) > 1));
            let chosen = Targets::choose(&(0..count).map(target).collect(), wanted.iter().copied());
            let expected = Vec::from_iter((0..count).filter(|at| wanted[*at as usize]));
            assert_eq!(Vec::from_iter(chosen.iter().map(|target| target.endpoint)), expected);
            assert_eq!(chosen.len(), expected.len());
        }
    }
}
