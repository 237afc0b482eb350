//! Storing published messages with their deliveries.

use std::{collections::HashMap, sync::Arc};

use super::{Digest, Refusal, Target, Versions, order_locks};
use crate::{
    Content, Id, KeyedMessage, Message, Millis, NewDelivery, Payload, Queued, Result, Tx,
    sql::{Lock, Sequence, Value},
};

#[derive(Debug, Clone)]
pub struct NewMessage {
    pub tenant_id: Arc<str>,
    /// The tenant's version when `targets` were chosen, if that must still be current.
    pub matched_at: Option<i64>,
    pub idempotency_key: Option<Digest>,
    pub content: Arc<Content>,
    pub targets: Vec<Target>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Published {
    pub id: Id,
    /// Each delivery with its endpoint's id.
    pub deliveries: Vec<(Id, Arc<str>)>,
    /// Its idempotency key was known, and nothing was stored.
    pub repeat: bool,
}

impl NewMessage {
    /// The row numbers that it takes: its own, and one for each delivery.
    pub(crate) fn rows(&self) -> usize {
        1 + self.targets.len()
    }

    pub(crate) fn locks(&self) -> impl Iterator<Item = Lock> {
        order_locks(&self.targets)
    }
}

/// The messages and deliveries that a commit adds.
#[derive(Default)]
pub(super) struct Added {
    pub messages: Vec<KeyedMessage>,
    pub deliveries: Vec<NewDelivery>,
}

impl Added {
    pub fn add(
        &mut self,
        new: &NewMessage,
        rows: &mut impl Iterator<Item = i64>,
        salt: i64,
        tenant_version: i64,
        now: Millis,
    ) -> Published {
        let mut next_id = || Id { row: rows.next().expect("enough rows were reserved"), salt };
        let (id, tenant_id, content) = (next_id(), new.tenant_id.clone(), new.content.clone());
        let message = Arc::new(Message { id, tenant_id, created_at: now, content });
        let deliveries = new.targets.iter().map(|target| {
            let (id, payload) = (next_id(), Payload::Message(message.clone()));
            self.deliveries.push(NewDelivery::new(id, target, payload, tenant_version));
            (id, target.endpoint_id.clone())
        });
        let deliveries = deliveries.collect();
        self.messages.push((message, new.idempotency_key));
        Published { id, deliveries, repeat: false }
    }
}

/// The first message under each idempotency key, with the reply that it got.
type Firsts = HashMap<Digest, (Arc<Content>, Published)>;

impl Tx<'_> {
    /// Answers each request, storing all of its messages or none.
    pub fn publish(
        &self,
        requests: &[&[NewMessage]],
        now: Millis,
        queued: &mut Queued,
    ) -> Result<Vec<Result<Vec<Published>, Refusal>>> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let all = || requests.iter().copied().flatten();
        let rows = all().map(NewMessage::rows).sum();
        let (rows, versions) = self.next_rows_and(Sequence::Messages, rows, || {
            Versions::read(self, all().map(|new| &new.tenant_id))
        })?;
        let mut firsts =
            self.firsts(all().filter_map(|new| new.idempotency_key.as_ref()).collect())?;
        let mut rows = rows.into_iter();

        let mut added = Added::default();
        let mut store = |new: &NewMessage| {
            added.add(new, &mut rows, Id::new_salt(), versions.of(&new.tenant_id), now)
        };
        let answer = |request: &&[NewMessage]| {
            check(request, &versions, &firsts)?;
            let published = request.iter().map(|new| {
                let Some(key) = new.idempotency_key else { return store(new) };
                if let Some((_, first)) = firsts.get(&key) {
                    return Published { repeat: true, ..first.clone() };
                }
                let published = store(new);
                firsts.insert(key, (new.content.clone(), published.clone()));
                published
            });
            Ok(published.collect())
        };
        let answers = requests.iter().map(answer).collect();

        self.insert_messages(&mut added.messages)?;
        self.insert_deliveries(added.deliveries, now, queued)?;
        Ok(answers)
    }

    fn firsts(&self, keys: Vec<&Digest>) -> Result<Firsts> {
        let mut firsts = Firsts::new();
        if keys.is_empty() {
            return Ok(firsts);
        }
        let sql = "SELECT id, idempotency_key FROM messages WHERE idempotency_key = ANY(?1) AND idempotency_key IS NOT NULL";
        for (row, key) in
            self.all(sql, &[Value::list(keys)], |row| Ok((row.take()?, row.take::<Vec<u8>>()?)))?
        {
            let (Some(message), Ok(key)) = (self.messages(&[row])?.pop(), key.try_into()) else {
                continue;
            };
            // A backfill may have added deliveries since, which the first reply did not have.
            let deliveries = self.all(
                "SELECT d.id, e.endpoint_id FROM deliveries d JOIN endpoints e ON e.id = d.endpoint
                 WHERE d.message = ?1 AND d.created_at = ?2 ORDER BY d.id",
                &params![row, message.created_at],
                |row| Ok((Id { row: row.take()?, ..message.id }, row.take::<String>()?.into())),
            )?;
            firsts.insert(
                key,
                (message.content, Published { id: message.id, deliveries, repeat: true }),
            );
        }
        Ok(firsts)
    }
}

fn check(request: &[NewMessage], versions: &Versions, firsts: &Firsts) -> Result<(), Refusal> {
    versions.check(request.iter().map(|new| (&new.tenant_id, new.matched_at)))?;
    let mut in_request = HashMap::new();
    for (position, new) in request.iter().enumerate() {
        if let Some(key) = &new.idempotency_key {
            let earlier = in_request.insert(key, &new.content);
            let first = firsts.get(key).map(|(content, _)| content).or(earlier);
            if first.is_some_and(|first| !new.content.repeats(first)) {
                return Err(Refusal::KeyReused(position));
            }
        }
    }
    Ok(())
}
