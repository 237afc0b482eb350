//! Telling a new message from a repeat, by its idempotency key.

use std::collections::HashMap;

use super::{Digest, NewMessage, Published, Refusal};
use crate::{Content, Extras, Id, Millis, Result, Tx, sql::Value, tables::extras};

/// What a repeat must have in common with the first message.
#[derive(PartialEq)]
struct Summary {
    /// Without its data, its trace, and when it entered the outbox.
    content: Content,
    digest: Vec<u8>,
}

impl Summary {
    fn of(new: &NewMessage) -> Self {
        let digest = new.idempotency_key.map(|key| key.digest.into());
        Self::new((*new.content).clone(), digest.unwrap_or_default())
    }

    fn new(content: Content, digest: Vec<u8>) -> Self {
        let extras = content.extras.and_then(|it| Extras { traceparent: None, ..*it }.boxed());
        let content = Content { outboxed_at: None, data: Default::default(), extras, ..content };
        Self { content, digest }
    }
}

/// The first message under each key.
#[derive(Default)]
pub(super) struct Firsts<'a>(HashMap<Digest, First<'a>>);

struct First<'a> {
    id: Id,
    created_at: Millis,
    targets: usize,
    content: Known<'a>,
}

enum Known<'a> {
    Stored(Box<Summary>),
    InThisCommit(&'a NewMessage),
    /// Whatever comes with its key is taken for a repeat.
    Erased,
}

impl<'a> Firsts<'a> {
    pub fn read(tx: &Tx, keys: Vec<&Digest>) -> Result<Self> {
        if keys.is_empty() {
            return Ok(Self::default());
        }
        // An erased message has no row to join, so its type is NULL.
        let sql = format!(
            "SELECT k.digest, k.message, k.salt, coalesce(m.targets, 0), coalesce(m.created_at, k.created_at),
                 event_type, job_id, occurred_at, ordering_key, deliver_at, {}, m.digest
             FROM (SELECT idempotency_key AS digest, id AS message, salt, created_at FROM messages
                   WHERE idempotency_key = ANY(?1) AND idempotency_key IS NOT NULL
                   UNION ALL SELECT digest, message, salt, created_at FROM erased_keys WHERE digest = ANY(?1)) k
             LEFT JOIN messages m ON m.id = k.message LEFT JOIN message_extras x ON x.id = k.message",
            extras::COLUMNS
        );
        let firsts = tx.all(&sql, &[Value::list(keys)], |row| {
            let key = row.take::<Vec<u8>>()?.try_into().unwrap_or_default();
            let (id, targets) = (Id { row: row.take()?, salt: row.take()? }, row.take::<i64>()?);
            let created_at = row.take()?;
            let Some(event_type) = row.take()? else {
                return Ok((key, First { id, created_at, targets: 0, content: Known::Erased }));
            };
            let content = Content {
                event_type,
                job_id: row.take()?,
                occurred_at: row.take()?,
                ordering_key: row.take()?,
                deliver_at: row.take()?,
                extras: Extras::read(row)?,
                ..Content::default()
            };
            let content = Known::Stored(Summary::new(content, row.take()?).into());
            Ok((key, First { id, created_at, targets: targets as usize, content }))
        })?;
        Ok(Self(firsts.into_iter().collect()))
    }

    /// Refuses a request that uses a key for other content, before any of it is stored.
    pub fn check(&self, request: &[NewMessage]) -> Result<(), Refusal> {
        let mut in_request = HashMap::new();
        for (position, new) in request.iter().enumerate() {
            let Some(key) = new.key() else { continue };
            let earlier = if request.len() > 1 { in_request.insert(key, new) } else { None };
            if self.is_reused(new) || earlier.is_some_and(|it| Summary::of(it) != Summary::of(new))
            {
                return Err(Refusal::KeyReused(position));
            }
        }
        Ok(())
    }

    /// Whether its key was first used for other content.
    pub fn is_reused(&self, new: &NewMessage) -> bool {
        self.first(new).is_some_and(|first| match &first.content {
            Known::Stored(stored) => **stored != Summary::of(new),
            Known::InThisCommit(earlier) => Summary::of(earlier) != Summary::of(new),
            Known::Erased => false,
        })
    }

    /// The reply for a message whose key is known.
    pub fn repeat(&self, new: &NewMessage) -> Option<Published> {
        let &First { id, created_at, targets, .. } = self.first(new)?;
        Some(Published { id, created_at, deliveries: Vec::new(), targets, repeat: true })
    }

    pub fn add(&mut self, new: &'a NewMessage, id: Id, created_at: Millis) {
        let first =
            First { id, created_at, targets: new.targets.len(), content: Known::InThisCommit(new) };
        self.0.extend(new.key().map(|key| (*key, first)));
    }

    fn first(&self, new: &NewMessage) -> Option<&First<'a>> {
        self.0.get(new.key()?)
    }
}
