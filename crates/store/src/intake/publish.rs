//! Storing published messages with their deliveries.

use std::{collections::HashMap, sync::Arc};

use super::{Digest, Refusal, Target, Versions, order_locks};
use crate::{
    Content, Id, Message, Millis, NewDelivery, Payload, Queued, Result, Tx,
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
    pub(crate) fn locks(&self) -> impl Iterator<Item = Lock> {
        order_locks(&self.targets)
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
        let rows = all().map(|new| 1 + new.targets.len()).sum();
        let (rows, versions) = self.next_rows_and(Sequence::Messages, rows, || {
            Versions::read(self, all().map(|new| &new.tenant_id))
        })?;
        let mut firsts =
            self.firsts(all().filter_map(|new| new.idempotency_key.as_ref()).collect())?;
        let mut rows = rows.into_iter();

        let (mut messages, mut deliveries) = (Vec::new(), Vec::new());
        let mut store = |new: &'_ NewMessage| {
            let id = Id::salted(rows.next().expect("a row was reserved for each message"));
            let (tenant_id, content) = (new.tenant_id.clone(), new.content.clone());
            let message = Arc::new(Message { id, tenant_id, created_at: now, content });
            let made = new.targets.iter().zip(rows.by_ref()).map(|(target, row)| {
                let delivery = Id { row, ..id };
                let payload = Payload::Message(message.clone());
                deliveries.push(NewDelivery::new(
                    delivery,
                    target,
                    payload,
                    versions.of(&new.tenant_id),
                ));
                (delivery, target.endpoint_id.clone())
            });
            let published = Published { id, deliveries: made.collect(), repeat: false };
            messages.push((message, new.idempotency_key));
            published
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

        self.insert_messages(&mut messages)?;
        self.insert_deliveries(deliveries, now, queued)?;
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
