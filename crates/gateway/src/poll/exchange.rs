//! One call of a worker: it reports on what it had, and takes what is due.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use hookgate_store::{
    AttemptRecord, Id, Lease, Millis, Next, Notices, Queued, Settlement, Tx, now,
};

use super::{Offered, Waiting};
use crate::{
    Caller, Config, Error, Result,
    database::Database,
    dispatch::{count_outcomes, notices_without_breaker},
    endpoint::{is_own_event, must_be_active},
    input::within,
    journal::Journal,
    metrics::Metrics,
    news::News,
    send::{LiveEndpoint, PAYLOAD_LOST},
    vault::Vault,
};

const MOST_AT_ONCE: usize = 1000;
/// A reply ends early once its payloads reach this size.
const REPLY_BYTES: usize = 4 << 20;
const LONGEST_LEASE_SECONDS: f64 = 12.0 * 3600.0;
const LEASE_RAN_OUT: &str = "The lease ran out before a worker acknowledged it";
const WORKER_FAILED: &str = "The worker reported a failure";

#[derive(Clone, Default)]
pub struct Exchange {
    /// The ids of deliveries that have succeeded.
    pub ack: Vec<String>,
    /// The leases that have failed, as `ID:ATTEMPT`. Each delivery comes again after its retry policy's wait.
    pub fail: Vec<String>,
    pub limit: Option<usize>,
    pub lease_seconds: Option<f64>,
    /// The worker is willing to wait a moment for a fuller batch.
    pub is_patient: bool,
}

pub struct Exchanged {
    /// How many of `ack` were pending.
    pub acknowledged: usize,
    pub deliveries: Vec<Offered>,
}

#[derive(Clone)]
pub struct Polling {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) waiting: Arc<Waiting>,
}

#[derive(Clone, Copy)]
enum Verdict {
    Acknowledged,
    Failed,
    Expired,
    /// Its payload is gone, so no worker has got it.
    Lost,
}

/// One transaction on one endpoint's queue.
struct Turn<'a> {
    tx: &'a Tx<'a>,
    endpoint: LiveEndpoint,
    now: Millis,
    settled: Vec<Settlement>,
}

impl Polling {
    /// It does not wait for work.
    pub async fn exchange(&self, caller: &Caller, exchange: Exchange) -> Result<Exchanged> {
        let limit = within("limit", exchange.limit.unwrap_or(100), 0..=MOST_AT_ONCE)?;
        let seconds = within(
            "lease_seconds",
            exchange.lease_seconds.unwrap_or(60.0),
            0.1..=LONGEST_LEASE_SECONDS,
        )?;
        within("ack", exchange.ack.len() + exchange.fail.len(), 0..=MOST_AT_ONCE).map_err(
            |_| {
                Error::invalid("ack", format_args!("may name at most {MOST_AT_ONCE}, with fail"))
                    .with_code("limit_exceeded")
            },
        )?;
        // With the id alone, a report that comes late would end another worker's lease.
        if let Some(index) = exchange.fail.iter().position(|it| id_and_attempt(it).1.is_none()) {
            let problem = "must be ID:ATTEMPT, with the delivery's id and its attempt";
            return Err(Error::invalid(format!("fail[{index}]"), problem));
        }
        let (this, row, tenant_id) = (self.clone(), endpoint_of(caller)?, caller.tenant(None)?);
        if exchange.is_patient && limit > 1 {
            self.waiting.let_work_gather(row).await;
        }
        let principal = caller.principal.clone();
        let work = move |tx: &Tx, news: &mut Vec<News>| {
            // The token may have ended while the call was waiting.
            principal.confirm(tx)?;
            let mut turn = this.begin(tx, row)?;
            let acknowledged = turn.settle(turn.named(&exchange.ack)?, Verdict::Acknowledged)?;
            turn.settle(turn.named(&exchange.fail)?, Verdict::Failed)?;
            let until = turn.now + (seconds * 1000.0) as Millis;
            let leases = turn.lease(limit, until)?;
            Ok((acknowledged, leases, until, turn.take_settled(news), turn.endpoint))
        };
        let (acknowledged, leases, until, settled, endpoint) =
            self.database.change(Some(&tenant_id), work).await?;
        self.count(row, &settled);
        if leases.is_empty() {
            return Ok(Exchanged { acknowledged, deliveries: Vec::new() });
        }
        // With ordering, more become due through acknowledgements, which must not be held up.
        self.waiting.note_batch(row, leases.len() < limit && !endpoint.settings.ordered);
        // Other writes would wait for the payloads if they were read in the transaction above.
        let traces = self.config.traces.clone();
        let read = move |tx: &Tx| {
            Offered::read_all(tx, &endpoint, traces.as_ref(), &leases, until)
                .map(|all| (all, leases))
        };
        let (deliveries, leases) = self.database.store.look_up_for(&tenant_id, read).await?;
        if deliveries.len() < leases.len() {
            let offered = HashSet::<_>::from_iter(
                deliveries.iter().filter_map(|it| self.vault.ids.read(&it.id)),
            );
            let lost = leases.iter().map(|it| it.job.delivery).filter(|id| !offered.contains(id));
            self.end_leases(&tenant_id, row, lost.map(|id| id.row).collect(), Verdict::Lost)
                .await?;
        }
        Ok(Exchanged { acknowledged, deliveries })
    }

    /// Returns true when the caller's endpoint may have work, and false when the time is up or the node is stopping.
    pub async fn wait_for_work(&self, caller: &Caller, longest: Duration) -> Result<bool> {
        Ok(self.waiting.wait(endpoint_of(caller)?, longest).await)
    }

    /// Ends the leases that have run out, so that a delivery dies even if no worker comes again.
    pub(crate) async fn end_expired_leases(&self) -> Result<()> {
        let read = |tx: &Tx| {
            let mut by_endpoint = BTreeMap::<i64, Vec<i64>>::new();
            for (endpoint, delivery) in tx.expired_leases(MOST_AT_ONCE, now())? {
                by_endpoint.entry(endpoint).or_default().push(delivery);
            }
            let endpoints = tx.endpoints(&Vec::from_iter(by_endpoint.keys().copied()))?;
            Ok((by_endpoint, endpoints))
        };
        let (mut by_endpoint, endpoints) = self.database.look_up(read).await?;
        for endpoint in endpoints.into_iter().filter(|endpoint| endpoint.active) {
            let deliveries = by_endpoint.remove(&endpoint.row).unwrap_or_default();
            self.end_leases(&endpoint.tenant_id, endpoint.row, deliveries, Verdict::Expired)
                .await?;
        }
        Ok(())
    }

    async fn end_leases(
        &self,
        tenant_id: &str,
        row: i64,
        deliveries: Vec<i64>,
        verdict: Verdict,
    ) -> Result<()> {
        let this = self.clone();
        let work = move |tx: &Tx, news: &mut Vec<News>| {
            let mut turn = this.begin(tx, row)?;
            let mut leases = tx.leases(row, &deliveries)?;
            leases.retain(|it| matches!(verdict, Verdict::Lost) || it.job.due_at <= turn.now);
            turn.settle(leases, verdict).map(|_| turn.take_settled(news))
        };
        match self.database.change(Some(tenant_id), work).await {
            // It has just been deactivated or erased, and a task is ending its deliveries.
            Err(error) if matches!(error.code, "not_found" | "endpoint_inactive") => Ok(()),
            settled => settled.map(|settled| self.count(row, &settled)),
        }
    }

    fn begin<'a>(&self, tx: &'a Tx<'a>, row: i64) -> Result<Turn<'a>> {
        let (tenant, record) =
            tx.lane_settings(row)?.ok_or_else(|| Error::not_found("endpoint"))?;
        must_be_active(&record)?;
        tx.lock_queue_of(row)?;
        let mut endpoint = LiveEndpoint::new(
            tx,
            &self.config,
            &self.vault.master_key,
            &self.vault.ids,
            &tenant,
            &record,
        )?;
        endpoint.settings.paused |= tx.is_lane_held(row)?;
        Ok(Turn { tx, endpoint, now: now(), settled: Vec::new() })
    }

    fn count(&self, endpoint: i64, settled: &[Settlement]) {
        settled.iter().for_each(|it| self.metrics.observe(it.attempt.started_at, it));
        count_outcomes(&self.journal, settled);
        // An outcome can let the next delivery of an ordering key go, which another worker may want.
        if settled.iter().any(|it| it.ordered || it.next != Next::Succeeded) {
            self.waiting.wake([endpoint]);
        }
    }
}

fn endpoint_of(caller: &Caller) -> Result<i64> {
    caller
        .principal
        .endpoint
        .ok_or_else(|| Error::forbidden("This needs the token of a poll endpoint."))
}

fn id_and_attempt(text: &str) -> (&str, Option<i64>) {
    let (id, attempt) = text.split_once(':').unwrap_or((text, ""));
    (id.trim(), attempt.trim().parse().ok())
}

impl Turn<'_> {
    /// The pending deliveries with these ids that a worker has, or has had. Others are passed over,
    /// so that a worker can repeat a call whose reply it did not get. `ID:ATTEMPT` names one lease only.
    fn named(&self, ids: &[String]) -> Result<Vec<Lease>> {
        let read = |text: &String| {
            let (id, attempt) = id_and_attempt(text);
            self.endpoint.ids.read(id).map(|id| (id, attempt))
        };
        let wanted = HashSet::<_>::from_iter(ids.iter().filter_map(read));
        let rows = Vec::from_iter(wanted.iter().map(|(id, _)| id.row));
        let mut leases = self.tx.leases(self.endpoint.row, &rows)?;
        leases.retain(|it| {
            let is_named = |attempt| wanted.contains(&(it.job.delivery, attempt));
            (is_named(None) || is_named(Some(it.job.spent + 1)))
                && (it.leased_at.is_some() || it.job.tries > 0)
        });
        Ok(leases)
    }

    fn lease(&mut self, limit: usize, until: Millis) -> Result<Vec<Lease>> {
        if limit == 0 || self.endpoint.settings.paused {
            return Ok(Vec::new());
        }
        let mut due = self.tx.due_leases(self.endpoint.row, limit, self.now)?;
        let expired = Vec::from_iter(due.extract_if(.., |it| it.leased_at.is_some()));
        if self.settle(expired, Verdict::Expired)? > 0 {
            due = self.tx.due_leases(self.endpoint.row, limit, self.now)?;
            due.retain(|it| it.leased_at.is_none());
        }
        let mut bytes = 0;
        due.retain(|it| {
            bytes += it.job.size;
            bytes - it.job.size < REPLY_BYTES
        });
        if !due.is_empty() {
            self.tx.lease(
                &Vec::from_iter(due.iter().map(|it| it.job.delivery.row)),
                self.now,
                until,
            )?;
        }
        Ok(due)
    }

    /// Records an attempt for each, and returns how many that were.
    fn settle(&mut self, mut leases: Vec<Lease>, verdict: Verdict) -> Result<usize> {
        // The attempt of a lease that ran out has been counted already.
        leases.retain(|it| it.leased_at.is_some() || matches!(verdict, Verdict::Acknowledged));
        let settlements = leases
            .iter()
            .map(|lease| self.settlement(lease, verdict))
            .collect::<Result<Vec<_>>>()?;
        if !settlements.is_empty() {
            self.tx.settle(&Vec::from_iter(&settlements), self.now, &mut Queued::default())?;
        }
        self.settled.extend(settlements);
        Ok(leases.len())
    }

    fn settlement(&self, Lease { job, leased_at }: &Lease, verdict: Verdict) -> Result<Settlement> {
        let (endpoint, spent) = (&self.endpoint, job.spent + 1);
        let (error, next) = match (verdict, endpoint.settings.retry.wait_after(spent)) {
            (Verdict::Acknowledged, _) => (None, Next::Succeeded),
            (Verdict::Failed, Some(wait)) => {
                (Some(WORKER_FAILED), Next::RetryAt(self.now + wait.as_millis() as Millis))
            }
            (Verdict::Failed, None) => (Some(WORKER_FAILED), Next::Dead),
            (Verdict::Lost, _) => (Some(PAYLOAD_LOST), Next::Dead),
            // The lease was its wait.
            (Verdict::Expired, Some(_)) => (Some(LEASE_RAN_OUT), Next::RetryAt(job.due_at)),
            (Verdict::Expired, None) => (Some(LEASE_RAN_OUT), Next::Dead),
        };
        let started_at = leased_at.unwrap_or(self.now);
        let mut settlement = Settlement {
            node: None,
            tenant_id: endpoint.tenant_id.clone(),
            endpoint: endpoint.row,
            ordered: endpoint.settings.ordered,
            urgent: false,
            delivery: job.delivery.row,
            attempt: AttemptRecord {
                round: job.round,
                number: job.tries + 1,
                started_at,
                duration_ms: (self.now - started_at).max(0),
                error: error.map(Into::into),
                ..AttemptRecord::default()
            },
            spent,
            next,
            health: None,
            disable: None,
            notices: Notices::default(),
        };
        if next == Next::Dead && !self.carries_own_event(job.delivery)? {
            settlement.notices = notices_without_breaker(endpoint, job, &settlement);
        }
        Ok(settlement)
    }

    /// One of Hookgate's own events must never cause another.
    fn carries_own_event(&self, delivery: Id) -> Result<bool> {
        let found = self.tx.delivery(delivery)?.filter(|it| it.origin.message().is_some());
        Ok(found.and_then(|it| it.event_type).is_some_and(|it| is_own_event(&it)))
    }

    fn take_settled(&mut self, news: &mut Vec<News>) -> Vec<Settlement> {
        news.extend(self.settled.iter().any(|it| !it.notices.is_empty()).then_some(News::Outbox));
        std::mem::take(&mut self.settled)
    }
}
