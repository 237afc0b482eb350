//! Checks that many kinds of request share.

use std::{collections::BTreeMap, fmt::Display, ops::RangeInclusive};

use serde::Serialize;

use crate::{Error, Limits, Result};

/// A map of the user's own, which Hookgate only stores and shows.
pub type Metadata = BTreeMap<String, String>;

const UID_BYTES: usize = 256;
const MOST_LABELS: usize = 100;

/// A name of the user's choice, which must not look like a lasting id with this `prefix`.
pub(crate) fn uid(field: &str, text: &str, prefix: &str) -> Result<String> {
    let text = text.trim();
    at_most(field, text, UID_BYTES)?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if matches!(text, "" | "." | "..") || !text.bytes().all(is_allowed) {
        return Err(Error::invalid(field, "must be of ASCII letters, digits and - _ ."));
    }
    if text.starts_with(prefix) {
        return Err(Error::invalid(field, format_args!("must not start with {prefix}")));
    }
    Ok(text.into())
}

/// The text of a list's `q`, as the store searches for it.
pub(crate) fn search_term(q: Option<String>) -> Option<String> {
    q.map(|q| q.trim().to_lowercase()).filter(|q| !q.is_empty())
}

pub(crate) fn check_rate(field: &str, rate: Option<&serde_json::Number>) -> Result<()> {
    rate.map_or(Ok(()), |rate| {
        within(field, rate.as_f64().unwrap_or_default(), 0.001..=1e6).map(drop)
    })
}

/// For a field of a change that has no default to go back to.
pub(crate) fn not_reset<T>(field: &str, value: &Option<Option<T>>) -> Result<()> {
    match value {
        Some(None) => Err(Error::invalid(field, "cannot be null: give a value, or leave it out")),
        _ => Ok(()),
    }
}

pub(crate) fn required<T>(field: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::invalid(field, "is required"))
}

pub(crate) fn within<T: PartialOrd + Display>(
    field: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T> {
    if !range.contains(&value) {
        return Err(Error::invalid(
            field,
            format_args!("must be from {} to {}", range.start(), range.end()),
        ));
    }
    Ok(value)
}

pub(crate) fn at_most(field: &str, text: &str, limit: usize) -> Result<()> {
    if text.len() > limit {
        let problem = format_args!("is {} bytes long, over the limit of {limit}", text.len());
        return Err(Error::invalid(field, problem).with_code("limit_exceeded"));
    }
    Ok(())
}

impl Limits {
    /// These are read for each message or attempt, on threads that all tenants share.
    pub(crate) fn endpoint_field(&self, field: &str, value: &impl Serialize) -> Result<()> {
        at_most(field, &serde_json::to_string(value)?, self.endpoint_field_bytes)
    }

    /// An id, key or name, without the space around it.
    pub(crate) fn name(&self, field: &str, text: &str) -> Result<String> {
        let text = text.trim_matches([' ', '\t', '\r', '\n']);
        if text.trim().is_empty() {
            return Err(Error::invalid(field, "must not be blank"));
        }
        at_most(field, text, self.name_bytes)?;
        if text.contains(char::is_control) {
            return Err(Error::invalid(
                field,
                "must not contain a line break, NUL or other control character",
            ));
        }
        Ok(text.into())
    }

    pub(crate) fn optional_name(&self, field: &str, text: Option<&str>) -> Result<Option<String>> {
        text.map(|text| self.name(field, text)).transpose()
    }

    /// A list of channels, tags or flags, without repeats.
    pub(crate) fn labels(&self, field: &str, given: Vec<String>) -> Result<Vec<String>> {
        if given.len() > MOST_LABELS {
            let problem = format_args!("has {}, over the limit of {MOST_LABELS}", given.len());
            return Err(Error::invalid(field, problem).with_code("limit_exceeded"));
        }
        let mut labels = Vec::new();
        for (index, label) in given.iter().enumerate() {
            let field = format!("{field}[{index}]");
            let label = self.name(&field, label)?;
            if label.contains(char::is_whitespace) {
                return Err(Error::invalid(field, "must not contain spaces"));
            }
            if !labels.contains(&label) {
                labels.push(label);
            }
        }
        Ok(labels)
    }

    /// A name that is also a segment of URLs, where clients would resolve `.` and `..` away.
    pub(crate) fn id(&self, text: &str) -> Result<String> {
        let id = self.name("id", text)?;
        if id == "." || id == ".." {
            return Err(Error::invalid("id", "must not be . or .., which a URL cannot hold"));
        }
        Ok(id)
    }

    pub(crate) fn tenant_id(&self, field: &str, text: &str) -> Result<String> {
        let id = self.id(&self.name(field, text)?)?;
        if !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:@".contains(&byte)) {
            let problem =
                "travels in a header, so it must be of ASCII letters, digits and _ - . : @";
            return Err(Error::invalid(field, problem));
        }
        Ok(id)
    }

    /// It travels in a header, and patterns match its dotted parts.
    pub(crate) fn event_type(&self, field: &str, text: &str) -> Result<String> {
        let name = self.name(field, text)?;
        let is_part = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-:/".contains(&b))
        };
        if !name.split('.').all(is_part) {
            let problem =
                "must be a dotted name such as invoice.paid, of ASCII letters, digits and _ - : /";
            return Err(Error::invalid(field, problem));
        }
        Ok(name)
    }
}

/// A filter's text, without the space around it.
pub(crate) fn trimmed(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().into())
}
