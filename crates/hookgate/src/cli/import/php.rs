//! JSON as PHP's `json_encode` writes it.

use std::{collections::HashMap, fmt, io::Read};

use anyhow::{Context, Result, anyhow};
use indexmap::IndexMap;
use jiff::{Timestamp, tz::Offset};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::times::Times;

/// Calls `each` for the elements of the array in `file`, one at a time. PHP writes an array as an
/// object once its keys are not 0, 1, 2 and so on, as after `array_filter`.
pub fn for_each_element(file: impl Read, each: impl FnMut(&RawValue) -> Result<()>) -> Result<()> {
    let mut json = serde_json::Deserializer::from_reader(file);
    Ok(json.deserialize_any(Elements(each)).and_then(|()| json.end())?)
}

struct Elements<F>(F);

impl<F: FnMut(&RawValue) -> Result<()>> Elements<F> {
    /// An array of arrays, such as one for each tenant, is read as one list. A record is told from
    /// an array with keys by its fields, which are not all objects.
    fn take<E: de::Error>(&mut self, element: &RawValue) -> Result<(), E> {
        let keyed = || {
            let members: IndexMap<String, &RawValue> = serde_json::from_str(element.get()).ok()?;
            let members = Vec::from_iter(members.into_values());
            let are_objects = members.iter().all(|member| member.get().starts_with('{'));
            Some(members).filter(|members| are_objects && !members.is_empty())
        };
        let inner = serde_json::from_str(element.get()).ok().or_else(keyed);
        inner.unwrap_or(vec![element]).into_iter().try_for_each(&mut self.0).map_err(E::custom)
    }
}

impl<'de, F: FnMut(&RawValue) -> Result<()>> Visitor<'de> for Elements<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        while let Some(element) = list.next_element::<Box<RawValue>>()? {
            self.take(&element)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((IgnoredAny, element)) = map.next_entry::<_, Box<RawValue>>()? {
            self.take(&element)?;
        }
        Ok(())
    }
}

/// An object's fields, which are asked for in snake_case and may be written in camelCase.
pub struct Object<'a>(HashMap<String, &'a RawValue>);

#[derive(Deserialize)]
#[serde(untagged)]
enum List {
    Plain(Vec<String>),
    Keyed(IndexMap<String, String>),
}

/// What PHP makes of a `DateTimeImmutable`.
#[derive(Deserialize)]
struct DateTime {
    date: String,
    timezone: String,
}

impl<'a> Object<'a> {
    pub fn new(json: &'a RawValue) -> Option<Self> {
        let fields: HashMap<String, _> = serde_json::from_str(json.get()).ok()?;
        Some(Self(fields.into_iter().map(|(name, value)| (folded(&name), value)).collect()))
    }

    /// `None` if it is absent.
    pub fn raw(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(&folded(name)).copied()
    }

    /// `None` if it is absent or null. A database gives numbers and lists as text, so that is read
    /// too. An error never quotes the value, which may be a secret.
    pub fn optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(json) = self.raw(name).map(RawValue::get) else { return Ok(None) };
        let from_text = |_| serde_json::from_str(&serde_json::from_str::<String>(json)?);
        let value = serde_json::from_str(json).or_else(from_text);
        value.map_err(|_| anyhow!("{name} has the wrong type"))
    }

    /// A number counts as its digits.
    pub fn text(&self, name: &str) -> Result<String> {
        match self.raw(name).map(RawValue::get) {
            Some(digits) if digits.parse::<f64>().is_ok() => Ok(digits.into()),
            _ => self.required(name),
        }
    }

    pub fn required<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.optional(name)?.with_context(|| format!("{name} is missing"))
    }

    /// What came from a database may be 0 or 1.
    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        match self.raw(name).map(|value| value.get().trim_matches('"')) {
            Some("0") => Ok(Some(false)),
            Some("1") => Ok(Some(true)),
            _ => self.optional(name),
        }
    }

    pub fn list(&self, name: &str) -> Result<Vec<String>> {
        Ok(match self.required(name)? {
            List::Plain(items) => items,
            List::Keyed(items) => items.into_values().collect(),
        })
    }

    /// With the offset of its own zone, if it is a `DateTimeImmutable`.
    pub fn time(&self, name: &str, times: &Times) -> Result<(Timestamp, Offset)> {
        let Ok(Some(DateTime { date, timezone })) = self.optional(name) else {
            return Ok((times.read(&self.text(name)?).context(name.to_owned())?, Offset::UTC));
        };
        let zone = hookgate_gateway::read_zone(&timezone);
        let zone = zone.with_context(|| format!("{name} has the unknown zone {timezone}"))?;
        let time = hookgate_gateway::read_time(&date, Some(zone.clone()));
        let time = time.map_err(|problem| anyhow!("{name} {problem}"))?;
        Ok((time, zone.to_offset(time)))
    }
}

fn folded(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

/// The same JSON as NextPDF sends it: compact, all ASCII, and with its slashes unescaped. That
/// undoes the flags for spacing, slashes and Unicode, and leaves numbers and the order of keys alone.
pub fn as_sent(json: &str) -> String {
    let (mut sent, mut is_in_string) = (String::with_capacity(json.len()), false);
    let mut characters = json.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('/') => sent.push('/'),
                escaped => sent.extend(['\\'].into_iter().chain(escaped)),
            },
            _ if character.is_ascii_whitespace() && !is_in_string => {}
            _ => {
                is_in_string ^= character == '"';
                sent.push(character);
            }
        }
    }
    hookgate_webhook::escape_non_ascii(&sent).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_harmless_flags_give_the_bytes_that_were_sent() {
        let sent = r#"{"b":"a/\u00e9\ud83d\ude00 \"\\/","a":[1.50,12345678901234567890,{}]}"#;
        for written in [
            sent,
            r#"{"b":"a\/\u00e9\ud83d\ude00 \"\\\/","a":[1.50,12345678901234567890,{}]}"#,
            "{\r\n  \"b\": \"a/é😀 \\\"\\\\/\",\r\n  \"a\": [1.50, 12345678901234567890, {}]\r\n}",
        ] {
            assert_eq!(as_sent(written), sent);
        }
    }
}
