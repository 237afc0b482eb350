//! SendGrid posts batches, and may regroup their events when it retries, so each element is an
//! event of its own.

use std::fmt;

use bytes::Bytes;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::{Rejection, Reply, Request, Verdict, scheme::Authentic};

/// Well above what fits in SendGrid's largest batch, 768 kB. A longer array stays one event.
const MAX_ELEMENTS: usize = 20_000;

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let Some(elements) = split(authentic.request.body) else { return Ok(authentic.plain()) };
    let event =
        |body| Authentic { request: Request { body, ..authentic.request }, ..*authentic }.event();
    let events = elements.iter().map(event).collect();
    Ok(Verdict::Events { events, reply: Some(Reply::empty()), nonce: None })
}

fn split(body: &Bytes) -> Option<Vec<Bytes>> {
    let mut reader = serde_json::Deserializer::from_slice(body);
    let elements = reader.deserialize_seq(Elements(body)).ok()?;
    reader.end().ok().map(|()| elements)
}

struct Elements<'a>(&'a Bytes);

impl<'de> Visitor<'de> for Elements<'de> {
    type Value = Vec<Bytes>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an array of at most {MAX_ELEMENTS} events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = array.next_element::<&RawValue>()? {
            if elements.len() == MAX_ELEMENTS {
                return Err(de::Error::invalid_length(MAX_ELEMENTS + 1, &self));
            }
            elements.push(self.0.slice_ref(element.get().as_bytes()));
        }
        Ok(elements)
    }
}
