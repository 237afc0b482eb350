//! A whole commit as one PostgreSQL statement, which can go out together with BEGIN and COMMIT.
//!
//! Its rows are written before their numbers are known, so they go by position: 1 stands for the
//! first number that the statement draws. Tables are named in full, since the statement may be sent
//! before the search path is known to be set.

use super::{Insert, Sequence, Value, by_column};

pub(crate) struct Draft<'v> {
    clauses: String,
    params: Vec<Value<'v>>,
}

impl<'v> Draft<'v> {
    /// Draws `count` numbers if `condition` holds for `params`. Otherwise, nothing is written.
    pub fn drawing(
        sequence: Sequence,
        count: usize,
        condition: &str,
        params: impl IntoIterator<Item = Value<'v>>,
    ) -> Self {
        let params = Vec::from_iter(params.into_iter().chain([count.into()]));
        let (sequence, last) = (sequence.name(), params.len());
        let clauses = format!(
            "drawn (numbers) AS MATERIALIZED (
                 SELECT array(SELECT nextval('hookgate.{sequence}') FROM generate_series(1, ?{last}::bigint))
                 WHERE {condition}
             )"
        );
        Self { clauses, params }
    }

    /// The `numbered` columns hold positions.
    pub fn insert<const N: usize>(
        &mut self,
        into: &Insert<N>,
        numbered: &[&str],
        rows: impl Iterator<Item = [Value<'v>; N]>,
    ) {
        debug_assert!(!into.skip_existing);
        debug_assert!(numbered.iter().all(|name| into.columns.contains(&(name, "bigint"))));
        let values = into.columns.iter().zip(self.params.len() + 1..).map(|((name, kind), n)| {
            let value = format!("unnest(?{n}::{kind}[])");
            if numbered.contains(name) { format!("numbers[{value}]") } else { value }
        });
        let (table, names, values) = (into.table, into.names(), Vec::from_iter(values).join(", "));
        self.clauses += &format!(
            ", new_{table} AS (INSERT INTO hookgate.{table} ({names}) SELECT {values} FROM drawn)"
        );
        self.params.extend(by_column(rows));
    }

    /// Its one row, if it has any, is the array of the numbers drawn.
    pub fn into_statement(self) -> (String, Vec<Value<'v>>) {
        (format!("WITH {} SELECT numbers FROM drawn", self.clauses), self.params)
    }
}
