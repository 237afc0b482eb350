//! A list is read one page at a time. This module turns a caller's request for a page into the
//! store's, and the store's position into the cursor for the next page.

use hookgate_store::{Id, IdKey, Listing, Page};

use crate::{
    error::{Error, Result},
    input::within,
    time::Time,
    words::words,
};

/// Tells a cursor from any other 32 hex digits.
const CURSOR_SALT: i64 = 0;

words! {
    pub enum Order { Ascending = "asc", Descending = "desc" }
}

#[derive(Debug, Clone, Default)]
pub struct PageQuery {
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    pub order: Option<Order>,
    /// Inclusive.
    pub since: Option<Time>,
    /// Exclusive.
    pub until: Option<Time>,
}

impl PageQuery {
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
            through: None,
            descending: self.order == Some(Order::Descending),
            since: self.since.map(|time| time.0),
            until: self.until.map(|time| time.0),
        })
    }
}

/// The cursor of the page that follows this row, in a list made by [`List::enciphered`].
pub(crate) fn enciphered_cursor(ids: &IdKey, row: i64) -> String {
    ids.show(Id { row, salt: CURSOR_SALT })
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
        Self { items, next_cursor: next.map(|row| enciphered_cursor(ids, row)) }
    }

    pub(crate) fn of<R>(listing: Listing<R>, show: impl FnMut(R) -> Result<T>) -> Result<Self> {
        Ok(Self::new(listing.items.into_iter().map(show).collect::<Result<_>>()?, listing.next))
    }
}

/// Walks through a whole list, within one transaction.
pub(crate) fn for_each<T>(
    list: impl Fn(Page) -> Result<Listing<T>>,
    mut work: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut page = Page::of(1000);
    loop {
        let found = list(page)?;
        found.items.into_iter().try_for_each(&mut work)?;
        page.after = found.next;
        if page.after.is_none() {
            return Ok(());
        }
    }
}
