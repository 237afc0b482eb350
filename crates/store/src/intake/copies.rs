//! Telling new events from copies, of stored events and of one another.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::{Digest, FormerKey, NewEvent, NewEvents, Nonce, Refusal};
use crate::{
    RECEIPTS, Result, Tx,
    sql::{Insert, Value},
};

const NONCES: Insert<3> = Insert {
    table: "nonces",
    columns: [("digest", "bytea"), ("event", "bigint"), ("content", "bytea")],
    skip_existing: false,
};

/// The event that a digest stands for: one in the store, or the nth that this commit adds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seen {
    Stored(i64),
    Added(usize),
}

impl Seen {
    pub fn id(self, added_ids: &[i64]) -> i64 {
        match self {
            Self::Stored(id) => id,
            Self::Added(index) => added_ids[index],
        }
    }
}

/// What a one-time token first came with.
struct FirstUse {
    event: Seen,
    content: Option<Digest>,
}

#[derive(Default)]
pub(super) struct Sorter<'a> {
    pub added: Vec<(&'a NewEvents, &'a NewEvent)>,
    receipts: HashMap<(i64, Digest), Seen>,
    new_receipts: Vec<((i64, Digest), Seen)>,
    nonces: HashMap<Digest, FirstUse>,
    new_nonces: Vec<Digest>,
    /// The type and headers of each event that a former key found, unless it has expired.
    formerly_stored: HashMap<i64, (Option<String>, Arc<str>)>,
}

impl<'a> Sorter<'a> {
    /// Reads what the store knows of these requests.
    pub fn load(tx: &Tx, requests: &[&NewEvents]) -> Result<Self> {
        let mut sorter = Self::default();
        sorter.load_receipts(tx, requests)?;
        sorter.load_formerly_stored(tx, requests)?;
        sorter.load_nonces(tx, requests)?;
        Ok(sorter)
    }

    /// Each event of the request, and whether it is a duplicate.
    pub fn sort(&mut self, request: &'a NewEvents) -> Result<Vec<(Seen, bool)>, Refusal> {
        let (source, former) = (request.source, self.find_by_former_key(request));
        if let (Some(nonce), Some(event)) = (&request.nonce, request.events.first()) {
            self.check_nonce(nonce, self.original(source, event).or(former))?;
        }
        let sort = |event: &'a NewEvent| {
            let original = self.original(source, event).or(former);
            let seen = original.unwrap_or(Seen::Added(self.added.len()));
            if original.is_none() {
                self.added.push((request, event));
                self.remember(source, event.unsigned_key, seen);
            }
            self.remember(source, event.dedup_key, seen);
            (seen, original.is_some())
        };
        let sorted: Vec<_> = request.events.iter().map(sort).collect();
        if let (Some(nonce), Some(&(event, _))) = (&request.nonce, sorted.first()) {
            self.remember_nonce(nonce, event);
        }
        Ok(sorted)
    }

    /// Writes what is new, now that the added events have their ids.
    pub fn save(&self, tx: &Tx, ids: &[i64]) -> Result<()> {
        let receipts = self.new_receipts.iter();
        tx.insert(
            &RECEIPTS,
            receipts.map(|((source, digest), seen)| params![*source, digest, seen.id(ids)]),
        )?;
        let nonces = self.new_nonces.iter().map(|name| (name, &self.nonces[name]));
        tx.insert(
            &NONCES,
            nonces.map(|(name, first)| params![name, first.event.id(ids), first.content.as_ref()]),
        )
    }

    fn original(&self, source: i64, event: &NewEvent) -> Option<Seen> {
        event.keys().find_map(|key| self.receipts.get(&(source, *key)).copied())
    }

    fn find_by_former_key(&self, request: &NewEvents) -> Option<Seen> {
        let event_type = &request.events.first()?.event_type;
        request.former_keys.iter().find_map(|key| {
            let id = self.stored_under(request.source, key)?;
            let is_same = self.formerly_stored.get(&id).is_none_or(|(stored_type, headers)| {
                (stored_type.is_none() || stored_type == event_type)
                    && headers.contains(&key.in_headers)
            });
            is_same.then_some(Seen::Stored(id))
        })
    }

    fn stored_under(&self, source: i64, key: &FormerKey) -> Option<i64> {
        match self.receipts.get(&(source, key.digest))? {
            Seen::Stored(id) => Some(*id),
            Seen::Added(_) => None,
        }
    }

    /// A token may return with the same content, or for a copy of the event that it came with.
    fn check_nonce(&self, nonce: &Nonce, original: Option<Seen>) -> Result<(), Refusal> {
        let mut uses = nonce.all_names().filter_map(|name| self.nonces.get(name));
        let is_honest =
            uses.all(|first| first.content == Some(nonce.content) || Some(first.event) == original);
        if is_honest { Ok(()) } else { Err(Refusal::NonceReused) }
    }

    fn remember(&mut self, source: i64, digest: Option<Digest>, event: Seen) {
        let Some(digest) = digest else { return };
        self.receipts.entry((source, digest)).or_insert_with(|| {
            self.new_receipts.push(((source, digest), event));
            event
        });
    }

    fn remember_nonce(&mut self, nonce: &Nonce, event: Seen) {
        for name in &nonce.names {
            self.nonces.entry(*name).or_insert_with(|| {
                self.new_nonces.push(*name);
                FirstUse { event, content: Some(nonce.content) }
            });
        }
    }

    fn load_receipts(&mut self, tx: &Tx, requests: &[&NewEvents]) -> Result<()> {
        let mut by_source = BTreeMap::<i64, Vec<&Digest>>::new();
        for request in requests {
            let digests = by_source.entry(request.source).or_default();
            digests.extend(request.events.iter().flat_map(NewEvent::keys));
            digests.extend(request.former_keys.iter().map(|key| &key.digest));
        }
        for (source, digests) in by_source {
            let found = tx.receipts(source, digests)?.into_iter();
            self.receipts.extend(found.map(|(digest, id)| ((source, digest), Seen::Stored(id))));
        }
        Ok(())
    }

    fn load_formerly_stored(&mut self, tx: &Tx, requests: &[&NewEvents]) -> Result<()> {
        let keys = requests.iter().flat_map(|it| it.former_keys.iter().map(|key| (it.source, key)));
        let ids: Vec<_> = keys.filter_map(|(source, key)| self.stored_under(source, key)).collect();
        if !ids.is_empty() {
            let events = tx.events(&ids)?.into_iter();
            self.formerly_stored.extend(events.map(|it| (it.id, (it.event_type, it.headers))));
        }
        Ok(())
    }

    fn load_nonces(&mut self, tx: &Tx, requests: &[&NewEvents]) -> Result<()> {
        let nonces = requests.iter().filter_map(|request| request.nonce.as_ref());
        let names: Vec<_> = nonces.flat_map(Nonce::all_names).collect();
        if !names.is_empty() {
            let sql = "SELECT digest, event, content FROM nonces WHERE digest = ANY(?1)";
            tx.all(sql, &[Value::list(names)], |row| {
                let (name, event) = (row.take::<Vec<u8>>()?, Seen::Stored(row.take()?));
                let content = row.take::<Option<Vec<u8>>>()?.and_then(|it| it.try_into().ok());
                self.nonces.extend(name.try_into().map(|name| (name, FirstUse { event, content })));
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl NewEvent {
    fn keys(&self) -> impl Iterator<Item = &Digest> {
        self.dedup_key.iter().chain(&self.unsigned_key)
    }
}

impl Nonce {
    fn all_names(&self) -> impl Iterator<Item = &Digest> {
        self.names.iter().chain([&self.former_name])
    }
}
