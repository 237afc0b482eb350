//! The public ids of messages and attempts are their keys in the store, enciphered. So they need no
//! column and no index.

use hookgate_store::{AttemptKey, AttemptRecord, Id, IdKey, Message, Tx};

use crate::Result;

pub(crate) fn message_id(ids: &IdKey, id: Id) -> String {
    ["msg_", &ids.show(id)].concat()
}

/// The message of an imported dead letter goes by the id that it had, if the letter told that.
pub(crate) fn lasting_message_id(ids: &IdKey, message: &Message) -> Option<String> {
    match &message.content.envelope {
        None => Some(message_id(ids, message.id)),
        Some(envelope) => message.content.job_id.clone().filter(|_| envelope.start.is_empty()),
    }
}

pub(crate) fn parse_message_id(ids: &IdKey, text: &str) -> Option<Id> {
    ids.read(text.trim().strip_prefix("msg_")?)
}

pub(crate) fn attempt_id(ids: &IdKey, delivery: Id, attempt: &AttemptRecord) -> String {
    let salt = delivery.salt ^ (attempt.round << 32 | attempt.number);
    ["att_", &ids.show(Id { salt, ..delivery })].concat()
}

/// The delivery that the id names, if it exists, and where its attempt would be.
pub(crate) fn parse_attempt_id(
    tx: &Tx,
    ids: &IdKey,
    text: &str,
) -> Result<Option<(hookgate_store::Delivery, AttemptKey)>> {
    let Some(id) = text.trim().strip_prefix("att_").and_then(|id| ids.read(id)) else {
        return Ok(None);
    };
    Ok(tx.deliveries(&[id.row])?.pop().map(|delivery| {
        let place = id.salt ^ delivery.id.salt;
        (delivery, AttemptKey { delivery: id.row, round: place >> 32, number: place & 0xffff_ffff })
    }))
}
