//! The held requests that wait in memory to be written to the store.
//!
//! They can arrive faster than they are written. When there is no room left, the source with the
//! most waiting loses its oldest request. So a flood at one source does not push out the others'.

use std::collections::{BTreeMap, VecDeque};

use hookgate_store::{HeldBudget, HeldRequest, Millis};

/// What one write takes. A single request may be larger.
const STEP_REQUESTS: usize = 500;
const STEP_BYTES: usize = 1 << 20;
const STEP_SOURCES: usize = 50;

pub(super) struct Unwritten {
    pub source: i64,
    pub arrived_at: Millis,
    pub bytes: Vec<u8>,
}

pub(super) struct Waiting {
    budget: HeldBudget,
    sources: BTreeMap<i64, Queue>,
    size: usize,
    /// Requests are numbered as they come, so that a reader can wait for those before its own time.
    added: u64,
    /// The first number of each source in the step that is being written.
    writing: BTreeMap<i64, u64>,
    /// The source after which the next step starts.
    last_served: i64,
}

#[derive(Default)]
struct Queue {
    requests: VecDeque<(u64, Unwritten)>,
    size: usize,
}

impl Unwritten {
    fn size(&self) -> usize {
        HeldRequest::size_of(self.bytes.capacity())
    }
}

impl Waiting {
    pub fn new(budget: HeldBudget) -> Self {
        let (sources, writing) = Default::default();
        Self { budget, sources, size: 0, added: 0, writing, last_served: 0 }
    }

    pub fn add(&mut self, request: Unwritten) {
        let (source, size) = (request.source, request.size());
        if size > self.budget.per_source {
            return;
        }
        while self.sources.get(&source).is_some_and(|it| it.size + size > self.budget.per_source) {
            self.pop(source);
        }
        while self.size + size > self.budget.in_all
            && let Some((&largest, queue)) = self.sources.iter().max_by_key(|(_, it)| it.size)
        {
            // Finding the largest takes a pass over the sources, so it gives up more than one.
            for _ in 0..=queue.requests.len() / 16 {
                self.pop(largest);
            }
        }
        (self.added, self.size) = (self.added + 1, self.size + size);
        let queue = self.sources.entry(source).or_default();
        queue.size += size;
        queue.requests.push_back((self.added, request));
    }

    /// Takes the next requests to write, from the sources in turn. The step before counts as written.
    pub fn next_step(&mut self) -> Vec<Unwritten> {
        self.writing.clear();
        let (mut step, mut size) = (Vec::new(), 0);
        while step.len() < STEP_REQUESTS && size < STEP_BYTES && self.writing.len() < STEP_SOURCES {
            let later = self.sources.range(self.last_served + 1..).next();
            let Some((&source, _)) = later.or(self.sources.first_key_value()) else { break };
            let Some((number, request)) = self.pop(source) else { break };
            self.last_served = source;
            self.writing.entry(source).or_insert(number);
            size += request.size();
            step.push(request);
        }
        step
    }

    /// The number of the newest request.
    pub fn added(&self) -> u64 {
        self.added
    }

    /// Whether one of the source's requests up to that number is still on its way to the store.
    pub fn has_unwritten(&self, source: i64, through: u64) -> bool {
        let queued = || Some(self.sources.get(&source)?.requests.front()?.0);
        self.writing.get(&source).copied().or_else(queued).is_some_and(|first| first <= through)
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.writing.is_empty()
    }

    fn pop(&mut self, source: i64) -> Option<(u64, Unwritten)> {
        let queue = self.sources.get_mut(&source)?;
        let (number, request) = queue.requests.pop_front()?;
        queue.size -= request.size();
        self.size -= request.size();
        if queue.requests.is_empty() {
            self.sources.remove(&source);
        }
        Some((number, request))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(source: i64, arrived_at: Millis) -> Unwritten {
        Unwritten { source, arrived_at, bytes: vec![0; 1000 - HeldRequest::size_of(0)] }
    }

    #[test]
    fn a_flood_loses_its_own_oldest_and_another_source_loses_nothing() {
        let mut waiting = Waiting::new(HeldBudget { in_all: 10_000, per_source: 10_000 });
        waiting.add(request(2, 0));
        (1..=100).for_each(|at| waiting.add(request(1, at)));
        assert!(waiting.has_unwritten(2, 1) && !waiting.has_unwritten(1, 50));

        let step = Vec::from_iter(waiting.next_step().iter().map(|it| (it.source, it.arrived_at)));
        assert_eq!(step[..3], [(1, 92), (2, 0), (1, 93)]);
        assert_eq!(step.len(), 10);
        assert!(waiting.has_unwritten(2, 1));
        assert!(waiting.next_step().is_empty() && waiting.is_empty());
    }
}
