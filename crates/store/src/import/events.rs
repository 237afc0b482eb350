//! Importing events, with their old ids where those are free.
//!
//! Live traffic would take those ids while the import runs, so they are reserved before it starts.
//! An event is known by its receipt, as a provider's copy is, so an import can be run again.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use bytes::Bytes;

use super::Taken;
use crate::{
    AddedEvent, Digest, Event, Millis, Packed, RECEIPTS, Result, Tx,
    sql::{Lock, Sequence, Value},
};

#[derive(Debug)]
pub struct OldEvent {
    /// Its id in the old system.
    pub id: Option<i64>,
    pub source: i64,
    pub dedup_key: Digest,
    pub event_id: String,
    pub event_type: Option<String>,
    pub received_at: Millis,
    /// Without one, only the receipt is stored.
    pub body: Option<(Bytes, Packed)>,
}

/// Ids that were set aside, and when. That time is in order with them, as a `created_at` must be.
struct Reservation {
    first: i64,
    last: i64,
    at: Millis,
}

/// What the store knows of a batch.
struct Known {
    /// The event's id, by source and key.
    receipts: HashMap<(i64, Digest), i64>,
    reservations: HashMap<i64, Vec<Reservation>>,
    /// The ids that have a row.
    stored: HashSet<i64>,
}

/// What is to be written for one event.
enum Plan {
    Nothing,
    /// With this id, which was reserved at this time. It has a receipt if its key came without it.
    Reserved {
        id: i64,
        at: Millis,
        has_receipt: bool,
    },
    Renumber {
        has_receipt: bool,
    },
}

impl Tx<'_> {
    /// Keeps the unused ids up to `last` for the imported events of these sources.
    pub fn reserve_event_ids(&self, sources: &[i64], last: i64, now: Millis) -> Result<()> {
        self.wait_for_intake()?;
        let first = self.last_drawn(Sequence::Events)? + 1;
        if first > last {
            return Ok(());
        }
        for source in sources {
            let sql =
                "INSERT INTO reserved_event_ids VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
            self.execute(sql, &params![*source, first, last, now])?;
        }
        self.skip_through(Sequence::Events, last)
    }

    /// What [`Self::import_events`] would do, once ids have been reserved. It only reads.
    pub fn preview_events(&self, events: &[OldEvent]) -> Result<Vec<Taken>> {
        let mut known = Known::read(self, events)?;
        let first = self.last_drawn(Sequence::Events)? + 1;
        for reservations in known.reservations.values_mut() {
            reservations.push(Reservation { first, last: i64::MAX, at: 0 });
        }
        Ok(events.iter().map(|event| known.plan(event).taken()).collect())
    }

    /// The sources must be the tenant's. All of the events are stored with the same `headers`.
    pub fn import_events(
        &self,
        tenant_id: &Arc<str>,
        headers: &Arc<str>,
        events: &[OldEvent],
        now: Millis,
    ) -> Result<Vec<Taken>> {
        self.keep_reserve()?;
        self.lock(events.iter().map(|event| Lock::Source(event.source)))?;
        let mut known = Known::read(self, events)?;
        let plans = Vec::from_iter(events.iter().map(|event| known.plan(event)));
        let renumbered = plans.iter().filter(|plan| matches!(plan, Plan::Renumber { .. })).count();
        let mut new_ids = self.next_rows(Sequence::Events, renumbered)?.into_iter();

        let (mut receipts, mut added) = (BTreeMap::new(), Vec::new());
        for (old, plan) in events.iter().zip(&plans) {
            let (id, created_at, has_receipt) = match *plan {
                Plan::Nothing => continue,
                Plan::Reserved { id, at, has_receipt } => (id, at, has_receipt),
                Plan::Renumber { has_receipt } => {
                    (new_ids.next().expect("enough ids were drawn"), now, has_receipt)
                }
            };
            if !has_receipt {
                receipts.insert((old.source, &old.dedup_key), id);
            } else if matches!(plan, Plan::Renumber { .. }) {
                let sql = "UPDATE receipts SET event = ?3 WHERE source = ?1 AND digest = ?2";
                self.execute(sql, &params![old.source, &old.dedup_key, id])?;
            }
            let Some((body, packed)) = &old.body else { continue };
            let event = Event {
                id,
                tenant_id: tenant_id.clone(),
                source: old.source,
                event_id: Some(old.event_id.clone()),
                event_type: old.event_type.clone(),
                received_at: old.received_at,
                headers: headers.clone(),
                body: body.clone(),
                is_damaged: false,
            };
            added.push(AddedEvent { event: event.into(), packed, created_at });
        }
        let receipts = receipts.into_iter().map(|((source, key), id)| params![source, key, id]);
        self.insert(&RECEIPTS, receipts)?;
        self.insert_events(&added)?;
        Ok(plans.iter().map(Plan::taken).collect())
    }
}

impl Plan {
    fn taken(&self) -> Taken {
        match self {
            Self::Nothing => Taken::AlreadyThere,
            Self::Reserved { .. } => Taken::Added,
            Self::Renumber { .. } => Taken::Renumbered,
        }
    }
}

impl Known {
    fn read(tx: &Tx, events: &[OldEvent]) -> Result<Self> {
        let mut keys = BTreeMap::<i64, Vec<&Digest>>::new();
        events.iter().for_each(|it| keys.entry(it.source).or_default().push(&it.dedup_key));
        let (mut receipts, mut reservations) = (HashMap::new(), HashMap::new());
        for (source, keys) in keys {
            let found = tx.receipts(source, keys)?;
            receipts.extend(found.into_iter().map(|(key, event)| ((source, key), event)));
            let sql =
                "SELECT first_id, last_id, created_at FROM reserved_event_ids WHERE source = ?1";
            let found = tx.all(sql, &params![source], |row| {
                Ok(Reservation { first: row.take()?, last: row.take()?, at: row.take()? })
            })?;
            reservations.insert(source, found);
        }
        let ids = events.iter().filter_map(|event| event.id).chain(receipts.values().copied());
        let stored = tx.numbers("SELECT id FROM events WHERE id = ANY(?1)", &[Value::list(ids)])?;
        Ok(Self { receipts, reservations, stored: stored.into_iter().collect() })
    }

    /// It also notes what the plan will store, so that a copy later in the batch is known.
    fn plan(&mut self, event: &OldEvent) -> Plan {
        const ADDED_NOW: i64 = 0;
        let receipt = self.receipts.insert((event.source, event.dedup_key), ADDED_NOW);
        let has_receipt = receipt.is_some();
        if receipt
            .is_some_and(|id| id == ADDED_NOW || event.body.is_none() || self.stored.contains(&id))
        {
            return Plan::Nothing;
        }
        let id = receipt.or(event.id).unwrap_or_default();
        let mut reservations = self.reservations[&event.source].iter();
        match reservations.find(|reserved| (reserved.first..=reserved.last).contains(&id)) {
            Some(reserved) if self.stored.insert(id) => {
                Plan::Reserved { id, at: reserved.at, has_receipt }
            }
            _ => Plan::Renumber { has_receipt },
        }
    }
}
