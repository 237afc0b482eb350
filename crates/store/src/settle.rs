//! Recording the outcomes of attempts.
//!
//! Writing the same outcome twice changes nothing, so a commit whose fate is unknown is simply
//! made again. An outcome moves its delivery on only in the round that it was attempted in.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use crate::{AttemptRecord, Health, Millis, NewDeadLetter, Notice, Queued, Result, Tx, sql::Value};

#[derive(Debug, Clone)]
pub struct Settlement {
    /// In a cluster, the node that made the attempt. Nothing is written once it is no member.
    pub node: Option<i64>,
    pub tenant_id: Arc<str>,
    pub endpoint: i64,
    pub ordered: bool,
    /// Its lane is waiting for it to be written, or soon will be.
    pub urgent: bool,
    pub delivery: i64,
    pub attempt: AttemptRecord,
    /// Attempts used of the retry policy's, this one included.
    pub spent: i64,
    pub next: Next,
    /// The endpoint's health, if this attempt changed it.
    pub health: Option<Health>,
    /// Deactivates the endpoint, for this reason.
    pub disable: Option<String>,
    pub notices: Notices,
}

/// Hookgate's own events. Each is written only if this outcome is what brings it about.
#[derive(Debug, Clone, Default)]
pub struct Notices {
    pub dead: Option<Box<Notice>>,
    /// The breaker opened or closed.
    pub breaker: Option<Box<Notice>>,
    pub disabled: Option<Box<Notice>>,
    /// The audit log's entry for that deactivation.
    pub audited: Option<Box<crate::NewAuditEntry>>,
}

impl Notices {
    pub fn is_empty(&self) -> bool {
        self.dead.is_none() && self.breaker.is_none() && self.disabled.is_none()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Next {
    Succeeded,
    RetryAt(Millis),
    Dead,
    /// Its transformation said not to send it.
    Cancelled,
}

impl Tx<'_> {
    pub fn settle(&self, outcomes: &[&Settlement], now: Millis, queued: &mut Queued) -> Result<()> {
        let mut nodes: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.node).collect();
        nodes.dedup();
        let members = self.fence(&nodes)?;
        let is_member =
            |outcome: &&Settlement| outcome.node.is_none_or(|node| members.contains(&node));
        let outcomes: Vec<_> = outcomes.iter().copied().filter(is_member).collect();

        let moved = self.move_on(&outcomes, queued)?;
        let (current, overtaken): (Vec<&Settlement>, Vec<_>) =
            outcomes.iter().partition(|outcome| moved.contains(&outcome.delivery));
        let still_stored = self.settle_overtaken(&overtaken, now, queued)?;
        let mut notices: Vec<_> =
            current.iter().flat_map(|o| o.notices.dead.iter().chain(&o.notices.breaker)).collect();
        for outcome in still_stored.iter().filter(|outcome| outcome.notices.breaker.is_some()) {
            if !self.has_attempt(outcome.delivery, &outcome.attempt)? {
                notices.extend(&outcome.notices.breaker);
            }
        }
        self.insert_attempts(current.iter().map(|o| (o.delivery, &o.attempt)), false)?;
        self.insert_attempts(still_stored.iter().map(|o| (o.delivery, &o.attempt)), true)?;

        let dead = current.iter().filter(|outcome| outcome.next == Next::Dead).map(|outcome| {
            NewDeadLetter {
                tenant_id: &outcome.tenant_id,
                endpoint: outcome.endpoint,
                delivery: outcome.delivery,
                attempts: outcome.spent,
                last_error: outcome.attempt.error.as_deref().unwrap_or_default(),
                last_http_status: outcome.attempt.http_status,
            }
        });
        self.insert_dead_letters(&dead.collect::<Vec<_>>(), now)?;

        let cancelled = current.iter().filter(|outcome| outcome.next == Next::Cancelled);
        let cancelled = Vec::from_iter(cancelled.map(|outcome| outcome.delivery));
        if !cancelled.is_empty() {
            self.execute(
                "UPDATE deliveries SET ended_as = 'cancelled' WHERE id = ANY(?1)",
                &params![&cancelled],
            )?;
        }

        let latest_health: BTreeMap<_, _> = outcomes
            .iter()
            .filter_map(|outcome| Some((outcome.endpoint, outcome.health.as_ref()?)))
            .collect();
        for (endpoint, health) in latest_health {
            self.record_health(endpoint, health)?;
        }
        for outcome in &outcomes {
            if let (Some(reason), Some(health)) = (&outcome.disable, &outcome.health)
                && self.disable_endpoint(outcome.endpoint, health.epoch, reason)?
            {
                self.start_deactivation(&outcome.tenant_id, outcome.endpoint, now)?;
                notices.extend(&outcome.notices.disabled);
                outcome
                    .notices
                    .audited
                    .iter()
                    .try_for_each(|entry| self.add_audit_entry(entry, now))?;
            }
        }
        self.insert_notices(notices.into_iter().map(Box::as_ref), now)
    }

    /// Takes finished deliveries off the queue and reschedules the rest. Returns those it found.
    fn move_on(&self, outcomes: &[&Settlement], queued: &mut Queued) -> Result<HashSet<i64>> {
        let mut moved = HashSet::with_capacity(outcomes.len());
        let mut finished = BTreeMap::<i64, Vec<i64>>::new();
        for Settlement { delivery, attempt, spent, next, .. } in outcomes.iter().copied() {
            if let Next::RetryAt(due_at) = *next {
                let sql = "UPDATE queue SET tries = ?3, spent = ?4, due_at = ?5, leased_at = NULL
                           WHERE delivery = ?1 AND round = ?2 AND tries < ?3";
                if self.execute(
                    sql,
                    &params![*delivery, attempt.round, attempt.number, *spent, due_at],
                )? > 0
                {
                    moved.insert(*delivery);
                }
            } else {
                finished.entry(attempt.round).or_default().push(*delivery);
            }
        }
        for (round, deliveries) in finished {
            moved.extend(self.dequeue(&deliveries, Some(round), queued)?);
        }
        Ok(moved)
    }

    /// For deliveries that were ended, resent or erased during the attempt. Returns those that
    /// still exist, whose history should show it.
    fn settle_overtaken<'a>(
        &self,
        outcomes: &[&'a Settlement],
        now: Millis,
        queued: &mut Queued,
    ) -> Result<Vec<&'a Settlement>> {
        if outcomes.is_empty() {
            return Ok(Vec::new());
        }
        let deliveries = Value::list(outcomes.iter().map(|outcome| outcome.delivery));
        let stored = self
            .numbers("SELECT id FROM deliveries WHERE id = ANY(?1) FOR KEY SHARE", &[deliveries])?;
        for outcome in outcomes {
            // A newer round may be waiting, which the lane passed over while this one was out.
            queued.wakes.push((outcome.endpoint, now));
            if outcome.next == Next::Succeeded {
                self.record_late_success(outcome.delivery, outcome.attempt.round)?;
            }
        }
        Ok(outcomes.iter().copied().filter(|outcome| stored.contains(&outcome.delivery)).collect())
    }

    /// It arrived after all, so it is neither cancelled nor the dead letter that a deactivation made of it.
    fn record_late_success(&self, delivery: i64, round: i64) -> Result<()> {
        let sql = "UPDATE deliveries SET ended_as = NULL, deactivated_at = NULL
                   WHERE id = ?1 AND round = ?2 AND ended_as || '' IS NOT NULL";
        if self.execute(sql, &params![delivery, round])? > 0 {
            let sql =
                "DELETE FROM dead_letters WHERE delivery = ?1 AND CAST(replayed AS integer) = 0";
            self.execute(sql, &params![delivery])?;
        }
        Ok(())
    }
}
