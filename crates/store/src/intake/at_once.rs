//! Publishing to PostgreSQL without looking first.
//!
//! Nearly always, no tenant has changed and no key is a repeat. A statement that checks this for
//! itself spares the publishers a round trip.

use std::collections::HashSet;

use super::publish::Added;
use crate::{
    Id, Millis, NewMessage, Published, Queued, Result, Session,
    session::Purpose,
    sql::{Draft, Sequence, Value},
};

const NOTHING_HAS_CHANGED: &str = "NOT EXISTS (
        SELECT FROM unnest(?1::text[], ?2::bigint[]) AS matched (tenant_id, version)
        WHERE version IS DISTINCT FROM
            (SELECT version FROM hookgate.tenants WHERE tenant_id = matched.tenant_id AND NOT erasing)
    ) AND NOT EXISTS (
        SELECT FROM unnest(?3::bytea[]) AS key
        WHERE (SELECT TRUE FROM hookgate.messages WHERE idempotency_key = key)
    )";

impl Session {
    /// Commits all of the messages. `None` if it wrote nothing, and [`crate::Tx::publish`] must decide.
    pub(crate) fn publish_at_once(
        &mut self,
        messages: &[&NewMessage],
        queued: &mut Queued,
    ) -> Result<Option<Vec<Published>>> {
        if self.is_sqlite() || messages.is_empty() {
            return Ok(None);
        }
        let Some(assumed) = assumptions(messages) else { return Ok(None) };
        let salts = Vec::from_iter(messages.iter().map(|_| Id::new_salt()));
        let count = messages.iter().map(|new| new.rows()).sum();
        let transaction = self.open_transaction(Purpose::Intake)?;
        let now = crate::now();
        let (mut by_position, _) = number(messages, &salts, 1.., now);
        let mut draft = Draft::drawing(Sequence::Messages, count, NOTHING_HAS_CHANGED, assumed);
        draft.insert_messages(&mut by_position.messages);
        draft.insert_deliveries(&by_position.deliveries, now);
        let Some(rows) = transaction.commit_draft(draft)? else { return Ok(None) };

        let (added, published) = number(messages, &salts, rows.into_iter(), now);
        added.deliveries.into_iter().for_each(|new| new.report(now, queued));
        Ok(Some(published))
    }
}

/// The parameters of [`NOTHING_HAS_CHANGED`]. `None` if that check is not enough: for a key that
/// comes twice, an ordered endpoint, or a message without a version to compare.
fn assumptions<'v>(messages: &[&'v NewMessage]) -> Option<[Value<'v>; 3]> {
    let (mut tenants, mut keys) = (Vec::new(), HashSet::new());
    for new in messages {
        let is_repeat = new.idempotency_key.as_ref().is_some_and(|key| !keys.insert(key));
        if is_repeat || new.targets.iter().any(|target| target.ordered) {
            return None;
        }
        tenants.push((&new.tenant_id, new.matched_at?));
    }
    tenants.dedup();
    let (ids, versions): (Vec<_>, Vec<_>) = tenants.into_iter().unzip();
    Some([Value::list(ids), Value::list(versions), Value::list(keys)])
}

/// Runs twice with the same salts: on positions for the draft, then on the numbers that it drew.
fn number(
    messages: &[&NewMessage],
    salts: &[i64],
    mut rows: impl Iterator<Item = i64>,
    now: Millis,
) -> (Added, Vec<Published>) {
    let mut added = Added::default();
    let published = messages.iter().zip(salts).map(|(new, salt)| {
        added.add(new, &mut rows, *salt, new.matched_at.unwrap_or_default(), now)
    });
    let published = published.collect();
    (added, published)
}
