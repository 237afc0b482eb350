//! An object from the API, kept as the text that it came in.
//!
//! Nothing is parsed until it is asked for, so fields that a newer gateway adds are still shown,
//! and a payload keeps its key order and its long numbers.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record(IndexMap<String, Box<RawValue>>);

impl Record {
    pub fn of(fields: serde_json::Map<String, serde_json::Value>) -> Self {
        let mut record = Self::default();
        fields.iter().for_each(|(name, value)| record.set(name, value));
        record
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` when the field is absent, or of another type.
    pub fn get<T: DeserializeOwned>(&self, field: &str) -> Option<T> {
        serde_json::from_str(self.0.get(field)?.get()).ok()
    }

    /// A field as a person reads it, and empty when it is absent or null. `path` may be dotted.
    pub fn text(&self, path: &str) -> String {
        match path.split_once('.') {
            Some((field, rest)) => self.get::<Self>(field).unwrap_or_default().text(rest),
            None => self.0.get(path).map(|value| text(value)).unwrap_or_default(),
        }
    }

    pub fn set(&mut self, field: &str, value: impl Serialize) {
        let json = serde_json::value::to_raw_value(&value).unwrap_or_default();
        self.0.insert(field.into(), json);
    }

    /// Removes a field.
    pub fn take<T: DeserializeOwned>(&mut self, field: &str) -> Option<T> {
        serde_json::from_str(self.0.shift_remove(field)?.get()).ok()
    }

    pub fn take_list(&mut self, field: &str) -> Vec<Self> {
        self.take(field).unwrap_or_default()
    }

    /// The name and text of each field that has a value, with Hookgate's own objects spread out.
    pub fn lines(&self) -> Vec<(String, String)> {
        const USERS_JSON: [&str; 7] =
            ["data", "payload", "body", "filter", "custom", "schema", "example"];
        let mut lines = Vec::new();
        for (name, value) in &self.0 {
            match self.get::<Self>(name).filter(|_| !USERS_JSON.contains(&name.as_str())) {
                Some(inner) => lines.extend(
                    inner
                        .lines()
                        .into_iter()
                        .map(|(field, text)| (format!("{name}.{field}"), text)),
                ),
                None if USERS_JSON.contains(&name.as_str()) && value.get().starts_with('[') => {
                    lines.push((name.clone(), value.get().to_owned()));
                }
                None => lines.push((name.clone(), text(value))),
            }
        }
        lines.retain(|(_, text)| !text.is_empty());
        lines
    }
}

fn text(value: &RawValue) -> String {
    let json = value.get();
    (serde_json::from_str::<Option<String>>(json).map(Option::unwrap_or_default))
        .or_else(|_| serde_json::from_str::<Vec<String>>(json).map(|words| words.join(", ")))
        .unwrap_or_else(|_| json.to_owned())
}
