//! A message's public id is its enciphered row, after `msg_`.

use hookgate_store::{Id, IdKey};

pub(crate) fn message_id(ids: &IdKey, id: Id) -> String {
    ["msg_", &ids.show(id)].concat()
}

pub(crate) fn parse_message_id(ids: &IdKey, text: &str) -> Option<Id> {
    ids.read(text.trim().strip_prefix("msg_")?)
}
