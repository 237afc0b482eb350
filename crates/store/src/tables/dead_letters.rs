use crate::{
    Id, Listing, Millis, Origin, Page, Result, Tx,
    sql::{Dating, Insert, Row, Select, Sequence, Value},
};

#[derive(Debug, Clone)]
pub struct DeadLetter {
    /// It shares its delivery's salt.
    pub id: Id,
    pub tenant_id: String,
    pub endpoint: i64,
    pub delivery: Id,
    /// See [`crate::Delivery::given_id`].
    pub given_delivery_id: Option<String>,
    pub origin: Origin,
    pub attempts: i64,
    pub last_error: String,
    pub last_http_status: Option<i64>,
    pub replayed: bool,
    pub failed_at: Millis,
}

#[derive(Debug, Default, Clone)]
pub struct DeadLetterFilter {
    pub tenant_id: Option<String>,
    pub endpoint_id: Option<String>,
    pub replayed: Option<bool>,
    /// Leaves out forwarding endpoints, with all that went to them.
    pub without_forwarding: bool,
}

pub(crate) struct NewDeadLetter<'a> {
    pub tenant_id: &'a str,
    pub endpoint: i64,
    pub delivery: i64,
    pub attempts: i64,
    pub last_error: &'a str,
    pub last_http_status: Option<i64>,
}

const DEAD_LETTERS: Insert<9> = Insert {
    table: "dead_letters",
    columns: [
        ("id", "bigint"),
        ("tenant_id", "text"),
        ("endpoint", "bigint"),
        ("delivery", "bigint"),
        ("attempts", "bigint"),
        ("last_error", "text"),
        ("last_http_status", "bigint"),
        ("replayed", "boolean"),
        ("created_at", "bigint"),
    ],
    skip_existing: false,
};

fn read(row: &mut Row) -> Result<DeadLetter> {
    let id = Id { row: row.take()?, salt: row.take()? };
    Ok(DeadLetter {
        id,
        tenant_id: row.take()?,
        endpoint: row.take()?,
        delivery: Id { row: row.take()?, ..id },
        origin: Origin::read(row)?,
        attempts: row.take()?,
        last_error: row.take()?,
        last_http_status: row.take()?,
        replayed: row.take()?,
        failed_at: row.take()?,
        given_delivery_id: row.take()?,
    })
}

impl Tx<'_> {
    /// Also marks their deliveries, which the caller has taken off the queue, as dead.
    pub(crate) fn insert_dead_letters(&self, letters: &[NewDeadLetter], now: Millis) -> Result<()> {
        if letters.is_empty() {
            return Ok(());
        }
        let deliveries = Value::list(letters.iter().map(|letter| letter.delivery));
        self.execute("UPDATE deliveries SET ended_as = 'dead' WHERE id = ANY(?1)", &[deliveries])?;
        let rows = letters.iter().zip(self.next_rows(Sequence::DeadLetters, letters.len())?).map(
            |(letter, row)| {
                let NewDeadLetter {
                    tenant_id,
                    endpoint,
                    delivery,
                    attempts,
                    last_error,
                    last_http_status,
                } = *letter;
                params![
                    row,
                    tenant_id,
                    endpoint,
                    delivery,
                    attempts,
                    last_error,
                    last_http_status,
                    false,
                    now
                ]
            },
        );
        self.insert(&DEAD_LETTERS, rows)
    }

    pub fn dead_letter(&self, id: Id) -> Result<Option<DeadLetter>> {
        Ok(self.dead_letters(&[id.row])?.pop().filter(|letter| letter.id == id))
    }

    pub fn list_dead_letters(
        &self,
        filter: &DeadLetterFilter,
        page: Page,
    ) -> Result<Listing<DeadLetter>> {
        self.matching_letters(filter)?
            .sized_by("(SELECT size FROM deliveries WHERE id = t.delivery)")
            .page(self, page)?
            .fetch(|rows| self.dead_letters(rows))
    }

    /// For work that reads no payloads.
    pub fn dead_letter_rows(&self, filter: &DeadLetterFilter, page: Page) -> Result<Listing<i64>> {
        self.matching_letters(filter)?.page(self, page)
    }

    fn matching_letters<'a>(&self, filter: &'a DeadLetterFilter) -> Result<Select<'a>> {
        let (tenant_id, endpoint_id) = (filter.tenant_id.as_deref(), filter.endpoint_id.as_deref());
        Ok(self
            .for_endpoint(Select::from("dead_letters"), tenant_id, endpoint_id)?
            .dating(Dating::SomeBackdated)
            .filter("replayed = ?", filter.replayed)
            .when(
                filter.without_forwarding,
                "(SELECT source FROM endpoints WHERE id = t.endpoint) IS NULL",
            ))
    }

    /// The row, the endpoint and the delivery of each, unless that delivery also has an earlier letter in the
    /// same state from `since` on. A delivery that died several times is thus found once.
    pub fn deliveries_to_replay(
        &self,
        rows: &[i64],
        since: Millis,
    ) -> Result<Vec<(i64, i64, i64)>> {
        let sql = "SELECT id, endpoint, delivery FROM dead_letters l WHERE id = ANY(?1) AND NOT EXISTS (
                       SELECT 1 FROM dead_letters e WHERE e.delivery = l.delivery AND e.id + 0 < l.id
                       AND CAST(e.replayed AS integer) = CAST(l.replayed AS integer)
                       AND coalesce(e.dated_at, e.created_at) >= ?2)
                   ORDER BY id";
        self.all(sql, &params![rows, since], |row| Ok((row.take()?, row.take()?, row.take()?)))
    }

    /// The row of the newest, so that bulk work can leave alone those that come while it runs.
    pub fn last_dead_letter_row(&self) -> Result<i64> {
        Ok(self.number("SELECT max(id) FROM dead_letters", &[])?.unwrap_or(0))
    }

    pub fn delete_dead_letters(&self, rows: &[i64]) -> Result<usize> {
        self.execute("DELETE FROM dead_letters WHERE id = ANY(?1)", &params![rows])
    }

    pub fn dead_letters(&self, rows: &[i64]) -> Result<Vec<DeadLetter>> {
        let sql = "SELECT l.id, d.salt, l.tenant_id, l.endpoint, l.delivery, d.message, d.event, l.attempts,
                       l.last_error, l.last_http_status, l.replayed, coalesce(l.dated_at, l.created_at), d.given_id
                   FROM dead_letters l JOIN deliveries d ON d.id = l.delivery WHERE l.id = ANY(?1) ORDER BY l.id";
        self.all(sql, &params![rows], read)
    }
}
