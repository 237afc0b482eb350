//! The world stands in for the runner, the committer and the network. All that they do becomes
//! events on a virtual clock.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use hookgate_store::{AttemptRecord, Committed, Job, Millis, Queued, Session, Settlement, Tx};

use super::{
    SECOND,
    ledger::Ledger,
    receiver::{Answer, Receiver},
};
use crate::{
    Config, Limits, MasterKey,
    dispatch::{
        loading::{LoadRequest, Loaded},
        scheduler::{Action, Scheduler},
        started::StartedAttempt,
    },
    send::Finished,
};

const BUSY_LOOP: usize = 10_000;

pub enum Event {
    /// A load reads its snapshot, and reports it as `Loaded` some time later.
    Load(LoadRequest),
    Loaded(i64, Option<Loaded>),
    /// `None` if the attempt was abandoned before anything was sent.
    AttemptEnded(StartedAttempt, Option<Answer>),
    Commit,
    Committed(Committed),
    Queued(i64),
    LaneChanged(i64),
    TaskStep,
}

pub struct World {
    pub now: Millis,
    pub random: Rng,
    pub config: Config,
    pub master_key: MasterKey,
    pub ledger: Ledger,
    /// Reads and commits are slow at times, and some fail.
    pub is_unreliable: bool,
    /// What a stored byte weighs for the scheduler, so that large jobs cost the run nothing.
    pub byte_weight: usize,
    pub store_away_until: Millis,
    pub audit_every: Millis,
    /// Small, so that a task takes several steps.
    pub task_rows: usize,
    store: Session,
    scheduler: Scheduler,
    events: BTreeMap<(Millis, u64), Event>,
    events_made: u64,
    unwritten: Vec<Settlement>,
    last_report_at: Millis,
    audit_at: Millis,
    is_taking_steps: bool,
}

impl World {
    pub fn new(seed: u64, limits: Limits) -> Self {
        let now = 1_800_000_000_000;
        Self {
            now,
            random: Rng::with_seed(seed),
            config: Config {
                public_url: String::new(),
                admin_key_is_generated: true,
                allow_http: false,
                allow_loopback: false,
                egress_allow: Vec::new(),
                header_prefix: Default::default(),
                default_retry: "default".parse().unwrap(),
                default_retry_on: crate::RetryOn::Transient,
                default_format: crate::Format::NextPdf,
                validate_messages: crate::ValidateMessages::Off,
                portal_transforms: false,
                retention: crate::Retention {
                    history: Duration::MAX,
                    payloads: None,
                    audit: Duration::MAX,
                },
                traces: None,
                held_bytes: 0,
                held_for: Duration::ZERO,
                lease: Duration::MAX,
                limits,
            },
            master_key: MasterKey::generate().parse().unwrap(),
            ledger: Ledger::new(limits),
            is_unreliable: false,
            byte_weight: 1,
            store_away_until: 0,
            audit_every: SECOND,
            store: Session::in_memory(super::payload_key()).unwrap(),
            scheduler: Scheduler::new(limits),
            events: BTreeMap::new(),
            events_made: 0,
            unwritten: Vec::new(),
            last_report_at: now,
            audit_at: now,
            task_rows: 7,
            is_taking_steps: false,
        }
    }

    pub fn store<T>(&mut self, work: impl FnOnce(&Tx) -> hookgate_store::Result<T>) -> T {
        self.store.write(work).unwrap()
    }

    pub fn has_lanes(&self) -> bool {
        !self.scheduler.is_empty()
    }

    pub fn run_for(&mut self, time: Millis) {
        let (end, mut steps_this_instant) = (self.now + time, 0);
        loop {
            self.act();
            let event_at = self.events.first_key_value().map(|((at, _), _)| *at);
            let next = event_at.into_iter().chain(self.scheduler.next_deadline());
            let next = next.fold(self.audit_at, Millis::min).max(self.now);
            if next > end {
                self.now = end;
                return;
            }
            steps_this_instant = if next == self.now { steps_this_instant + 1 } else { 0 };
            assert!(steps_this_instant < BUSY_LOOP, "the scheduler is in a busy loop");
            self.now = next;
            if event_at == Some(next) {
                let (_, event) = self.events.pop_first().unwrap();
                self.handle(event);
            } else if next >= self.audit_at {
                self.audit_at = next + self.audit_every;
                self.ledger.audit(next < self.store_away_until, next);
            }
        }
    }

    /// Like `kill -9`: only the store is left.
    pub fn restart(&mut self) {
        self.events.clear();
        self.unwritten.clear();
        self.scheduler = Scheduler::new(self.config.limits);
        let rows = self.ledger.endpoint_rows();
        let records = self.store(|tx| tx.endpoints(&rows));
        self.ledger.restarted(&records);
        self.is_taking_steps = false;
        self.run_tasks();
        for lane in self.store(|tx| tx.waiting_lanes()) {
            self.scheduler.wake(lane.endpoint, lane.due_at, lane.tenant_version);
        }
    }

    /// Takes one step after another, for as long as any task is running.
    pub fn run_tasks(&mut self) {
        if !std::mem::replace(&mut self.is_taking_steps, true) {
            self.soon(Event::TaskStep);
        }
    }

    /// News of a write reaches the scheduler late, but in the order of the writes.
    pub fn report(&mut self, event: Event) {
        self.last_report_at = self.last_report_at.max(self.now + self.delay());
        self.schedule(self.last_report_at - self.now, event);
    }

    fn act(&mut self) {
        let mut actions = Vec::new();
        self.scheduler.poll(self.now, true, &mut actions);
        for action in actions {
            match action {
                Action::Start(started) => {
                    let receiver = self.ledger.started(&started, self.now);
                    let answer = self.answer(&started, receiver);
                    let after = answer.map_or(1, |answer| answer.after);
                    self.schedule(after, Event::AttemptEnded(started, answer));
                }
                Action::Load(request) => self.soon(Event::Load(request)),
                Action::Retired(endpoint) => panic!("lane {endpoint} retired unasked"),
            }
        }
    }

    fn answer(&mut self, started: &StartedAttempt, receiver: Receiver) -> Option<Answer> {
        let payload_is_unreadable = started.job.payload.is_none() && self.store_fails();
        let timeout = (started.endpoint.settings.timeout_seconds * 1000.0) as Millis;
        (!payload_is_unreadable).then(|| receiver.answer(timeout, &mut self.random))
    }

    fn handle(&mut self, event: Event) {
        let now = self.now;
        match event {
            Event::Load(request) => {
                let endpoint = request.endpoint;
                let loaded = (!self.store_fails()).then(|| self.load(request));
                self.soon(Event::Loaded(endpoint, loaded));
            }
            Event::Loaded(endpoint, loaded) => self.scheduler.loaded(endpoint, loaded, now),
            Event::AttemptEnded(started, answer) => self.end_attempt(&started, answer),
            Event::Commit if self.store_fails() => self.schedule(200, Event::Commit),
            Event::Commit => self.commit(),
            Event::Committed(Committed { mut queued, settled, .. }) => {
                self.weigh(&mut queued.jobs);
                settled.iter().for_each(|settlement| self.scheduler.recorded(settlement, now));
                queued.jobs.into_iter().for_each(|job| self.scheduler.offer(job, now));
                queued.wakes.into_iter().for_each(|(row, at)| self.scheduler.wake(row, at, 0));
            }
            Event::TaskStep if self.store_fails() => self.schedule(200, Event::TaskStep),
            Event::TaskStep if self.take_task_step() => self.soon(Event::TaskStep),
            Event::TaskStep => self.is_taking_steps = false,
            Event::Queued(endpoint) => self.scheduler.wake(endpoint, now, 0),
            Event::LaneChanged(endpoint) => {
                self.scheduler.invalidate(endpoint, now);
                self.ledger.endpoint(endpoint).unheard_changes -= 1;
            }
        }
    }

    fn load(&mut self, request: LoadRequest) -> Loaded {
        let now = self.now;
        let mut loaded = self
            .store
            .write(|tx| request.read(tx, &self.config, &self.master_key, &tx.id_key()?, now))
            .unwrap();
        self.weigh(&mut loaded.found.jobs);
        loaded
    }

    fn weigh(&self, jobs: &mut [Job]) {
        jobs.iter_mut().for_each(|job| job.size *= self.byte_weight);
    }

    fn end_attempt(&mut self, started: &StartedAttempt, answer: Option<Answer>) {
        let finished = answer.map(|answer| Finished {
            outcome: answer.outcome(),
            unknown_host: false,
            is_cancelled: false,
            retry_after: answer.retry_after,
            record: AttemptRecord {
                started_at: self.now - answer.after,
                duration_ms: answer.after,
                http_status: answer.status,
                ..AttemptRecord::default()
            },
            is_own_event: false,
            message_uid: None,
            concerns_endpoint: true,
        });
        let settlement =
            self.scheduler.attempt_ended(started, finished, self.random.f64(), self.now);
        self.ledger.attempt_ended(started, answer.zip(settlement.as_ref()), self.now);
        if settlement.is_some() && self.unwritten.is_empty() {
            self.soon(Event::Commit);
        }
        self.unwritten.extend(settlement);
    }

    fn commit(&mut self) {
        let (settled, now) = (std::mem::take(&mut self.unwritten), self.now);
        let mut queued = Queued::default();
        // A commit whose fate is unknown is made again, and only the second is heard of.
        let times = if self.is_unreliable && self.random.u8(..20) == 0 { 2 } else { 1 };
        for _ in 0..times {
            queued = Queued::default();
            self.store(|tx| tx.settle(&Vec::from_iter(&settled), now, &mut queued));
        }
        for settlement in &settled {
            self.ledger.recorded(settlement.delivery);
            if settlement.disable.is_some() && !self.record(settlement.endpoint).active {
                self.ledger.deactivated(settlement.endpoint);
                self.run_tasks();
            }
        }
        self.report(Event::Committed(Committed { queued, settled, took: Duration::ZERO }));
    }

    fn store_fails(&mut self) -> bool {
        self.now < self.store_away_until || (self.is_unreliable && self.random.u8(..40) == 0)
    }

    fn delay(&mut self) -> Millis {
        let is_late = self.is_unreliable && self.random.u8(..6) == 0;
        self.random.i64(0..if is_late { 200 } else { 4 })
    }

    fn soon(&mut self, event: Event) {
        let delay = self.delay();
        self.schedule(delay, event);
    }

    fn schedule(&mut self, after: Millis, event: Event) {
        self.events_made += 1;
        self.events.insert((self.now + after, self.events_made), event);
    }
}
