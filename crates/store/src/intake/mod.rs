//! Taking in messages and events, many requests to a statement.
//!
//! Repeats are looked for before anything is written. If another node slips the same key in
//! meanwhile, a unique index refuses the transaction, and the committer runs it again.

mod at_once;
mod copies;
mod publish;
mod receive;

use std::{collections::HashMap, sync::Arc};

pub use copies::{FormerKey, Nonce};
pub use publish::{NewMessage, Published};
pub use receive::{NewEvent, NewEvents, Received};

use crate::{
    Result, Tx,
    sql::{Lock, Value},
};

/// Stands for an idempotency or deduplication key, whatever its length.
pub type Digest = [u8; 16];

/// An endpoint that is to get a delivery.
#[derive(Debug, Clone)]
pub struct Target {
    pub endpoint: i64,
    pub endpoint_id: Arc<str>,
    pub ordered: bool,
}

/// Why one request stored nothing, while the others in its commit went ahead.
#[derive(Debug, Clone, PartialEq)]
pub enum Refusal {
    /// Its targets were chosen from older settings. These are the tenants' current versions.
    Stale(HashMap<Arc<str>, i64>),
    NoTenant,
    /// The message at this position has a key that was used for other content.
    KeyReused(usize),
    /// The request's one-time token came before with another event.
    NonceReused,
}

/// The current version of each tenant that a commit writes for.
struct Versions(HashMap<String, i64>);

impl Versions {
    fn read<'a>(tx: &Tx, tenants: impl Iterator<Item = &'a Arc<str>>) -> Result<Self> {
        let mut tenants: Vec<_> = tenants.collect();
        tenants.dedup();
        let sql =
            "SELECT tenant_id, version FROM tenants WHERE tenant_id = ANY(?1) AND NOT erasing";
        let rows = tx.all(sql, &[Value::list(tenants)], |row| Ok((row.take()?, row.take()?)))?;
        Ok(Self(rows.into_iter().collect()))
    }

    /// Takes each tenant with the version that its targets were chosen at.
    fn check<'a>(
        &self,
        tenants: impl IntoIterator<Item = (&'a Arc<str>, Option<i64>)>,
    ) -> Result<(), Refusal> {
        let mut stale = HashMap::new();
        for (tenant_id, matched_at) in tenants {
            let version = *self.0.get(&**tenant_id).ok_or(Refusal::NoTenant)?;
            if matched_at.is_some_and(|matched| matched != version) {
                stale.insert(tenant_id.clone(), version);
            }
        }
        if stale.is_empty() { Ok(()) } else { Err(Refusal::Stale(stale)) }
    }

    fn of(&self, tenant_id: &str) -> i64 {
        self.0.get(tenant_id).copied().unwrap_or_default()
    }
}

pub(crate) fn order_locks(targets: &[Target]) -> impl Iterator<Item = Lock> {
    targets.iter().filter(|target| target.ordered).map(|target| Lock::Endpoint(target.endpoint))
}
