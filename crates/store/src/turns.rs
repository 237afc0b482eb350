//! A queue in which tenants take turns.
//!
//! With one line for everyone, a tenant that asks for a thousand slow lists would make all others
//! wait behind them. So each tenant has a line of its own, and the lines are served in rotation.
//! Work that belongs to no tenant has one line too.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

/// The most that may wait in all lines together.
const CAPACITY: usize = 8192;

/// `None` is for work that belongs to no single tenant.
pub(crate) type Owner = Option<Arc<str>>;

pub(crate) struct Turns<T> {
    /// How many of one owner's items may be running at once.
    most_running: usize,
    lines: HashMap<Owner, Line<T>>,
    /// The owners that have an item waiting and may start it, in the order of their turns.
    ready: VecDeque<Owner>,
    waiting: usize,
}

struct Line<T> {
    waiting: VecDeque<T>,
    running: usize,
}

impl<T> Line<T> {
    fn is_ready(&self, most_running: usize) -> bool {
        !self.waiting.is_empty() && self.running < most_running
    }
}

impl<T> Turns<T> {
    pub fn new(most_running: usize) -> Self {
        Self { most_running, lines: HashMap::new(), ready: VecDeque::new(), waiting: 0 }
    }

    /// Gives the item back if its line is full. A line may be only as long as the room that is
    /// still free, so however much one owner asks for, it leaves as much again for the others.
    pub fn push(&mut self, owner: Owner, item: T) -> Result<(), T> {
        let length = self.lines.get(&owner).map_or(0, |line| line.waiting.len());
        if length >= CAPACITY - self.waiting {
            return Err(item);
        }
        let new_line = || Line { waiting: VecDeque::new(), running: 0 };
        let line = self.lines.entry(owner.clone()).or_insert_with(new_line);
        let was_ready = line.is_ready(self.most_running);
        line.waiting.push_back(item);
        self.waiting += 1;
        if !was_ready && line.is_ready(self.most_running) {
            self.ready.push_back(owner);
        }
        Ok(())
    }

    /// The item whose turn it is. It counts as running until [`Self::finish`] is called.
    pub fn start(&mut self) -> Option<(Owner, T)> {
        let owner = self.ready.pop_front()?;
        let line = self.lines.get_mut(&owner)?;
        let item = line.waiting.pop_front()?;
        line.running += 1;
        self.waiting -= 1;
        if line.is_ready(self.most_running) {
            self.ready.push_back(owner.clone());
        }
        Some((owner, item))
    }

    pub fn finish(&mut self, owner: Owner) {
        let Some(line) = self.lines.get_mut(&owner) else { return };
        let was_ready = line.is_ready(self.most_running);
        line.running -= 1;
        if line.running == 0 && line.waiting.is_empty() {
            self.lines.remove(&owner);
        } else if !was_ready && line.is_ready(self.most_running) {
            self.ready.push_back(owner);
        }
    }
}
