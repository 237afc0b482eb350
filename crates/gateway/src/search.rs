//! Finding the messages and events whose payload contains a text.
//!
//! An index would slow every commit, so the payloads are read. One page reads a bounded amount,
//! and its cursor says where to go on, even if it found nothing.

use std::fmt;

use hookgate_providers::{DEFAULT_DECODED_LIMIT, decompress, form_fields};
use hookgate_store::{Event, EventFilter, Listing, Message, MessageFilter, Page, Tx};
use memchr::{memchr, memchr2, memmem::Finder};
use serde::{Deserializer, de::Visitor};

use crate::{
    error::{Error, Result},
    inbound::StoredHeaders,
    input::at_most,
    refused::Inbound,
};

const TEXT_BYTES: usize = 4096;
/// What one page reads at most, and how much payload it returns.
const READ_ROWS: usize = 10_000;
const READ_BYTES: usize = 16 << 20;
const FOUND_BYTES: usize = 4 << 20;
const READ_AT_ONCE: usize = 500;

pub(crate) struct Search(Finder<'static>);

/// What looking at one message or event has shown.
struct Look {
    row: i64,
    bytes: usize,
    is_match: bool,
}

impl Search {
    pub fn for_text(text: Option<String>) -> Result<Option<Self>> {
        let Some(text) = text.as_deref().map(str::trim) else { return Ok(None) };
        if text.is_empty() {
            return Err(Error::invalid("containing", "must not be blank"));
        }
        at_most("containing", text, TEXT_BYTES)?;
        Ok(Some(Self(Finder::new(text).into_owned())))
    }

    pub fn messages(
        &self,
        tx: &Tx,
        filter: &MessageFilter,
        page: Page,
    ) -> Result<Listing<Message>> {
        let look = |message: &Message| Look {
            row: message.id.row,
            bytes: message.content.data.len(),
            is_match: self.is_in_message(message),
        };
        scan(page, |page| Ok(tx.list_messages(filter, page)?), look)
    }

    pub fn events(&self, tx: &Tx, filter: &EventFilter, page: Page) -> Result<Listing<Event>> {
        let mut found =
            scan(page, |page| Ok(tx.list_events(filter, page)?), |it| self.look_at(it))?;
        let ids = Vec::from_iter(found.items.iter().map(|event| event.id));
        let fitting = tx.count_fitting_events(&ids)?;
        if fitting < ids.len() {
            found.items.truncate(fitting);
            found.next = Some(ids[fitting - 1]);
        }
        Ok(found)
    }

    pub fn is_in_message(&self, message: &Message) -> bool {
        self.is_in_json(&message.content.data)
    }

    pub fn is_in_event(&self, event: &Event) -> bool {
        self.look_at(event).is_match
    }

    pub fn is_in_request(&self, Inbound { headers, body, .. }: &Inbound) -> bool {
        let value = |name| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let decoded = decompress(value("content-encoding").as_bytes(), body, DEFAULT_DECODED_LIMIT);
        self.is_in_body(value("content-type"), decoded.ok().flatten().as_ref().unwrap_or(body))
    }

    fn look_at(&self, event: &Event) -> Look {
        let headers = StoredHeaders::of(event);
        let content = headers.content(&event.body);
        let is_match = self.is_in_body(headers.content_type(), &content);
        Look { row: event.id, bytes: content.len().max(event.body.len()), is_match }
    }

    /// A form's field may hold JSON, as Slack's `payload` does.
    fn is_in_body(&self, content_type: &str, body: &[u8]) -> bool {
        self.is_in_json(body)
            || form_fields(content_type, body).iter().any(|(name, value)| {
                self.is_in(name.as_bytes()) || self.is_in_json(value.as_bytes())
            })
    }

    fn is_in_json(&self, json: &[u8]) -> bool {
        let is_in_string = |string| {
            let mut string = serde_json::Deserializer::from_slice(string);
            string.deserialize_bytes(self).unwrap_or(false)
        };
        self.is_in(json)
            || (memchr(b'\\', json).is_some() && escaped_strings(json).any(is_in_string))
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        self.0.find(bytes).is_some()
    }
}

/// A string is read as bytes, so that half of a surrogate pair does not hide the rest of it.
impl Visitor<'_> for &Search {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<bool, E> {
        Ok(self.is_in(bytes))
    }
}

/// The strings that have an escape, with their quotes. No depth of nesting is too much for this.
fn escaped_strings(json: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = json;
    std::iter::from_fn(move || {
        loop {
            rest = &rest[memchr(b'"', rest)?..];
            let (mut end, mut has_escape) = (1, false);
            loop {
                end += memchr2(b'"', b'\\', rest.get(end..)?)?;
                if rest[end] == b'"' {
                    break;
                }
                (end, has_escape) = (end + 2, true);
            }
            let string = rest.split_off(..=end)?;
            if has_escape {
                return Some(string);
            }
        }
    })
}

fn scan<T>(
    page: Page,
    read: impl Fn(Page) -> Result<Listing<T>>,
    look: impl Fn(&T) -> Look,
) -> Result<Listing<T>> {
    let (mut found, mut after) = (Vec::new(), page.after);
    let (mut read_rows, mut read_bytes, mut found_bytes) = (0, 0, 0);
    loop {
        let Listing { items, next } = read(Page { limit: READ_AT_ONCE, after, ..page })?;
        for item in items {
            let is_full = found.len() == page.limit || found_bytes >= FOUND_BYTES;
            if is_full || read_rows >= READ_ROWS || read_bytes >= READ_BYTES {
                return Ok(Listing { items: found, next: after });
            }
            let Look { row, bytes, is_match } = look(&item);
            (after, read_rows, read_bytes) = (Some(row), read_rows + 1, read_bytes + bytes);
            if is_match {
                found_bytes += bytes;
                found.push(item);
            }
        }
        if next.is_none() {
            return Ok(Listing { items: found, next });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORM: &str = "application/x-www-form-urlencoded";

    fn finds(text: &str, content_type: &str, body: &str) -> bool {
        Search::for_text(Some(text.into()))
            .unwrap()
            .unwrap()
            .is_in_body(content_type, body.as_bytes())
    }

    #[test]
    fn a_text_is_found_as_it_stands_and_behind_escapes() {
        for (content_type, body) in [
            ("text/plain", "order Nº 2026/17"),
            ("", r#"{"a":"x\\","order":"N\u00ba 2026\/17"}"#),
            ("", r#"["\"\ud800", "\ud800 N\u00BA 2026/17"]"#),
            (FORM, "a=1&order=N%C2%BA+2026%2F17"),
            (FORM, "payload=%7B%22order%22%3A%22N%5Cu00ba+2026%5C%2F17%22%7D"),
        ] {
            assert!(finds("Nº 2026/17", content_type, body), "{body}");
            assert!(!finds("Nº 2026/18", content_type, body), "{body}");
        }
    }

    #[test]
    fn only_a_form_is_read_as_a_form_and_broken_json_is_harmless() {
        assert!(!finds("a b", "application/json", r#"{"x":"a+b"}"#));
        for body in [r#"""#, r#""\"#, r#""a\""#, r#"\"#, r#""\u12"#] {
            assert!(!finds("zz", "", body));
        }
    }
}
