//! Importing dead letters, each with a dead delivery that keeps its old id and its exact body.

use std::sync::Arc;

use bytes::Bytes;

use super::Taken;
use crate::{
    AddedEvent, AddedMessage, Content, Event, Id, Millis, NewMessage, Origin, Packed, Result, Tx,
    sql::{Lock, Sequence},
};

pub struct OldLetter {
    pub id: Option<String>,
    /// What `id` means here, if this installation gave it.
    pub own_id: Option<Id>,
    pub tenant_id: Arc<str>,
    pub endpoint: i64,
    pub delivery_id: String,
    /// What `delivery_id` means here, if this installation gave it.
    pub own_delivery: Option<Id>,
    pub payload: OldPayload,
    pub attempts: i64,
    pub last_error: String,
    pub last_http_status: Option<i64>,
    pub failed_at: Millis,
    pub replayed: bool,
}

pub enum OldPayload {
    Message(Content),
    /// What a forwarding endpoint was sent.
    Event {
        source: i64,
        event_type: Option<String>,
        headers: Arc<str>,
        body: Bytes,
    },
}

impl Tx<'_> {
    /// What [`Self::import_letters`] would do with it. It only reads.
    pub fn preview_letter(&self, letter: &OldLetter) -> Result<Taken> {
        let delivery = self.delivery_of(letter)?;
        let is_there = delivery.map(|it| self.has_letter(it, letter)).transpose()? == Some(true);
        Ok(if is_there { Taken::AlreadyThere } else { Taken::Added })
    }

    pub fn import_letters(&self, letters: &[OldLetter], now: Millis) -> Result<Vec<Taken>> {
        self.keep_reserve()?;
        self.lock(letters.iter().filter_map(|letter| match letter.payload {
            OldPayload::Event { source, .. } => Some(Lock::Source(source)),
            OldPayload::Message(_) => None,
        }))?;
        let mut backdated = Vec::new();
        let mut import = |letter: &OldLetter| {
            let delivery = match self.delivery_of(letter)? {
                Some(delivery) if self.has_letter(delivery, letter)? => {
                    return Ok(Taken::AlreadyThere);
                }
                Some(delivery) => delivery,
                None => self.add_dead_delivery(letter, now)?,
            };
            backdated.push((self.add_letter(letter, delivery, now)?, letter.failed_at));
            Ok(Taken::Added)
        };
        let taken = letters.iter().map(&mut import).collect::<Result<_>>()?;
        self.note_backdated("dead_letters", backdated.into_iter())?;
        Ok(taken)
    }

    /// A delivery that died several times has several letters, which all share it.
    fn delivery_of(&self, letter: &OldLetter) -> Result<Option<Id>> {
        let own = letter.own_delivery.map(|id| self.delivery(id)).transpose()?.flatten();
        let mut all = own.into_iter().chain(self.deliveries_given(&letter.delivery_id)?);
        Ok(all.find(|delivery| delivery.endpoint == letter.endpoint).map(|delivery| delivery.id))
    }

    /// A letter gets a new id in each installation, so one that came by another way is known by its
    /// failure. Two failures within a second can look alike, but then only the first was replayed.
    fn has_letter(&self, delivery: Id, letter: &OldLetter) -> Result<bool> {
        let sql = "SELECT id FROM dead_letters WHERE delivery = ?1 AND (given_id = ?2 OR id + 0 = ?3
                       OR (coalesce(dated_at, created_at) = ?4 AND attempts = ?5
                           AND (given_id IS NULL OR CAST(replayed AS integer) = CAST(?6 AS bigint))))";
        let own_row = letter.own_id.filter(|id| id.salt == delivery.salt).map(|id| id.row);
        let OldLetter { id, failed_at, attempts, replayed, .. } = letter;
        let values =
            params![delivery.row, id, own_row, *failed_at, *attempts, i64::from(*replayed)];
        Ok(self.number(sql, &values)?.is_some())
    }

    fn add_dead_delivery(&self, letter: &OldLetter, now: Millis) -> Result<Id> {
        let (tenant_id, salt, key) = (&letter.tenant_id, Id::new_salt(), self.payload_key()?);
        let (origin, event_type, size) = match &letter.payload {
            OldPayload::Message(content) => {
                let id = Id { row: self.next_rows(Sequence::Messages, 1)?[0], salt };
                let new = &NewMessage::new(key, tenant_id.clone(), content.clone());
                self.insert_messages(&mut [AddedMessage { id, new, keeps_key: false }], now)?;
                if let Some(envelope) = &content.envelope {
                    let sql = "UPDATE messages SET envelope = ?2 WHERE id = ?1";
                    self.execute(sql, &params![id.row, &envelope.seal(key, tenant_id)])?;
                }
                (Origin::Message(id.row), Some(&content.event_type), content.data.len())
            }
            OldPayload::Event { source, event_type, headers, body } => {
                let id = self.next_rows(Sequence::Events, 1)?[0];
                let event = Arc::new(Event {
                    id,
                    tenant_id: tenant_id.clone(),
                    source: *source,
                    event_id: None,
                    event_type: event_type.clone(),
                    received_at: letter.failed_at,
                    headers: headers.clone(),
                    body: body.clone(),
                    is_damaged: false,
                });
                let packed = &Packed::new(key, tenant_id, body);
                self.insert_events(&[AddedEvent { event, packed, created_at: now }])?;
                (Origin::Event(id), event_type.as_ref(), body.len())
            }
        };
        let row = self.next_rows(Sequence::Messages, 1)?[0];
        self.execute(
            "INSERT INTO deliveries (id, salt, tenant_id, endpoint, message, event, event_type, size,
                 created_at, given_id, ended_as)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, 'dead')",
            &params![
                row,
                salt,
                tenant_id,
                letter.endpoint,
                origin.message(),
                origin.event(),
                event_type,
                size,
                now,
                &letter.delivery_id
            ],
        )?;
        Ok(Id { row, salt })
    }

    fn add_letter(&self, letter: &OldLetter, delivery: Id, now: Millis) -> Result<i64> {
        let row = self.next_rows(Sequence::DeadLetters, 1)?[0];
        self.execute(
            "INSERT INTO dead_letters (id, tenant_id, endpoint, delivery, attempts, last_error,
                 last_http_status, replayed, created_at, dated_at, given_id)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
            &params![
                row,
                &letter.tenant_id,
                letter.endpoint,
                delivery.row,
                letter.attempts,
                &letter.last_error,
                letter.last_http_status,
                letter.replayed,
                now,
                letter.failed_at,
                &letter.id
            ],
        )?;
        Ok(row)
    }
}
