//! Parameters going in and rows coming out, for both drivers.

use std::sync::Arc;

use bytes::Bytes;

use crate::{Error, Result};

#[derive(Debug, Clone)]
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Text(&'a str),
    Blob(&'a [u8]),
    List(Vec<Value<'a>>),
}

impl<'a> Value<'a> {
    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

macro_rules! conversions {
    ($($from:ty => |$value:ident| $into:expr;)*) => {$(
        impl<'a> From<$from> for Value<'a> {
            fn from($value: $from) -> Self {
                $into
            }
        }
    )*};
}

conversions! {
    bool => |flag| Self::Bool(flag);
    i64 => |number| Self::Int(number);
    usize => |number| Self::Int(number as i64);
    &'a str => |text| Self::Text(text);
    &'a String => |text| Self::Text(text);
    &'a Arc<str> => |text| Self::Text(text);
    &'a [u8] => |bytes| Self::Blob(bytes);
    &'a [u8; 16] => |bytes| Self::Blob(bytes);
    &'a Vec<u8> => |bytes| Self::Blob(bytes);
    &'a Bytes => |bytes| Self::Blob(bytes);
    &'a [i64] => |numbers| Self::list(numbers.iter().copied());
    &'a Vec<i64> => |numbers| Self::list(numbers.iter().copied());
    &'a Option<String> => |text| text.as_deref().into();
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// A row whose columns are taken from left to right.
pub(crate) struct Row<'r> {
    source: Source<'r>,
    column: usize,
}

enum Source<'r> {
    Sqlite(&'r rusqlite::Row<'r>),
    Postgres(&'r tokio_postgres::Row),
}

impl<'r> Row<'r> {
    pub fn sqlite(row: &'r rusqlite::Row<'r>) -> Self {
        Self { source: Source::Sqlite(row), column: 0 }
    }

    pub fn postgres(row: &'r tokio_postgres::Row) -> Self {
        Self { source: Source::Postgres(row), column: 0 }
    }

    pub fn take<T>(&mut self) -> Result<T>
    where
        T: rusqlite::types::FromSql + tokio_postgres::types::FromSqlOwned,
    {
        self.column += 1;
        match self.source {
            Source::Sqlite(row) => Ok(row.get(self.column - 1)?),
            Source::Postgres(row) => {
                row.try_get(self.column - 1).map_err(|e| Error::Fault(e.to_string()))
            }
        }
    }

    pub fn take_bytes(&mut self) -> Result<Bytes> {
        self.take::<Vec<u8>>().map(Bytes::from)
    }
}
