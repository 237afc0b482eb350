//! A batch of records, each of which is read by itself, so that a bad one spoils no other.

use std::{fmt, marker::PhantomData};

use hookgate_gateway::{Import, Result};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::api::extract::quick_json;

/// No import takes more. Reading stops here, since an error takes more memory than its record.
const MOST_RECORDS: usize = 1000;

pub struct Records<T>(Vec<Result<T>>);

impl<T> Records<T> {
    pub fn into_import<R>(self, dry_run: bool, convert: fn(T) -> Result<R>) -> Import<R> {
        let records = self.0.into_iter().map(|record| convert(record?)).collect();
        Import { records, dry_run }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Records<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(RecordsVisitor(PhantomData))
    }
}

struct RecordsVisitor<T>(PhantomData<T>);

impl<'de, T: DeserializeOwned> Visitor<'de> for RecordsVisitor<T> {
    type Value = Records<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Records<T>, A::Error> {
        let mut records = Vec::new();
        while let Some(record) = list.next_element::<&RawValue>()? {
            if records.len() == MOST_RECORDS {
                return Err(de::Error::custom(format!(
                    "has more than the limit of {MOST_RECORDS}"
                )));
            }
            records.push(quick_json(record.get().as_bytes()));
        }
        Ok(Records(records))
    }
}
