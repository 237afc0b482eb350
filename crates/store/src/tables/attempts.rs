use std::{net::IpAddr, ops::RangeInclusive};

use bytes::Bytes;

use crate::{
    Millis, Page, PayloadKey, Result, SentWith, Tx,
    sql::{Insert, Row},
};

#[derive(Debug, Clone, Default)]
pub struct AttemptRecord {
    pub round: i64,
    /// Within the round, from 1.
    pub number: i64,
    pub started_at: Millis,
    pub duration_ms: i64,
    pub http_status: Option<i64>,
    pub error: Option<String>,
    /// The breaker's probe, which used none of the retry policy's attempts.
    pub probe: bool,
    pub response: Bytes,
    /// Where a redirect pointed, sealed.
    pub location: Option<Vec<u8>>,
    /// `None` if no request was built, or if an earlier release made the attempt.
    pub sent_with: Option<SentWith>,
    pub address: Option<Address>,
    /// What it sent, sealed, if a transformation made the request.
    pub request: Option<Vec<u8>>,
}

/// An IP address, in a form that can be written without an allocation.
#[derive(Debug, Clone, Copy)]
pub enum Address {
    V4([u8; 4]),
    V6([u8; 16]),
}

impl Address {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::V4(bytes) => bytes,
            Self::V6(bytes) => bytes,
        }
    }

    fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        bytes[..].try_into().map(Self::V4).or_else(|_| bytes[..].try_into().map(Self::V6)).ok()
    }
}

impl From<IpAddr> for Address {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::V4(address.octets()),
            IpAddr::V6(address) => Self::V6(address.octets()),
        }
    }
}

impl From<Address> for IpAddr {
    fn from(address: Address) -> Self {
        match address {
            Address::V4(bytes) => bytes.into(),
            Address::V6(bytes) => bytes.into(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct AttemptKey {
    pub delivery: i64,
    pub round: i64,
    pub number: i64,
}

#[derive(Debug, Default)]
pub struct AttemptFilter {
    pub succeeded: Option<bool>,
    /// 0 stands for no reply.
    pub http_status: Option<RangeInclusive<i64>>,
}

const COLUMNS: &str =
    "response, sealed_response, round, number, started_at, duration_ms, http_status,
    error, probe, location, endpoint_version, node_settings, address,
    (SELECT request FROM attempt_requests r
     WHERE r.delivery = attempts.delivery AND r.round = attempts.round AND r.number = attempts.number)";

/// Most replies are empty, and stay so.
pub(super) fn seal_response(key: &PayloadKey, delivery: i64, response: &[u8]) -> Option<Vec<u8>> {
    (!response.is_empty()).then(|| key.seal(&delivery.to_be_bytes(), response))
}

fn read(tx: &Tx, delivery: i64, row: &mut Row) -> Result<AttemptRecord> {
    let response = match (row.take_bytes()?, row.take()?) {
        (plain, None) => plain,
        (_, Some(sealed)) => {
            tx.payload_key()?.open(&delivery.to_be_bytes(), sealed).unwrap_or_default().into()
        }
    };
    Ok(AttemptRecord {
        response,
        round: row.take()?,
        number: row.take()?,
        started_at: row.take()?,
        duration_ms: row.take()?,
        http_status: row.take()?,
        error: row.take()?,
        probe: row.take()?,
        location: row.take()?,
        sent_with: (row.take::<Option<i64>>()?.zip(row.take()?))
            .map(|(endpoint_version, node_settings)| SentWith { endpoint_version, node_settings }),
        address: row.take::<Option<Vec<u8>>>()?.and_then(Address::from_bytes),
        request: row.take()?,
    })
}

/// `response` is filled only in rows that have not been sealed yet.
const ATTEMPTS: Insert<14> = Insert {
    table: "attempts",
    columns: [
        ("delivery", "bigint"),
        ("round", "bigint"),
        ("number", "bigint"),
        ("started_at", "bigint"),
        ("duration_ms", "bigint"),
        ("http_status", "bigint"),
        ("error", "text"),
        ("probe", "boolean"),
        ("response", "bytea"),
        ("sealed_response", "bytea"),
        ("location", "bytea"),
        ("endpoint_version", "bigint"),
        ("node_settings", "bigint"),
        ("address", "bytea"),
    ],
    skip_existing: false,
};

const REQUESTS: Insert<4> = Insert {
    table: "attempt_requests",
    columns: [
        ("delivery", "bigint"),
        ("round", "bigint"),
        ("number", "bigint"),
        ("request", "bytea"),
    ],
    skip_existing: false,
};

impl Tx<'_> {
    /// `may_exist` is slower, and only needed for an outcome that may have been written before.
    pub(crate) fn insert_attempts<'a>(
        &self,
        attempts: impl Iterator<Item = (i64, &'a AttemptRecord)>,
        may_exist: bool,
    ) -> Result<()> {
        let key = self.payload_key()?;
        let seal =
            |(row, it): (i64, &'a AttemptRecord)| (row, it, seal_response(key, row, &it.response));
        let attempts = Vec::from_iter(attempts.map(seal));
        let rows = attempts.iter().map(|(delivery, attempt, response)| {
            let AttemptRecord {
                round,
                number,
                started_at,
                duration_ms,
                http_status,
                error,
                probe,
                response: _,
                location,
                sent_with,
                address,
                request: _,
            } = attempt;
            params![
                *delivery,
                *round,
                *number,
                *started_at,
                *duration_ms,
                *http_status,
                error,
                *probe,
                &b""[..],
                response.as_ref(),
                location.as_ref(),
                sent_with.map(|sent| sent.endpoint_version),
                sent_with.map(|sent| sent.node_settings),
                address.as_ref().map(Address::bytes)
            ]
        });
        self.insert(&Insert { skip_existing: may_exist, ..ATTEMPTS }, rows)?;
        let requests = attempts.iter().filter_map(|(delivery, attempt, _)| {
            Some(params![*delivery, attempt.round, attempt.number, attempt.request.as_ref()?])
        });
        self.insert(&Insert { skip_existing: may_exist, ..REQUESTS }, requests)
    }

    pub(crate) fn has_attempt(&self, delivery: i64, attempt: &AttemptRecord) -> Result<bool> {
        let sql = "SELECT number FROM attempts WHERE delivery = ?1 AND round = ?2 AND number = ?3";
        Ok(self.number(sql, &params![delivery, attempt.round, attempt.number])?.is_some())
    }

    /// Replaces what the receiver answered.
    pub fn overwrite_response(&self, key: AttemptKey, with: &[u8]) -> Result<()> {
        let AttemptKey { delivery, round, number } = key;
        self.overwrite_at_commit();
        let sealed = seal_response(self.payload_key()?, delivery, with);
        let sql = "UPDATE attempts SET response = ?4, sealed_response = ?5, location = NULL
                   WHERE delivery = ?1 AND round = ?2 AND number = ?3";
        self.execute(sql, &params![delivery, round, number, &b""[..], sealed.as_ref()]).map(drop)
    }

    /// The delivery's last `limit`, oldest first.
    pub fn attempts(&self, delivery: i64, limit: usize) -> Result<Vec<AttemptRecord>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM attempts WHERE delivery = ?1 ORDER BY round DESC, number DESC LIMIT ?2"
        );
        let mut attempts =
            self.all(&sql, &params![delivery, limit], |row| read(self, delivery, row))?;
        attempts.reverse();
        Ok(attempts)
    }

    pub fn attempt(&self, key: AttemptKey) -> Result<Option<AttemptRecord>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM attempts WHERE delivery = ?1 AND round = ?2 AND number = ?3"
        );
        self.first(&sql, &params![key.delivery, key.round, key.number], |row| {
            read(self, key.delivery, row)
        })
    }

    /// The matching attempts of these deliveries that follow `after`, each with its delivery. The
    /// page gives their order, their period and their number.
    pub fn find_attempts(
        &self,
        deliveries: &[i64],
        filter: &AttemptFilter,
        after: Option<AttemptKey>,
        page: Page,
    ) -> Result<Vec<(i64, AttemptRecord)>> {
        let (follows, order, start) =
            if page.descending { ("<", "DESC", i64::MAX) } else { (">", "ASC", 0) };
        let after = after.unwrap_or(AttemptKey { delivery: start, round: 0, number: 0 });
        let (lowest, highest) = filter.http_status.clone().unwrap_or(0..=999).into_inner();
        let (since, until) = (page.since.unwrap_or(Millis::MIN), page.until.unwrap_or(Millis::MAX));
        let sql = format!(
            "SELECT delivery, {COLUMNS} FROM attempts
             WHERE delivery = ANY(?1) AND (delivery + 0, round, number) {follows} (?2, ?3, ?4)
             AND coalesce(http_status, 0) BETWEEN ?5 AND ?6 AND started_at >= ?7 AND started_at < ?8
             AND (error IS NULL) = coalesce(?9, error IS NULL)
             ORDER BY delivery {order}, round {order}, number {order} LIMIT ?10"
        );
        let AttemptKey { delivery, round, number } = after;
        let params = params![
            deliveries,
            delivery,
            round,
            number,
            lowest,
            highest,
            since,
            until,
            filter.succeeded,
            page.limit
        ];
        self.all(&sql, &params, |row| {
            let delivery = row.take()?;
            Ok((delivery, read(self, delivery, row)?))
        })
    }

    /// For each delivery that has attempts: its row, their number, and the last one's status and error.
    pub fn last_attempts(&self, deliveries: &[i64]) -> Result<Vec<(i64, LastAttempt)>> {
        self.all(
            "SELECT d.id, (SELECT count(*) FROM attempts WHERE delivery = d.id), a.started_at, a.http_status, a.error
             FROM deliveries d JOIN attempts a ON a.delivery = d.id AND (a.round, a.number) =
                 (SELECT round, number FROM attempts WHERE delivery = d.id ORDER BY round DESC, number DESC LIMIT 1)
             WHERE d.id = ANY(?1)",
            &params![deliveries],
            |row| {
                let delivery = row.take()?;
                Ok((delivery, LastAttempt { count: row.take()?, at: row.take()?, http_status: row.take()?, error: row.take()? }))
            },
        )
    }
}

#[derive(Debug, Clone)]
pub struct LastAttempt {
    /// Of all the delivery's attempts.
    pub count: i64,
    pub at: Millis,
    pub http_status: Option<i64>,
    pub error: Option<String>,
}
