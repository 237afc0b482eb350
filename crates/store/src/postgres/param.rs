//! Parameters in PostgreSQL's binary form.

use bytes::BytesMut;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use crate::{Error, Result, sql::Value};

type Outcome = Result<IsNull, Box<dyn std::error::Error + Sync + Send>>;

/// A value that no longer borrows, for a statement that is sent later.
#[derive(Debug)]
pub(super) struct Encoded(Option<BytesMut>);

impl Encoded {
    pub fn new(value: &Value, kind: &Type) -> Result<Self> {
        let mut bytes = BytesMut::new();
        let is_null = value.to_sql(kind, &mut bytes).map_err(|e| Error::Fault(e.to_string()))?;
        Ok(Self(matches!(is_null, IsNull::No).then_some(bytes)))
    }
}

pub(super) fn borrowed<'a>(values: &'a [Value]) -> Vec<&'a (dyn ToSql + Sync)> {
    values.iter().map(|value| value as _).collect()
}

/// At least enough, so that a column of payloads is not copied again each time that it outgrows its room.
fn encoded_size(value: &Value) -> usize {
    match value {
        Value::Null | Value::Bool(_) | Value::Int(_) => 8,
        Value::Text(text) => text.len(),
        Value::Blob(bytes) => bytes.len(),
        Value::List(items) => 20 + items.iter().map(|item| 4 + encoded_size(item)).sum::<usize>(),
    }
}

impl ToSql for Encoded {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Outcome {
        let Some(bytes) = &self.0 else { return Ok(IsNull::Yes) };
        out.extend_from_slice(bytes);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Outcome {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Bool(flag) => flag.to_sql_checked(kind, out),
            Self::Int(number) => number.to_sql_checked(kind, out),
            // Text cannot hold a NUL. Nothing stored has one, so a look-up with one finds nothing.
            Self::Text(text) if text.contains('\0') => {
                text.replace('\0', "\u{1}").to_sql_checked(kind, out)
            }
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Blob(bytes) => bytes.to_sql_checked(kind, out),
            Self::List(items) => {
                out.reserve(encoded_size(self));
                items.to_sql_checked(kind, out)
            }
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
