//! A script's payload is always a JSON value, whatever the body was.

use std::{borrow::Cow, collections::BTreeMap};

use bytes::Bytes;
use hookgate_providers::{MAX_FORM_FIELDS, form_fields};
use serde::de::IgnoredAny;
use serde_json::Value;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A forwarded body's own JSON, or that of a form's fields. `None` for any other body.
pub(super) fn parsed(content_type: &str, content: &Bytes) -> Option<Bytes> {
    let json = content.strip_prefix(BYTE_ORDER_MARK).unwrap_or(content);
    if str::from_utf8(json).is_ok_and(|json| serde_json::from_str::<IgnoredAny>(json).is_ok()) {
        return Some(content.slice_ref(json));
    }
    let fields = form_fields(content_type, content);
    // At the limit, some may be missing.
    (1..MAX_FORM_FIELDS).contains(&fields.len()).then(|| by_name(fields).to_string().into())
}

/// A name that comes more than once has a list of its values.
fn by_name(fields: Vec<(Cow<str>, Cow<str>)>) -> Value {
    let mut all = BTreeMap::<_, Vec<Value>>::new();
    for (name, value) in fields {
        all.entry(name).or_default().push(value.into());
    }
    let one_or_list = |mut values: Vec<Value>| match values.len() {
        1 => values.remove(0),
        _ => values.into(),
    };
    all.into_iter().map(|(name, values)| (name, one_or_list(values))).collect()
}

/// Not `application/x-ndjson`, for example, which is several documents.
pub(super) fn is_json_type(content_type: &str) -> bool {
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    media_type.rsplit(['/', '+']).next().is_some_and(|last| last.eq_ignore_ascii_case("json"))
}
