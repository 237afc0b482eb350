//! What was acknowledged and what arrived, kept outside the gateway.

use std::collections::HashMap;

use super::{traffic::STREAMS, *};

/// A stream and a number in it.
pub type Item = (usize, usize);

#[derive(Default)]
pub struct Ledger {
    /// For each stream, how many were. Their numbers count from 0.
    pub acknowledged: [usize; STREAMS.len()],
    pub delivered: [usize; STREAMS.len()],
    pub duplicates: usize,
    pub faults: Vec<String>,
    arrivals: HashMap<Item, Arrival>,
}

struct Arrival {
    delivery_id: String,
    taken: bool,
}

impl Ledger {
    /// Returns the status to answer. Some fail at first, so that the next has a chance to overtake.
    pub fn arrive(&mut self, item @ (stream, number): Item, delivery_id: &str) -> u16 {
        let before = STREAMS[stream].ordering_keys.and_then(|keys| number.checked_sub(keys));
        if let Some(before) = before.filter(|before| !self.was_taken((stream, *before))) {
            self.faults.push(format!("{item:?} overtook {before}"));
        }
        let is_new = !self.arrivals.contains_key(&item);
        let first = Arrival { delivery_id: delivery_id.into(), taken: false };
        let arrival = self.arrivals.entry(item).or_insert(first);
        if arrival.delivery_id != delivery_id {
            self.faults.push(format!("{item:?} came under two ids"));
        }
        if is_new && number % 10 == 9 {
            return 500;
        }
        if std::mem::replace(&mut arrival.taken, true) {
            self.duplicates += 1;
        } else {
            self.delivered[stream] += 1;
        }
        200
    }

    pub fn missing(&self) -> Vec<Item> {
        (self.acknowledged.iter().enumerate())
            .flat_map(|(stream, count)| (0..*count).map(move |number| (stream, number)))
            .filter(|item| !self.was_taken(*item))
            .collect()
    }

    pub fn record_reply(&mut self, item: Item, reply: &Reply) {
        match reply.status {
            200..300 => self.acknowledged[item.0] += 1,
            503 if reply.header("retry-after").is_some() => {}
            status => self.faults.push(format!("{item:?} got {status}: {}", reply.text())),
        }
    }

    fn was_taken(&self, item: Item) -> bool {
        self.arrivals.get(&item).is_some_and(|arrival| arrival.taken)
    }
}
