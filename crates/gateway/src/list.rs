//! Paging, as callers see it.

use hookgate_store::{Id, IdKey, Listing, Page};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    Error, Result, Time,
    input::{within, words},
};

/// Tells a cursor from any other 32 hex digits.
const CURSOR_SALT: i64 = 0;

words! {
    pub enum Order { Ascending = "asc", Descending = "desc" }
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// A page of large items ends early.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    #[param(inline)]
    pub order: Option<Order>,
    /// Inclusive.
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Time>,
    /// Exclusive.
    #[param(value_type = Option<String>, format = DateTime)]
    pub until: Option<Time>,
}

impl PageQuery {
    pub const FIELDS: [&str; 5] = ["limit", "cursor", "order", "since", "until"];

    pub(crate) fn page(&self) -> Result<Page> {
        self.page_by(|cursor| cursor.parse().ok().filter(|row| *row >= 0))
    }

    /// For a list made by [`List::enciphered`].
    pub(crate) fn deciphered(&self, ids: &IdKey) -> Result<Page> {
        self.page_by(|cursor| ids.read(cursor).filter(|id| id.salt == CURSOR_SALT).map(|id| id.row))
    }

    fn page_by(&self, row_of: impl Fn(&str) -> Option<i64>) -> Result<Page> {
        let after = self
            .cursor
            .as_deref()
            .filter(|cursor| !cursor.is_empty())
            .map(|cursor| row_of(cursor.trim()));
        let not_a_cursor = || Error::invalid("cursor", "is not the next_cursor of a page");
        Ok(Page {
            limit: within("limit", self.limit.unwrap_or(100), 1..=1000)?,
            after: after.map(|row| row.ok_or_else(not_a_cursor)).transpose()?,
            descending: self.order == Some(Order::Descending),
            since: self.since.map(|time| time.0),
            until: self.until.map(|time| time.0),
        })
    }
}

pub struct List<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl<T> List<T> {
    pub(crate) fn new(items: Vec<T>, next: Option<i64>) -> Self {
        Self { items, next_cursor: next.map(|row| row.to_string()) }
    }

    /// For rows whose ids hide their numbers, which the cursor must then hide too.
    pub(crate) fn enciphered(ids: &IdKey, items: Vec<T>, next: Option<i64>) -> Self {
        Self { items, next_cursor: next.map(|row| ids.show(Id { row, salt: CURSOR_SALT })) }
    }

    pub(crate) fn of<R>(listing: Listing<R>, show: impl FnMut(R) -> Result<T>) -> Result<Self> {
        Ok(Self::new(listing.items.into_iter().map(show).collect::<Result<_>>()?, listing.next))
    }
}
