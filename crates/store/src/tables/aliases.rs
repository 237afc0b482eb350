//! The two further names of a tenant or an endpoint, by which Svix's API knows it.

use crate::{Result, sql::Row};

pub const TENANT_PREFIX: &str = "app_";
pub const ENDPOINT_PREFIX: &str = "ep_";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Aliases {
    /// It starts with the prefix of its kind, and never changes.
    pub lasting_id: String,
    /// The user's own name for it, which never starts with that prefix.
    pub uid: Option<String>,
}

impl Aliases {
    /// For a new object. An id that cannot serve as its lasting id becomes its uid.
    pub fn of(id: &str, prefix: &str) -> Self {
        match id.starts_with(prefix) {
            true => Self { lasting_id: id.into(), uid: None },
            false => Self { lasting_id: Self::new_lasting_id(prefix), uid: Some(id.into()) },
        }
    }

    pub fn new_lasting_id(prefix: &str) -> String {
        format!("{prefix}{:024x}", fastrand::u128(..) >> 32)
    }

    pub(super) fn read(row: &mut Row) -> Result<Self> {
        Ok(Self { lasting_id: row.take()?, uid: row.take()? })
    }

    /// The column that can hold this name.
    pub(super) fn column_of(name: &str, prefix: &str) -> &'static str {
        if name.starts_with(prefix) { "lasting_id" } else { "uid" }
    }
}
