//! A whole commit as one statement, which PostgreSQL answers in one round trip.
//!
//! Its rows are written before their numbers are known, so they go by position: 1 stands for the
//! first number that the statement draws. Tables are named in full, since the statement is sent
//! before the search path is known to be set.

use super::{Driver, Insert, Sequence, Tx, Value, by_column};
use crate::Result;

pub(crate) struct Draft<'v> {
    condition: &'static str,
    inserts: String,
    params: Vec<Value<'v>>,
}

impl<'v> Draft<'v> {
    /// A draft that writes nothing unless `condition` holds.
    pub fn provided(condition: &'static str, params: impl Into<Vec<Value<'v>>>) -> Self {
        Self { condition, inserts: String::new(), params: params.into() }
    }

    /// The `numbered` columns hold positions.
    pub fn insert<const N: usize>(
        &mut self,
        into: &Insert<N>,
        numbered: &[&str],
        rows: impl Iterator<Item = [Value<'v>; N]>,
    ) {
        let values = into.columns.iter().zip(self.params.len() + 1..).map(|((name, kind), n)| {
            let value = format!("unnest(?{n}::{kind}[])");
            if numbered.contains(name) { format!("numbers[{value}]") } else { value }
        });
        let (table, names, values) = (into.table, into.names(), Vec::from_iter(values).join(", "));
        self.inserts += &format!(
            ", new_{table} AS (INSERT INTO hookgate.{table} ({names}) SELECT {values} FROM drawn)"
        );
        self.params.extend(by_column(rows));
    }
}

impl Tx<'_> {
    /// Ends the transaction. Returns the `count` numbers drawn, unless nothing was written.
    pub(crate) fn commit_draft(
        &self,
        draft: Draft,
        sequence: Sequence,
        count: usize,
    ) -> Result<Option<Vec<i64>>> {
        let Driver::Postgres(connection) = self.0 else { return Ok(None) };
        let Draft { condition, inserts, mut params } = draft;
        params.push(count.into());
        let (sequence, count) = (sequence.name(), params.len());
        let sql = format!(
            "WITH drawn (numbers) AS MATERIALIZED (
                 SELECT array(SELECT nextval('hookgate.{sequence}') FROM generate_series(1, ?{count}::bigint))
                 WHERE {condition}
             ){inserts}
             SELECT numbers FROM drawn"
        );
        connection.query_and_commit(&sql, &params)
    }
}
