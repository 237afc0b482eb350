//! Finding rows by a part of their text, in any letter case.
//!
//! The two databases fold case differently, and SQLite only that of ASCII. So a row stores its text
//! already in lower case, in the column `search_text`.

use super::{Select, Tx};

/// A line break keeps a search from matching across two of the parts.
pub(crate) fn search_text<'a>(parts: impl IntoIterator<Item = Option<&'a str>>) -> String {
    Vec::from_iter(parts.into_iter().flatten()).join("\n").to_lowercase()
}

impl Tx<'_> {
    /// The condition that `text` contains `part`, both being SQL.
    pub(crate) fn contains(&self, text: &str, part: &str) -> String {
        let position = if self.is_sqlite() { "instr" } else { "strpos" };
        format!("{position}({text}, {part}) > 0")
    }
}

impl<'a> Select<'a> {
    /// `part` must be in lower case.
    pub fn searching(self, tx: &Tx, part: &'a Option<String>) -> Self {
        self.filter(&tx.contains("search_text", "?"), part)
    }
}
