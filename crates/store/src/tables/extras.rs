//! What only some messages have, such as channels. The others write no row for it.

use std::collections::HashSet;

use crate::{
    AddedMessage, Id, NewMessage, Result, Tx,
    sql::{Insert, Row, Select, Value},
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extras {
    /// The publisher's own id for the message, which is unique in its tenant.
    pub uid: Option<String>,
    /// No channel or tag has a space in it.
    pub channels: Vec<String>,
    pub tags: Vec<String>,
    /// It replaces `application/json` when the payload is the whole body.
    pub content_type: Option<String>,
    /// The payload is not JSON.
    pub is_text: bool,
    /// An example is for this endpoint alone.
    pub only_for: Option<i64>,
    /// The trace that its attempts continue.
    pub traceparent: Option<String>,
}

/// Narrows a list of messages, or of their deliveries.
#[derive(Debug, Default, Clone)]
pub struct LabelFilter {
    /// Any of these. None means all.
    pub event_types: Vec<String>,
    pub channel: Option<String>,
    pub tag: Option<String>,
}

/// What [`Extras::read`] takes, for a query that joins the table as `x`.
pub(crate) const COLUMNS: &str =
    "x.uid, x.channels, x.tags, x.content_type, x.is_text, x.only_for, x.traceparent";

const EXTRAS: Insert<9> = Insert {
    table: "message_extras",
    columns: [
        ("id", "bigint"),
        ("tenant_id", "text"),
        ("uid", "text"),
        ("channels", "text"),
        ("tags", "text"),
        ("content_type", "text"),
        ("is_text", "boolean"),
        ("only_for", "bigint"),
        ("traceparent", "text"),
    ],
    skip_existing: false,
};

impl Extras {
    /// `None` if there is nothing to store.
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| self.into())
    }

    pub(crate) fn read(row: &mut Row) -> Result<Option<Box<Self>>> {
        let names = |list: Option<String>| {
            list.iter().flat_map(|list| list.split_whitespace()).map(Into::into).collect()
        };
        let extras = Self {
            uid: row.take()?,
            channels: names(row.take()?),
            tags: names(row.take()?),
            content_type: row.take()?,
            is_text: row.take::<Option<bool>>()? == Some(true),
            only_for: row.take()?,
            traceparent: row.take()?,
        };
        Ok(extras.boxed())
    }
}

impl LabelFilter {
    /// The type for an index to find, if there is just one.
    pub(super) fn only_type(&self) -> Option<&str> {
        if let [only] = &self.event_types[..] { Some(only) } else { None }
    }

    /// The conditions that no index serves. `message` is the column with the message's row.
    pub(super) fn unindexed<'a>(
        &'a self,
        tx: &Tx,
        select: Select<'a>,
        message: &str,
    ) -> Select<'a> {
        let has = |list| {
            let is_listed = tx.contains(list, "' ' || ? || ' '");
            format!("(SELECT {is_listed} FROM message_extras WHERE id = {message})")
        };
        let types = (self.event_types.len() > 1).then(|| Value::list(&self.event_types));
        select
            .filter("t.event_type || '' = ANY(?)", types)
            .filter(&has("channels"), &self.channel)
            .filter(&has("tags"), &self.tag)
    }
}

impl NewMessage {
    /// With its tenant.
    pub(crate) fn uid(&self) -> Option<(String, String)> {
        Some((self.content.extras.as_ref()?.uid.clone()?, self.tenant_id.to_string()))
    }
}

impl Tx<'_> {
    pub(super) fn insert_extras(&self, messages: &[AddedMessage]) -> Result<()> {
        let list = |names: &[String]| format!(" {} ", names.join(" "));
        let found = messages.iter().filter_map(|message| {
            let extras = message.new.content.extras.as_deref()?;
            Some((message, extras, list(&extras.channels), list(&extras.tags)))
        });
        let found = Vec::from_iter(found);
        let rows = found.iter().map(|(message, extras, channels, tags)| {
            let Extras { uid, content_type, is_text, only_for, traceparent, .. } = extras;
            params![
                message.id.row,
                &message.new.tenant_id,
                uid,
                channels,
                tags,
                content_type,
                *is_text,
                *only_for,
                traceparent
            ]
        });
        self.insert(&EXTRAS, rows)
    }

    /// Those of the messages' uids that a stored or an erased message has, each with its tenant.
    pub(crate) fn taken_uids<'a>(
        &self,
        messages: impl Iterator<Item = &'a NewMessage>,
    ) -> Result<HashSet<(String, String)>> {
        let (uids, tenants): (Vec<_>, Vec<_>) = messages.filter_map(NewMessage::uid).unzip();
        if uids.is_empty() {
            return Ok(HashSet::new());
        }
        let sql = "SELECT uid, tenant_id FROM message_extras
                   WHERE uid = ANY(?1) AND uid IS NOT NULL AND tenant_id || '' = ANY(?2)";
        let params = [Value::list(&uids), Value::list(&tenants)];
        let stored = self.all(sql, &params, |row| Ok((row.take()?, row.take()?)))?;
        Ok(stored.into_iter().chain(self.erased_uids(uids.into_iter().zip(tenants))?).collect())
    }

    pub fn message_with_uid(&self, tenant_id: &str, uid: &str) -> Result<Option<Id>> {
        let sql = "SELECT id, (SELECT salt FROM messages WHERE id = x.id) FROM message_extras x
                   WHERE uid = ?2 AND uid IS NOT NULL AND tenant_id = ?1";
        self.first(sql, &params![tenant_id, uid], |row| {
            Ok(Id { row: row.take()?, salt: row.take()? })
        })
    }
}
