//! Telling a new message from a repeat, by its idempotency key.

use std::collections::HashMap;

use super::{Digest, NewMessage, Published, Refusal};
use crate::{Content, Extras, Id, Millis, Result, Tx, sql::Value, tables::extras};

/// What a repeat must have in common with the first message.
#[derive(PartialEq)]
struct Summary {
    /// Without its data, and without when it entered the outbox.
    content: Content,
    digest: Vec<u8>,
}

impl Summary {
    fn of(new: &NewMessage) -> Self {
        let content =
            Content { outboxed_at: None, data: Default::default(), ..(*new.content).clone() };
        Self { content, digest: new.packed.digest.into() }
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
}

impl<'a> Firsts<'a> {
    pub fn read(tx: &Tx, keys: Vec<&Digest>) -> Result<Self> {
        if keys.is_empty() {
            return Ok(Self::default());
        }
        let sql = format!(
            "SELECT idempotency_key, m.id, salt, coalesce(targets, 0), created_at, event_type, job_id, occurred_at,
                 ordering_key, deliver_at, {}, digest
             FROM messages m LEFT JOIN message_extras x ON x.id = m.id
             WHERE idempotency_key = ANY(?1) AND idempotency_key IS NOT NULL",
            extras::COLUMNS
        );
        let firsts = tx.all(&sql, &[Value::list(keys)], |row| {
            let key = row.take::<Vec<u8>>()?.try_into().unwrap_or_default();
            let (id, targets) = (Id { row: row.take()?, salt: row.take()? }, row.take::<i64>()?);
            let created_at = row.take()?;
            let content = Content {
                event_type: row.take()?,
                job_id: row.take()?,
                occurred_at: row.take()?,
                ordering_key: row.take()?,
                deliver_at: row.take()?,
                extras: Extras::read(row)?,
                ..Content::default()
            };
            let content = Known::Stored(Summary { content, digest: row.take()? }.into());
            Ok((key, First { id, created_at, targets: targets as usize, content }))
        })?;
        Ok(Self(firsts.into_iter().collect()))
    }

    /// Refuses a request that uses a key for other content, before any of it is stored.
    pub fn check(&self, request: &[NewMessage]) -> Result<(), Refusal> {
        let mut in_request = HashMap::new();
        for (position, new) in request.iter().enumerate() {
            let Some(key) = &new.idempotency_key else { continue };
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
        self.0.extend(new.idempotency_key.map(|key| (key, first)));
    }

    fn first(&self, new: &NewMessage) -> Option<&First<'a>> {
        self.0.get(new.idempotency_key.as_ref()?)
    }
}
