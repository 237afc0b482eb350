//! Publishing to PostgreSQL without looking first.
//!
//! Nearly always, no tenant has changed and no key is a repeat. A statement that checks this for
//! itself saves the round trip in which every waiting publisher would otherwise learn it.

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
    /// Commits all of the messages, unless one needs the checks of [`crate::Tx::publish`].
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
        self.transaction(Purpose::Intake, |tx| {
            let now = crate::now();
            let (mut by_position, _) = number(messages, &salts, 1.., now);
            let mut draft = Draft::provided(NOTHING_HAS_CHANGED, assumed);
            draft.insert_messages(&mut by_position.messages);
            draft.insert_deliveries(&by_position.deliveries, now);
            Ok(tx.commit_draft(draft, Sequence::Messages, count)?.map(|rows| {
                let (added, published) = number(messages, &salts, rows.into_iter(), now);
                added.deliveries.into_iter().for_each(|new| new.report(now, queued));
                published
            }))
        })
    }
}

/// The parameters of [`NOTHING_HAS_CHANGED`]. `None` if a message needs more than that check.
fn assumptions<'v>(messages: &[&'v NewMessage]) -> Option<[Value<'v>; 3]> {
    let (mut tenants, mut keys) = (Vec::new(), HashSet::new());
    for new in messages {
        let is_repeat = new.idempotency_key.as_ref().is_some_and(|key| !keys.insert(key));
        if is_repeat || new.locks().next().is_some() {
            return None;
        }
        tenants.push((&new.tenant_id, new.matched_at?));
    }
    tenants.dedup();
    let (ids, versions): (Vec<_>, Vec<_>) = tenants.into_iter().unzip();
    Some([Value::list(ids), Value::list(versions), Value::list(keys)])
}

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
