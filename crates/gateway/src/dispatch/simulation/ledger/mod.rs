//! An account of every delivery, kept without the scheduler's help, and the invariants on it.

mod bytes;
mod endpoint;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use hookgate_store::{EndpointRecord, Id, Millis, Next, Settlement, Status};
use hookgate_webhook::Outcome;

use self::{bytes::Bytes, endpoint::Endpoint};
use super::receiver::{Answer, Receiver};
use crate::{Limits, dispatch::started::StartedAttempt, endpoint::Settings};

pub struct Ledger {
    pub poison: HashSet<i64>,
    pub attempts: usize,
    pub deactivations: usize,
    pub longest_probe_gap: Millis,
    limits: Limits,
    endpoints: BTreeMap<i64, Endpoint>,
    deliveries: BTreeMap<i64, Delivery>,
    /// The pending deliveries of each endpoint and ordering key, in the order that they must go.
    lines: HashMap<(i64, Option<String>), VecDeque<i64>>,
    /// Deliveries in flight to endpoints that were known to be slow.
    slow: HashSet<i64>,
    bytes: Bytes,
}

struct Delivery {
    id: Id,
    endpoint: i64,
    /// `None` unless its endpoint is ordered.
    key: Option<String>,
    deliver_at: Millis,
    on_disk: Progress,
    /// From the start of an attempt until its outcome is on disk.
    underway: Option<Progress>,
}

#[derive(Clone, Copy)]
struct Progress {
    round: i64,
    spent: u32,
    not_before: Millis,
    status: Status,
}

impl Ledger {
    pub fn new(limits: Limits) -> Self {
        let (poison, endpoints, deliveries, lines, slow, bytes) = Default::default();
        let (attempts, deactivations, longest_probe_gap) = (0, 0, 0);
        Self {
            poison,
            attempts,
            deactivations,
            longest_probe_gap,
            limits,
            endpoints,
            deliveries,
            lines,
            slow,
            bytes,
        }
    }

    pub fn add_endpoint(&mut self, row: i64, tenant_id: &str, settings: Settings, to: Receiver) {
        self.endpoints.insert(row, Endpoint::new(tenant_id, settings, to));
    }

    pub fn endpoint(&mut self, row: i64) -> &mut Endpoint {
        self.endpoints.get_mut(&row).unwrap()
    }

    pub fn endpoint_rows(&self) -> Vec<i64> {
        self.endpoints.keys().copied().collect()
    }

    pub fn status(&self, delivery: Id) -> Status {
        self.deliveries[&delivery.row].on_disk.status
    }

    pub fn count(&self, status: Status) -> usize {
        self.deliveries.values().filter(|delivery| delivery.on_disk.status == status).count()
    }

    pub fn pending(&self, endpoint: i64) -> Vec<Id> {
        self.sent_to(endpoint).filter(|id| self.status(*id) == Status::Pending).collect()
    }

    pub fn finished(&self, endpoint: i64) -> Vec<Id> {
        self.sent_to(endpoint).filter(|id| self.status(*id) != Status::Pending).collect()
    }

    pub fn published(&mut self, id: Id, endpoint: i64, key: Option<String>, deliver_at: Millis) {
        self.lines.entry((endpoint, key.clone())).or_default().push_back(id.row);
        let on_disk =
            Progress { round: 1, spent: 0, not_before: deliver_at, status: Status::Pending };
        self.deliveries
            .insert(id.row, Delivery { id, endpoint, key, deliver_at, on_disk, underway: None });
    }

    pub fn cancelled(&mut self, delivery: Id) {
        self.end(delivery.row, Status::Cancelled);
    }

    /// It waits for the one whose turn has come, and goes before all that were accepted after it.
    pub fn resent(&mut self, id: Id) {
        let delivery = self.deliveries.get_mut(&id.row).unwrap();
        let (round, not_before) = (delivery.on_disk.round + 1, delivery.deliver_at);
        delivery.on_disk = Progress { round, spent: 0, not_before, status: Status::Pending };
        let line = self.lines.get_mut(&(delivery.endpoint, delivery.key.clone())).unwrap();
        line.push_back(id.row);
        line.make_contiguous()[1..].sort_unstable();
    }

    pub fn swept(&mut self, id: Id, status: Status) {
        let delivery = &self.deliveries[&id.row];
        if status != Status::Pending {
            assert!(!self.endpoints[&delivery.endpoint].active, "lost: swept while active");
            assert!(delivery.underway.is_none(), "lost: swept during an attempt");
            self.end(id.row, Status::Dead);
        }
    }

    pub fn deactivated(&mut self, endpoint: i64) {
        self.deactivations += usize::from(std::mem::take(&mut self.endpoint(endpoint).active));
    }

    pub fn restarted(&mut self, records: &[EndpointRecord]) {
        self.slow.clear();
        self.bytes = Bytes::default();
        self.deliveries.values_mut().for_each(|delivery| delivery.underway = None);
        for record in records {
            let endpoint = self.endpoint(record.row);
            (endpoint.in_flight, endpoint.unheard_changes, endpoint.memory) = Default::default();
            endpoint.read(record);
        }
    }

    /// Checks that the attempt may be made, and returns who answers it.
    pub fn started(&mut self, started: &StartedAttempt, now: Millis) -> Receiver {
        let (row, limits) = (started.job.delivery.row, self.limits);
        let delivery = self.deliveries.get_mut(&row).unwrap();
        let endpoint = self.endpoints.get_mut(&delivery.endpoint).unwrap();
        let on_disk = delivery.on_disk;
        let overlapped =
            delivery.underway.replace(Progress { round: started.job.round, ..on_disk });
        assert!(overlapped.is_none(), "duplicate: the last attempt is not yet recorded");
        assert!(now >= on_disk.not_before, "early by {} ms", on_disk.not_before - now);
        if endpoint.unheard_changes == 0 {
            let expected = (Status::Pending, started.job.round);
            assert_eq!((on_disk.status, on_disk.round), expected, "duplicate: it has finished");
            let line = &self.lines[&(delivery.endpoint, delivery.key.clone())];
            assert!(delivery.key.is_none() || line[0] == row, "order: it overtook {}", line[0]);
        }
        if let Some(probed_at) = endpoint.memory.probed_at {
            self.longest_probe_gap = self.longest_probe_gap.max(now - probed_at);
        }
        endpoint.started(started, &limits, now);
        self.slow.extend(endpoint.is_known_to_be_slow(now).then_some(row));
        self.bytes.started(started, endpoint.is_known_to_be_slow(now));
        let receiver = if self.poison.contains(&row) { Receiver::Down } else { endpoint.receiver };

        let of_tenant =
            self.endpoints.values().filter(|e| e.tenant_id == started.endpoint.tenant_id);
        let of_tenant: usize = of_tenant.map(|endpoint| endpoint.in_flight).sum();
        assert!(of_tenant <= limits.in_flight_per_tenant, "limit: the tenant's cap");
        assert!(self.in_flight() <= limits.in_flight, "limit: the overall cap");
        assert!(self.slow.len() <= limits.in_flight / 2, "limit: slow lanes have over half");
        if self.is_crowded() {
            self.endpoints.values_mut().for_each(|endpoint| endpoint.memory.idle_since = None);
        }
        self.attempts += 1;
        receiver
    }

    pub fn attempt_ended(
        &mut self,
        started: &StartedAttempt,
        result: Option<(Answer, &Settlement)>,
        now: Millis,
    ) {
        let delivery = self.deliveries.get_mut(&started.job.delivery.row).unwrap();
        let endpoint = self.endpoints.get_mut(&delivery.endpoint).unwrap();
        endpoint.in_flight -= 1;
        self.slow.remove(&delivery.id.row);
        self.bytes.attempt_ended(delivery.id.row);
        let (Some((answer, settlement)), Some(progress)) = (result, &mut delivery.underway) else {
            delivery.underway = None;
            return;
        };
        let may_deactivate = endpoint.answered(started, answer, &self.limits, now);
        assert!(may_deactivate || settlement.disable.is_none(), "deactivated too soon");

        let policy = endpoint.settings.retry.policy();
        let mut wait = answer.retry_after.unwrap_or_default();
        assert!(settlement.attempt.probe == started.probe || answer.status == Some(429));
        if !settlement.attempt.probe {
            progress.spent += 1;
            wait = wait.max(policy.delay_for_attempt(progress.spent));
        }
        match answer.outcome() {
            Outcome::Delivered => progress.status = Status::Succeeded,
            Outcome::Retryable if progress.spent < policy.max_attempts() => {
                let Next::RetryAt(due_at) = settlement.next else { panic!("lost: not retried") };
                let wait = wait.as_millis() as Millis;
                let with_jitter = wait..=wait + wait / 10 + 2;
                assert!(with_jitter.contains(&(due_at - now)), "early or late: not {wait} ms");
                progress.not_before = due_at;
            }
            _ => progress.status = Status::Dead,
        }
    }

    pub fn recorded(&mut self, row: i64) {
        let Delivery { on_disk, underway, .. } = self.deliveries.get_mut(&row).unwrap();
        let outcome = underway.take().unwrap();
        match (on_disk.status, outcome.status) {
            _ if on_disk.round != outcome.round => {}
            (Status::Pending, Status::Pending) => *on_disk = outcome,
            (Status::Pending, status) => self.end(row, status),
            (Status::Cancelled, Status::Succeeded) => on_disk.status = Status::Succeeded,
            _ => {}
        }
    }

    /// Checks that no lane with work to do has been left waiting.
    pub fn audit(&mut self, store_is_away: bool, now: Millis) {
        let is_due = |row: &i64| {
            let delivery = &self.deliveries[row];
            delivery.underway.is_none() && delivery.on_disk.not_before <= now
        };
        let has_work: HashSet<_> = (self.lines.iter())
            .filter(|((_, key), line)| {
                line.iter().take(if key.is_some() { 1 } else { usize::MAX }).any(is_due)
            })
            .map(|((endpoint, _), _)| *endpoint)
            .collect();
        let is_crowded = self.is_crowded();
        for (row, endpoint) in &mut self.endpoints {
            endpoint.audit(has_work.contains(row) && !store_is_away, is_crowded, &self.limits, now);
        }
    }

    fn sent_to(&self, endpoint: i64) -> impl Iterator<Item = Id> {
        self.deliveries.values().filter(move |d| d.endpoint == endpoint).map(|d| d.id)
    }

    fn end(&mut self, row: i64, status: Status) {
        let delivery = self.deliveries.get_mut(&row).unwrap();
        delivery.on_disk.status = status;
        let line = self.lines.get_mut(&(delivery.endpoint, delivery.key.clone())).unwrap();
        line.retain(|waiting| *waiting != row);
    }

    fn in_flight(&self) -> usize {
        self.endpoints.values().map(|endpoint| endpoint.in_flight).sum()
    }

    /// Whether even the smallest share of the slots, or of the bytes, may be full.
    fn is_crowded(&self) -> bool {
        self.in_flight() >= self.limits.in_flight.min(self.limits.in_flight_per_tenant) / 2
            || self.bytes.is_crowded()
    }
}
