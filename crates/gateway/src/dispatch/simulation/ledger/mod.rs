//! The ledger keeps its own record of every delivery, and checks the invariants against it. It
//! takes nothing from the scheduler's state, so that a bug there cannot hide itself.

mod bytes;
mod endpoint;

use std::collections::{BTreeMap, HashMap, HashSet};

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
    /// The messages for which their endpoint has no delivery yet, with its row.
    missed: BTreeMap<i64, (i64, Message)>,
    /// For each endpoint and ordering key.
    lines: HashMap<(i64, String), Line>,
    /// Deliveries in flight to endpoints that were known to be slow.
    slow: HashSet<i64>,
    bytes: Bytes,
}

struct Message {
    row: i64,
    key: String,
    deliver_at: Millis,
}

#[derive(Default)]
struct Line {
    /// The pending deliveries, by their messages' rows: in the order accepted.
    pending: BTreeMap<i64, i64>,
    /// Those that had been tried when an earlier one was queued, and so may stay ahead of it.
    ahead: HashSet<i64>,
    /// Attempts whose outcome is not yet on disk, and whether each began in order.
    underway: HashMap<i64, bool>,
}

struct Delivery {
    id: Id,
    endpoint: i64,
    message: Message,
    /// A deactivation cancelled it.
    is_interrupted: bool,
    on_disk: Progress,
    /// From the start of an attempt until its outcome is on disk.
    underway: Option<Progress>,
}

#[derive(Clone, Copy)]
struct Progress {
    round: i64,
    spent: u32,
    is_tried: bool,
    not_before: Millis,
    status: Status,
}

impl Delivery {
    fn line(&self) -> (i64, String) {
        (self.endpoint, self.message.key.clone())
    }
}

impl Line {
    /// Those of which one must go next, if the endpoint is ordered.
    fn firsts(&self) -> impl Iterator<Item = &i64> {
        self.pending.values().take(1).chain(&self.ahead)
    }
}

impl Ledger {
    pub fn new(limits: Limits) -> Self {
        let (poison, endpoints, deliveries, missed, lines, slow, bytes) = Default::default();
        let (attempts, deactivations, longest_probe_gap) = (0, 0, 0);
        Self {
            poison,
            attempts,
            deactivations,
            longest_probe_gap,
            limits,
            endpoints,
            deliveries,
            missed,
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

    pub fn dead(&self, endpoint: i64) -> Vec<Id> {
        self.sent_to(endpoint).filter(|id| self.status(*id) == Status::Dead).collect()
    }

    pub fn interrupted(&self, endpoint: i64) -> Vec<Id> {
        self.sent_to(endpoint).filter(|id| self.deliveries[&id.row].is_interrupted).collect()
    }

    pub fn missed(&self, endpoint: i64) -> Vec<i64> {
        self.missed.iter().filter(|(_, (to, _))| *to == endpoint).map(|(row, _)| *row).collect()
    }

    pub fn published(&mut self, row: i64, endpoint: i64, key: String, deliver_at: Millis) {
        self.missed.insert(row, (endpoint, Message { row, key, deliver_at }));
    }

    pub fn queued(&mut self, id: Id, message: i64, endpoint: i64) {
        let (_, message) = self.missed.remove(&message).expect("duplicate: a second delivery");
        let on_disk = Progress {
            round: 0,
            spent: 0,
            is_tried: false,
            not_before: 0,
            status: Status::Pending,
        };
        let delivery =
            Delivery { id, endpoint, message, is_interrupted: false, on_disk, underway: None };
        self.deliveries.insert(id.row, delivery);
        self.resent(id);
    }

    pub fn cancelled(&mut self, delivery: Id) {
        self.end(delivery.row, Status::Cancelled);
    }

    /// It goes before all that were accepted after it, unless they have been tried.
    pub fn resent(&mut self, id: Id) {
        let delivery = self.deliveries.get_mut(&id.row).unwrap();
        let (round, not_before) = (delivery.on_disk.round + 1, delivery.message.deliver_at);
        delivery.on_disk =
            Progress { round, spent: 0, is_tried: false, not_before, status: Status::Pending };
        delivery.is_interrupted = false;
        let (line, position) = (delivery.line(), delivery.message.row);
        let line = self.lines.entry(line).or_default();
        let later = line.pending.range(position..).map(|(_, row)| *row);
        line.ahead.extend(later.filter(|row| self.deliveries[row].on_disk.is_tried));
        line.pending.insert(position, id.row);
    }

    pub fn ended_by_deactivation(&mut self, id: Id, status: Status) {
        let delivery = self.deliveries.get_mut(&id.row).unwrap();
        assert!(!self.endpoints[&delivery.endpoint].active, "lost: ended while active");
        assert_ne!(status, Status::Succeeded, "lost: it left the queue unmarked");
        delivery.is_interrupted = status == Status::Cancelled;
        self.end(id.row, status);
    }

    pub fn deactivated(&mut self, endpoint: i64) {
        self.deactivations += usize::from(std::mem::take(&mut self.endpoint(endpoint).active));
    }

    pub fn restarted(&mut self, records: &[EndpointRecord]) {
        self.slow.clear();
        self.bytes = Bytes::default();
        self.deliveries.values_mut().for_each(|delivery| delivery.underway = None);
        self.lines.values_mut().for_each(|line| line.underway.clear());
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
        let line = self.lines.get_mut(&delivery.line()).unwrap();
        if endpoint.unheard_changes == 0 {
            let expected = (Status::Pending, started.job.round);
            assert_eq!((on_disk.status, on_disk.round), expected, "duplicate: it has finished");
            if endpoint.settings.ordered {
                assert!(line.firsts().any(|first| *first == row), "order: {row} overtook another");
                assert!(!line.underway.values().any(|it| *it), "order: the last has no reply yet");
            }
        }
        line.underway.insert(row, started.endpoint.settings.ordered);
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
            self.lines.get_mut(&delivery.line()).unwrap().underway.remove(&delivery.id.row);
            return;
        };
        let may_deactivate = endpoint.answered(started, answer, &self.limits, now);
        assert!(may_deactivate || settlement.disable.is_none(), "deactivated too soon");

        progress.is_tried = true;
        let policy = endpoint.settings.retry.backoff().unwrap();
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
        let delivery = self.deliveries.get_mut(&row).unwrap();
        self.lines.get_mut(&delivery.line()).unwrap().underway.remove(&row);
        let Delivery { on_disk, underway, is_interrupted, .. } = delivery;
        let outcome = underway.take().unwrap();
        match (on_disk.status, outcome.status) {
            _ if on_disk.round != outcome.round => {}
            (Status::Pending, Status::Pending) => *on_disk = outcome,
            (Status::Pending, status) => self.end(row, status),
            (_, Status::Succeeded) => {
                (on_disk.status, *is_interrupted) = (Status::Succeeded, false)
            }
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
            .filter(|((endpoint, _), line)| match self.endpoints[endpoint].settings.ordered {
                true => {
                    line.underway.is_empty()
                        && !line.pending.is_empty()
                        && line.firsts().all(is_due)
                }
                false => line.pending.values().any(is_due),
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
        let line = self.lines.get_mut(&delivery.line()).unwrap();
        line.pending.remove(&delivery.message.row);
        line.ahead.remove(&row);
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
