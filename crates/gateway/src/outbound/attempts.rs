//! Lists of attempts across deliveries.
//!
//! An index on attempts would slow every commit. So they are reached through their deliveries, and
//! come in the order of those: all attempts of one delivery, and then those of the next.

use hookgate_store::{
    self as store, AttemptFilter, AttemptKey, AttemptRecord, EndpointRecord, Id, Page, Tx,
};

use super::{
    DeliveryQuery, HttpStatuses, Log, Message,
    deliveries::pick,
    log::{PAGE_BYTES, messages_of},
    message_id,
};
use crate::{
    Attempt, Caller, Error, List, PageQuery, Result,
    audit::{self, Deed},
    endpoint::{Redactor, Sealed, sees_scripts},
    message_ids::parse_attempt_id,
    send::History,
};

/// How many deliveries one page looks at. It may therefore be short or empty although another follows.
const MOST_EXAMINED: usize = 10_000;
const ERASED_RESPONSE: &[u8] = b"EXPUNGED";

#[derive(Default)]
pub struct AttemptQuery {
    pub deliveries: DeliveryQuery,
    pub succeeded: Option<bool>,
    pub http_status: Option<HttpStatuses>,
    pub with_messages: bool,
}

pub struct LoggedAttempt {
    pub attempt: Attempt,
    pub message_id: Option<String>,
    /// Only if it was asked for.
    pub message: Option<Message>,
    pub endpoint_lasting_id: String,
    /// Of the page that follows it.
    pub cursor: String,
}

impl Log {
    /// The page's period is that of the attempts.
    pub async fn attempts(
        &self,
        caller: Caller,
        query: AttemptQuery,
        page: PageQuery,
    ) -> Result<List<LoggedAttempt>> {
        let (this, turn) = (self.clone(), caller.turn());
        let deliveries = query.deliveries.filter(&self.vault.ids, &caller)?;
        let filter = AttemptFilter {
            succeeded: query.succeeded,
            http_status: query.http_status.map(|it| it.0),
        };
        let after = page.cursor.as_deref().map(|cursor| self.key_of(cursor)).transpose()?;
        let page = PageQuery { cursor: None, ..page }.page()?;
        let read = move |tx: &Tx| {
            let (mut found, mut examined, step_back) =
                (Vec::new(), 0, if page.descending { 1 } else { -1 });
            // An attempt can be much later than its delivery, but never earlier.
            let mut step =
                Page { after: after.map(|key| key.delivery + step_back), since: None, ..page };
            let mut next = loop {
                let rows = tx.delivery_rows(&deliveries, step)?;
                let wanted = Page { limit: page.limit + 1 - found.len(), ..page };
                found.extend(tx.find_attempts(&rows.items, &filter, after, wanted)?);
                examined += step.limit;
                if found.len() > page.limit || rows.next.is_none() || examined >= MOST_EXAMINED {
                    let round = if page.descending { 0 } else { i32::MAX.into() };
                    break rows.next.map(|delivery| AttemptKey { delivery, round, number: 0 });
                }
                step = Page {
                    after: rows.next,
                    limit: (4 * step.limit).min(MOST_EXAMINED - examined),
                    ..step
                };
            };
            let read =
                |(row, record)| Ok(tx.deliveries(&[row])?.pop().map(|delivery| (delivery, record)));
            let mut found: Vec<_> =
                found.into_iter().filter_map(|it| read(it).transpose()).collect::<Result<_>>()?;
            let origins = Vec::from_iter(found.iter().map(|(delivery, _)| delivery.origin));
            let fitting = if query.with_messages {
                tx.count_within_bytes(&origins, PAGE_BYTES)?
            } else {
                found.len()
            };
            if fitting.min(page.limit) < found.len() {
                found.truncate(fitting.min(page.limit));
                next = found.last().map(|(delivery, record)| key(delivery, record));
            }
            let mut items = Vec::new();
            for (delivery, record) in found {
                let Ok((delivery, endpoint)) = pick(tx, &caller, "attempt", Some(delivery)) else {
                    continue;
                };
                items.push(this.show_attempt(
                    tx,
                    &caller,
                    (delivery, endpoint),
                    record,
                    query.with_messages,
                )?);
            }
            Ok(List { items, next_cursor: next.map(|key| this.cursor_of(key)) })
        };
        self.database.browse(turn.as_deref(), read).await
    }

    pub async fn attempt(&self, caller: Caller, id: String) -> Result<LoggedAttempt> {
        let (this, turn) = (self.clone(), caller.turn());
        let read = move |tx: &Tx| {
            let (owners, record) = this.find_attempt(tx, &caller, &id)?;
            this.show_attempt(tx, &caller, owners, record, false)
        };
        self.database.browse(turn.as_deref(), read).await
    }

    /// Erases what the receiver answered.
    pub async fn erase_response(&self, caller: Caller, id: String) -> Result<()> {
        let (this, turn) = (self.clone(), caller.turn());
        let erase = move |tx: &Tx, _: &mut _| {
            let ((delivery, _), record) = this.find_attempt(tx, &caller, &id)?;
            audit::record(
                tx,
                &caller,
                Deed::new("attempt.response_erased", &*delivery.tenant_id, id.trim()),
            )?;
            Ok(tx.overwrite_response(key(&delivery, &record), ERASED_RESPONSE)?)
        };
        self.database.change(turn.as_deref(), erase).await
    }

    fn find_attempt(
        &self,
        tx: &Tx,
        caller: &Caller,
        id: &str,
    ) -> Result<((store::Delivery, EndpointRecord), AttemptRecord)> {
        let (delivery, key) = parse_attempt_id(tx, &self.vault.ids, id)?.unzip();
        let record = key.map(|key| tx.attempt(key)).transpose()?.flatten();
        Ok((
            pick(tx, caller, "attempt", delivery)?,
            record.ok_or_else(|| Error::not_found("attempt"))?,
        ))
    }

    fn show_attempt(
        &self,
        tx: &Tx,
        caller: &Caller,
        (delivery, endpoint): (store::Delivery, EndpointRecord),
        mut record: AttemptRecord,
        with_message: bool,
    ) -> Result<LoggedAttempt> {
        let (vault, sealed) = (&*self.vault, Sealed::of(&endpoint, &self.vault.master_key)?);
        let cursor = self.cursor_of(key(&delivery, &record));
        record.response = Redactor::of(&sealed).apply(record.response);
        let history = History {
            vault,
            tenant_id: &delivery.tenant_id,
            endpoint: endpoint.row,
            delivery: delivery.id,
            delivery_id: "",
            payload: None,
            sees_urls: caller.sees_urls(),
            sees_scripts: sees_scripts(&self.config, caller),
        };
        let mut attempt = history.attempts(tx, vec![record])?.attempts.remove(0);
        attempt.url.get_or_insert_with(|| sealed.shown_url(caller.sees_urls()));
        let message =
            with_message.then(|| messages_of(tx, &vault.ids, &[delivery.origin])).transpose()?;
        Ok(LoggedAttempt {
            attempt,
            message_id: delivery
                .origin
                .message()
                .map(|row| message_id(&vault.ids, Id { row, ..delivery.id })),
            message: message.and_then(|mut found| found.pop()?),
            endpoint_lasting_id: endpoint.aliases.lasting_id,
            cursor,
        })
    }

    fn cursor_of(&self, key: AttemptKey) -> String {
        self.vault.ids.show(Id { row: key.delivery, salt: key.round << 32 | key.number })
    }

    fn key_of(&self, cursor: &str) -> Result<AttemptKey> {
        let id = self
            .vault
            .ids
            .read(cursor.trim())
            .filter(|id| (1..1 << 60).contains(&id.row) && id.salt >= 0);
        let Id { row, salt } =
            id.ok_or_else(|| Error::invalid("cursor", "is not the next_cursor of a page"))?;
        Ok(AttemptKey { delivery: row, round: salt >> 32, number: salt & 0xffff_ffff })
    }
}

fn key(delivery: &store::Delivery, record: &AttemptRecord) -> AttemptKey {
    AttemptKey { delivery: delivery.id.row, round: record.round, number: record.number }
}
