//! Messages and events whose deliveries are promised, but not yet written.
//!
//! Writing 100,000 deliveries takes seconds, and all tenants would wait for that commit. So a wide
//! request commits only its messages or events, each with a *fan-out*: the list of its endpoints.
//! Later commits *expand* the fan-outs into deliveries, a step at a time.

use std::sync::Arc;

use super::{deliveries::split, new_deliveries::Subject};
use crate::{Origin, Result, Targets, Tx, sql::Insert};

/// The deliveries of one step. A fan-out is never split, so the last may add more.
const STEP_DELIVERIES: usize = 500;

const FAN_OUTS: Insert<5> = Insert {
    table: "fan_outs",
    columns: [
        ("id", "bigint"),
        ("tenant_id", "text"),
        ("event", "bigint"),
        ("version", "bigint"),
        ("targets", "bytea"),
    ],
    skip_existing: false,
};

pub(crate) struct NewFanOut<'a> {
    pub row: i64,
    pub tenant_id: &'a str,
    pub event: Option<i64>,
    pub version: i64,
    pub targets: &'a Targets,
}

#[derive(Debug, Clone)]
pub struct FanOut {
    pub(crate) row: i64,
    pub(crate) subject: Subject,
    /// Each endpoint, and whether it was ordered when it was chosen.
    pub targets: Vec<(i64, bool)>,
    /// An endpoint of the tenant has changed `ordered` since then, or was deactivated.
    pub is_outdated: bool,
}

impl Tx<'_> {
    pub(crate) fn insert_fan_outs(&self, fan_outs: &[NewFanOut]) -> Result<()> {
        let encode = |fan_out: &NewFanOut| -> Vec<u8> {
            let numbers = fan_out.targets.iter().map(|it| it.endpoint * 2 + i64::from(it.ordered));
            numbers.flat_map(i64::to_be_bytes).collect()
        };
        let encoded = Vec::from_iter(fan_outs.iter().map(encode));
        let rows = (fan_outs.iter().zip(&encoded))
            .map(|(new, targets)| params![new.row, new.tenant_id, new.event, new.version, targets]);
        self.insert(&FAN_OUTS, rows)
    }

    /// The tenant's oldest, as many as make one step.
    pub fn next_fan_outs(&self, tenant_id: &Arc<str>) -> Result<Vec<FanOut>> {
        let sql = "SELECT id, CAST(length(targets) / 8 AS bigint) FROM fan_outs
                   WHERE tenant_id = ?1 ORDER BY id LIMIT ?2";
        let rows =
            self.rows_that_fit(sql, &params![tenant_id, STEP_DELIVERIES], STEP_DELIVERIES)?;
        let sql = "SELECT f.id, f.event, m.salt, coalesce(m.event_type, e.event_type), coalesce(m.size, e.size, 0),
                       m.ordering_key, m.deliver_at, f.targets,
                       f.version < (SELECT routes_valid_from FROM tenants WHERE tenant_id = f.tenant_id)
                   FROM fan_outs f LEFT JOIN messages m ON m.id = f.id LEFT JOIN events e ON e.id = f.event
                   WHERE f.id = ANY(?1) ORDER BY f.id";
        self.all(sql, &params![&rows], |row| {
            let id = row.take()?;
            let subject = Subject {
                origin: row.take::<Option<i64>>()?.map_or(Origin::Message(id), Origin::Event),
                salt: row.take()?,
                tenant_id: tenant_id.clone(),
                event_type: row.take()?,
                size: row.take::<i64>()? as usize,
                ordering_key: row.take()?,
                deliver_at: row.take()?,
            };
            let encoded = row.take::<Vec<u8>>()?;
            let numbers = encoded.as_chunks().0.iter().map(|bytes| i64::from_be_bytes(*bytes));
            let targets = numbers.map(|number| (number / 2, number % 2 == 1)).collect();
            Ok(FanOut {
                row: id,
                subject,
                targets,
                is_outdated: row.take::<Option<bool>>()? == Some(true),
            })
        })
    }

    /// Whether any is left from before the tenant's last deactivation or change of `ordered`.
    pub fn has_outdated_fan_outs(&self, tenant_id: &str) -> Result<bool> {
        let sql = "SELECT id FROM fan_outs WHERE tenant_id = ?1
                   AND version < (SELECT routes_valid_from FROM tenants WHERE tenant_id = ?1) LIMIT 1";
        Ok(self.number(sql, &params![tenant_id])?.is_some())
    }

    /// Those of the origins whose deliveries have not been written yet.
    pub fn unexpanded(&self, origins: &[Origin]) -> Result<Vec<Origin>> {
        let [(_, messages), (_, events)] = split(origins);
        let sql = "SELECT id, NULL FROM fan_outs WHERE id = ANY(?1)
                   UNION ALL SELECT NULL, event FROM fan_outs WHERE event = ANY(?2) AND event IS NOT NULL";
        self.all(sql, &params![&messages, &events], Origin::read)
    }

    /// For messages and events that are being erased. It waits for a step that is expanding them.
    pub(crate) fn delete_fan_outs(&self, origins: &[Origin]) -> Result<()> {
        let [(_, messages), (_, events)] = split(origins);
        self.execute("DELETE FROM fan_outs WHERE id = ANY(?1)", &params![&messages])?;
        let sql = "DELETE FROM fan_outs WHERE event = ANY(?1) AND event IS NOT NULL";
        self.execute(sql, &params![&events]).map(drop)
    }

    /// Removes a step's worth of both, if the tenant is gone or being erased.
    pub fn discard_unfinished_intake(&self, tenant_id: &str) -> Result<()> {
        if self.tenant(tenant_id)?.is_some() {
            return Ok(());
        }
        for table in ["fan_outs", "outbox"] {
            let oldest =
                format!("SELECT id FROM {table} WHERE tenant_id = ?1 ORDER BY id LIMIT 100");
            self.execute(
                &format!("DELETE FROM {table} WHERE id IN ({oldest})"),
                &params![tenant_id],
            )?;
        }
        Ok(())
    }

    /// The tenants that have a fan-out or an outbox entry. It costs one step in an index for each.
    pub fn tenants_with_unfinished_intake(&self) -> Result<Vec<String>> {
        let mut tenants = Vec::new();
        for table in ["fan_outs", "outbox"] {
            let sql = format!(
                "WITH RECURSIVE found (tenant_id) AS (
                     SELECT min(tenant_id) FROM {table}
                     UNION ALL
                     SELECT (SELECT min(tenant_id) FROM {table} WHERE tenant_id > found.tenant_id)
                     FROM found WHERE tenant_id IS NOT NULL
                 ) SELECT tenant_id FROM found WHERE tenant_id IS NOT NULL"
            );
            tenants.extend(self.all::<String>(&sql, &[], |row| row.take())?);
        }
        tenants.sort_unstable();
        tenants.dedup();
        Ok(tenants)
    }
}
