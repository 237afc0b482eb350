//! Reads a few values out of JSON without building a tree.
//!
//! Everything that was not asked for is skipped in place, without recursion, so memory stays flat
//! for large bodies and any nesting is safe. Numbers are never converted, so a long one keeps its
//! digits.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

/// Windows tools put a byte-order mark before JSON, and RFC 8259 lets a reader ignore it.
pub(crate) fn without_bom(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)
}

/// The values at dotted `paths`, in one pass over the top level. `None` when `json` is no object
/// or array.
pub(crate) fn pick_all<'a>(json: &'a [u8], paths: &[&str]) -> Option<Vec<Option<&'a RawValue>>> {
    let mut reader = serde_json::Deserializer::from_slice(without_bom(json));
    let mut found = reader.deserialize_any(FirstSteps(paths)).ok()?;
    reader.end().ok()?;
    for (value, path) in found.iter_mut().zip(paths) {
        if let Some((_, rest)) = path.split_once('.') {
            *value = value.and_then(|outer| pick_all(outer.get().as_bytes(), &[rest])?[0]);
        }
    }
    Some(found)
}

/// Like [`pick_all`], with nothing found in unreadable JSON.
pub(crate) fn pick<'a, const N: usize>(
    json: &'a [u8],
    paths: [&str; N],
) -> [Option<&'a RawValue>; N] {
    pick_all(json, &paths).and_then(|found| found.try_into().ok()).unwrap_or([None; N])
}

/// The [`text`] at each path.
pub(crate) fn texts<'a, const N: usize>(
    json: &'a [u8],
    paths: [&str; N],
) -> [Option<Cow<'a, [u8]>>; N] {
    pick(json, paths).map(|value| text(value?))
}

/// A string's content or a number's digits. Blank strings and other types have no text.
pub(crate) fn text(value: &RawValue) -> Option<Cow<'_, [u8]>> {
    match value.get().as_bytes() {
        [b'"', ..] => {
            let Text(text) = serde_json::from_str(value.get()).ok()?;
            Some(text).filter(|text| !text.trim_ascii().is_empty())
        }
        number @ [b'-' | b'0'..=b'9', ..] => Some(number.into()),
        _ => None,
    }
}

pub(crate) fn is_object(json: &[u8]) -> bool {
    starts_as_object(json) && pick_all(json, &[]).is_some()
}

pub(crate) fn starts_as_object(json: &[u8]) -> bool {
    without_bom(json).trim_ascii_start().starts_with(b"{")
}

/// Whether objects and arrays in `json` nest more than `limit` deep.
pub(crate) fn nests_deeper_than(json: &[u8], limit: usize) -> bool {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'{' | b'[', false) if depth == limit => return true,
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// A string as bytes, so that half of a surrogate pair does not make a whole body unreadable.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, [u8]>);

/// Finds the member or element that the first step of each path names. Of repeated members the
/// last counts, as it does in the programs that the event is forwarded to.
struct FirstSteps<'p>(&'p [&'p str]);

impl FirstSteps<'_> {
    fn steps(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|path| path.split_once('.').map_or(*path, |(step, _)| step))
    }
}

impl<'de> Visitor<'de> for FirstSteps<'_> {
    type Value = Vec<Option<&'de RawValue>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut found = vec![None; self.0.len()];
        let steps: Vec<_> = self.steps().map(str::as_bytes).collect();
        while let Some(Text(name)) = members.next_key()? {
            if steps.contains(&&*name) {
                let value = Some(members.next_value()?);
                let slots = found.iter_mut().zip(&steps).filter(|(_, step)| **step == &*name);
                slots.for_each(|(slot, _)| *slot = value);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Self::Value, A::Error> {
        let mut found = vec![None; self.0.len()];
        let wanted: Vec<Option<usize>> = self.steps().map(|step| step.parse().ok()).collect();
        let mut index = 0;
        while let Some(element) = elements.next_element()? {
            let slots = found.iter_mut().zip(&wanted).filter(|(_, step)| **step == Some(index));
            slots.for_each(|(slot, _)| *slot = Some(element));
            index += 1;
        }
        Ok(found)
    }
}
