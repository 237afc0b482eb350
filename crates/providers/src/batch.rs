//! Requests that hold an array of events. A sender may regroup them when it retries, so each
//! element is an event of its own.

use std::fmt;

use bytes::Bytes;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::{
    Request, json,
    location::{Location, body},
};

/// Well above what fits in SendGrid's largest batch, 768 kB. A longer array stays one event.
const MAX_ELEMENTS: usize = 20_000;

pub(crate) const WHOLE_BODY: Location = body("");

/// The exact bytes of each element. `None` when there is no array at that location.
pub(crate) fn elements(at: &Location, request: &Request<'_>) -> Option<Vec<Bytes>> {
    let body = request.body;
    let array = match at {
        Location::Body(path) if path.is_empty() => body.clone(),
        Location::Body(path) => body.slice_ref(json::pick(body, [path])[0]?.get().as_bytes()),
        other => other.read(request)?.into_owned().into(),
    };
    let mut reader = serde_json::Deserializer::from_slice(json::without_bom(&array));
    let elements = reader.deserialize_seq(Elements(&array)).ok()?;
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
