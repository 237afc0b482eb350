//! Storing published messages, from the API or from the outbox.

use std::collections::HashSet;

use super::{
    NewMessage, OutboxOrder, Published, Refusal, WIDE,
    repeats::Firsts,
    tenants::Tenants,
    writes::{Accepted, Writes},
};
use crate::{
    AddedMessage, Id, Message, Millis, Payload, Queued, Result, Tx,
    sql::{Lock, Sequence},
};

fn deliveries_of(request: &[NewMessage]) -> usize {
    request.iter().map(|new| new.targets.len()).sum()
}

fn is_wide(request: &[NewMessage]) -> bool {
    deliveries_of(request) > WIDE
}

pub(crate) fn locks_of(request: &[NewMessage]) -> impl Iterator<Item = Lock> {
    let queued_now = if is_wide(request) { &[] } else { request };
    queued_now.iter().flat_map(|new| new.targets.locks())
}

impl Tx<'_> {
    /// Answers each request, storing all of its messages or none. An outbox entry that another node
    /// has taken is left out of the answer.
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
        let rows_of =
            |it: &&[NewMessage]| it.len() + if is_wide(it) { 0 } else { deliveries_of(it) };
        let (rows, tenants) =
            self.next_rows_and(Sequence::Messages, requests.iter().map(rows_of).sum(), || {
                let for_order = all().any(|new| new.targets.has_ordered());
                Tenants::read(self, all().map(|new| &new.tenant_id), for_order)
            })?;
        let keys = all().filter_map(NewMessage::key);
        let mut publishing = Publishing {
            firsts: Firsts::read(self, keys.collect())?,
            writes: Writes::new(tenants),
            taken_uids: self.taken_uids(all())?,
            messages: Vec::with_capacity(requests.len()),
            rows: rows.into_iter(),
            now,
        };
        let answers = requests.iter().map(|request| publishing.answer(self, request));
        let answers = answers.collect::<Result<_>>()?;

        self.insert_messages(&mut publishing.messages, now)?;
        publishing.writes.save(self, now, queued)?;
        Ok(answers)
    }

    /// Whether a message has come with its idempotency key before.
    pub fn knows_key_of(&self, new: &NewMessage) -> Result<bool> {
        Ok(Firsts::read(self, new.key().into_iter().collect())?.repeat(new).is_some())
    }
}

struct Publishing<'a> {
    firsts: Firsts<'a>,
    writes: Writes<'a>,
    /// Each with its tenant.
    taken_uids: HashSet<(String, String)>,
    messages: Vec<AddedMessage<'a>>,
    rows: std::vec::IntoIter<i64>,
    now: Millis,
}

impl<'a> Publishing<'a> {
    fn answer(
        &mut self,
        tx: &Tx,
        request: &'a [NewMessage],
    ) -> Result<Result<Vec<Published>, Refusal>> {
        let entries = Vec::from_iter(request.iter().filter_map(NewMessage::outbox_row));
        if let Err(refusal) = self.check(request, !entries.is_empty()) {
            return Ok(Err(refusal));
        }
        let mut taken = HashSet::new();
        if !entries.is_empty() {
            taken.extend(tx.remove_from_outbox(&entries)?);
        }
        let is_wide = is_wide(request);
        let ours =
            request.iter().filter(|new| new.outbox_row().is_none_or(|row| taken.contains(&row)));
        Ok(Ok(ours.map(|new| self.add(new, is_wide)).collect()))
    }

    fn check(&self, request: &[NewMessage], is_from_outbox: bool) -> Result<(), Refusal> {
        let tenants = &self.writes.tenants;
        tenants.check(request.iter().map(|new| (&new.tenant_id, new.routed)))?;
        // Its transaction has committed, so nothing about its content can refuse it.
        if is_from_outbox {
            return Ok(());
        }
        let overtakes = |new: &NewMessage| {
            let last = tenants.last_in_outbox(&new.tenant_id)?;
            let must_wait = new.outbox == OutboxOrder::Unchecked && new.targets.has_ordered();
            must_wait.then(|| (new.tenant_id.clone(), last))
        };
        let mut ahead = Vec::from_iter(request.iter().filter_map(overtakes));
        ahead.dedup();
        if !ahead.is_empty() {
            return Err(Refusal::BehindOutbox(ahead));
        }
        self.firsts.check(request)?;
        let takes_uid = |new: &NewMessage| {
            new.uid().is_some_and(|uid| self.taken_uids.contains(&uid))
                && self.firsts.repeat(new).is_none()
        };
        request.iter().position(takes_uid).map_or(Ok(()), |at| Err(Refusal::UidTaken(at)))
    }

    fn add(&mut self, new: &'a NewMessage, is_wide: bool) -> Published {
        // Only an outbox entry gets this far with a reused key. It is stored without the key.
        let keeps_key = !self.firsts.is_reused(new);
        if keeps_key && let Some(repeat) = self.firsts.repeat(new) {
            return repeat;
        }
        let id = Id::salted(self.rows.next().expect("enough rows were drawn"));
        if keeps_key {
            self.firsts.add(new, id, self.now);
        }
        self.taken_uids.extend(new.uid());
        self.messages.push(AddedMessage { id, new, keeps_key });

        let NewMessage { tenant_id, content, targets, routed, .. } = new;
        let message = Message {
            id,
            tenant_id: tenant_id.clone(),
            created_at: self.now,
            content: content.clone(),
        };
        let payload = Payload::Message(message.into());
        let accepted = Accepted { payload, tenant_id, targets, routed: *routed, is_wide };
        let deliveries = self.writes.add(accepted, &mut self.rows);
        Published { id, created_at: self.now, deliveries, targets: targets.len(), repeat: false }
    }
}
