//! What a commit must know of the tenants that it writes for.

use std::{collections::HashMap, sync::Arc};

use super::Refusal;
use crate::{Result, Tx, sql::Value};

const WAITING: &str = ", (SELECT min(id) FROM fan_outs WHERE tenant_id = t.tenant_id),
    (SELECT max(id) FROM outbox WHERE tenant_id = t.tenant_id)";

/// The tenant's version from which a request's targets were chosen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Routed {
    /// From a cache. Any change to the tenant since then refuses the request.
    Cached(i64),
    /// Read after the request began, so later changes need not count. That lets a tenant that
    /// changes without pause still publish. Only a deactivation or a change of `ordered`
    /// refuses the request.
    Fresh(i64),
}

impl Routed {
    pub(super) fn version(self) -> i64 {
        let (Self::Cached(version) | Self::Fresh(version)) = self;
        version
    }
}

#[derive(Default)]
struct State {
    version: i64,
    routes_valid_from: i64,
    has_fan_outs: bool,
    last_in_outbox: Option<i64>,
}

pub(super) struct Tenants(HashMap<String, State>);

impl Tenants {
    /// Only order depends on what a tenant has waiting, so that is read only if `for_order`.
    pub fn read<'a>(
        tx: &Tx,
        tenants: impl Iterator<Item = &'a Arc<str>>,
        for_order: bool,
    ) -> Result<Self> {
        let mut tenants: Vec<_> = tenants.collect();
        tenants.dedup();
        let waiting = if for_order { WAITING } else { "" };
        // For an `IN`, SQLite would build a temporary index in every commit.
        let found = match tx.is_sqlite() {
            true => "rarray(?1) k CROSS JOIN tenants t WHERE tenant_id = k.value",
            false => "tenants t WHERE tenant_id = ANY(?1)",
        };
        let sql = &format!(
            "SELECT tenant_id, version, routes_valid_from{waiting} FROM {found} AND NOT erasing"
        );
        let rows = tx.all(sql, &[Value::list(tenants)], |row| {
            let tenant_id = row.take()?;
            let mut state =
                State { version: row.take()?, routes_valid_from: row.take()?, ..State::default() };
            if for_order {
                state.has_fan_outs = row.take::<Option<i64>>()?.is_some();
                state.last_in_outbox = row.take()?;
            }
            Ok((tenant_id, state))
        })?;
        Ok(Self(rows.into_iter().collect()))
    }

    pub fn check<'a>(
        &self,
        routed: impl IntoIterator<Item = (&'a Arc<str>, Routed)>,
    ) -> Result<(), Refusal> {
        let mut stale = HashMap::new();
        for (tenant_id, routed) in routed {
            let state = self.0.get(&**tenant_id).ok_or(Refusal::NoTenant)?;
            let is_stale = match routed {
                Routed::Cached(version) => version != state.version,
                Routed::Fresh(version) => version < state.routes_valid_from,
            };
            if is_stale {
                stale.insert(tenant_id.clone(), state.version);
            }
        }
        if stale.is_empty() { Ok(()) } else { Err(Refusal::Stale(stale)) }
    }

    pub fn version(&self, tenant_id: &str) -> i64 {
        self.0.get(tenant_id).map_or(0, |state| state.version)
    }

    pub fn last_in_outbox(&self, tenant_id: &str) -> Option<i64> {
        self.0.get(tenant_id)?.last_in_outbox
    }

    pub fn has_fan_outs(&self, tenant_id: &str) -> bool {
        self.0.get(tenant_id).is_some_and(|state| state.has_fan_outs)
    }

    pub fn note_fan_out(&mut self, tenant_id: &str) {
        self.0.get_mut(tenant_id).into_iter().for_each(|state| state.has_fan_outs = true);
    }
}
