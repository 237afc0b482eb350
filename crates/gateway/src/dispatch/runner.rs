//! The scheduler does no I/O, so the runner does it instead. It is the task that tells the
//! scheduler what has happened, and starts the attempts and reads that the scheduler asks for. In a
//! cluster, it also restricts the scheduler to the endpoints that this node has leased.

use std::{sync::Arc, time::Duration};

use hookgate_store::{Committed, Committer, Millis, Next, Settlement, now};
use tokio::time::Instant;

use super::{
    clock::Clock,
    inbox::{Ended, Inbox, Input, InputSender},
    loading::LoadRequest,
    observe,
    scheduler::{Action, Scheduler},
    started::StartedAttempt,
    workers::Workers,
};
use crate::{
    cluster::{Cluster, Leases},
    complaints::Complaints,
    config::Config,
    database::Database,
    journal::Journal,
    metrics::Metrics,
    send::Sending,
    signals::{Membership, Signal},
    vault::Vault,
};

/// How long a stopping node waits for a store that cannot take its last outcomes.
const LAST_WRITE_PATIENCE: Duration = Duration::from_secs(5);
/// So that a step of the wall clock is noticed soon.
const LONGEST_SLEEP: Millis = 1000;

/// What the dispatcher uses of the rest of the gateway.
pub(crate) struct Dispatcher {
    pub config: Arc<Config>,
    pub vault: Arc<Vault>,
    pub database: Database,
    pub committer: Arc<Committer>,
    pub sending: Arc<Sending>,
    /// `None` on SQLite.
    pub cluster: Option<Arc<Cluster>>,
    pub journal: Arc<Journal>,
    pub metrics: Arc<Metrics>,
    pub complaints: Complaints,
}

impl Dispatcher {
    /// Returns after [`Signal::Stop`], once the attempts under way have ended and been recorded.
    pub async fn run(self, inbox: Inbox) {
        run(self, inbox).await;
    }
}

struct Runner {
    shared: Arc<Dispatcher>,
    inbox: InputSender,
    scheduler: Scheduler,
    /// `None` on SQLite, where every lane is this process's.
    leases: Option<Leases>,
    workers: Workers,
    /// Outcomes that have not been handed to the committer yet.
    settlements: Vec<Settlement>,
    /// How many it has been handed, and has not yet written.
    unwritten: usize,
    clock: Clock,
    stopping: bool,
}

async fn run(shared: Dispatcher, mut inbox: Inbox) {
    let mut runner = Runner {
        scheduler: Scheduler::new(shared.config.limits),
        leases: shared.cluster.as_ref().map(|_| Leases::default()),
        workers: Workers::start(&shared.sending, &inbox.sender),
        settlements: Vec::new(),
        unwritten: 0,
        clock: Clock::new(),
        stopping: false,
        inbox: inbox.sender,
        shared: shared.into(),
    };
    let (mut inputs, mut actions) = (Vec::new(), Vec::new());
    let mut alarm = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
    let mut give_up_at = None;
    loop {
        tokio::select! {
            biased;
            _ = inbox.receiver.recv_many(&mut inputs, 1024) => {}
            () = &mut alarm => {}
        }
        let mut now = runner.clock.now();
        for input in inputs.drain(..) {
            runner.take(input, &mut now);
        }
        runner.act(&mut actions, now);

        if runner.stopping && runner.scheduler.in_flight() == 0 {
            let give_up_at = *give_up_at.get_or_insert(Instant::now() + LAST_WRITE_PATIENCE);
            if runner.scheduler.is_empty() || Instant::now() >= give_up_at {
                return;
            }
        }
        let wait = runner
            .scheduler
            .next_deadline()
            .map_or(LONGEST_SLEEP, |at| (at - now).clamp(0, LONGEST_SLEEP));
        let lease_end = runner.leases.as_ref().and_then(Leases::valid_until);
        let wake_at = lease_end
            .into_iter()
            .fold(Instant::now() + Duration::from_millis(wait as u64), Instant::min);
        if alarm.is_elapsed() || wake_at < alarm.deadline() {
            alarm.as_mut().reset(wake_at);
        }
    }
}

impl Runner {
    fn take(&mut self, input: Input, time: &mut Millis) {
        let now = *time;
        match input {
            Input::Signal(signal) => self.hear(signal, now),
            Input::Loaded(endpoint, loaded) => {
                let loaded = loaded.inspect_err(|error| {
                    self.shared.complaints.complain("cannot read an endpoint's queue", error)
                });
                self.scheduler.loaded(endpoint, loaded.ok(), now);
            }
            Input::AttemptsEnded(attempts) => self.attempts_ended(attempts, now),
            Input::QueueShifted => *time = self.adopt_clock_step(now),
        }
    }

    fn attempts_ended(&mut self, attempts: Vec<Ended>, now: Millis) {
        let Dispatcher { config, journal, metrics, .. } = &*self.shared;
        let earlier = self.settlements.len();
        for (started, finished) in attempts {
            let settlement = self.scheduler.attempt_ended(&started, finished, fastrand::f64(), now);
            let Some(settlement) = settlement else { continue };
            metrics.observe(started.job.due_at, &settlement);
            observe::log(&started, &settlement, &config.limits);
            self.settlements.push(settlement);
        }
        observe::count(journal, &self.settlements[earlier..]);
    }

    fn hear(&mut self, signal: Signal, now: Millis) {
        match signal {
            Signal::Committed(committed) => self.committed(committed, now),
            Signal::Queued(endpoint) => {
                if self.takes(endpoint) {
                    self.scheduler.wake(endpoint, now, 0);
                }
            }
            Signal::Announced(endpoints) => {
                endpoints.into_iter().for_each(|endpoint| self.found(endpoint, now, 0))
            }
            Signal::Waiting(lanes) => lanes
                .iter()
                .for_each(|lane| self.found(lane.endpoint, lane.due_at, lane.tenant_version)),
            Signal::LaneChanged(endpoint) if self.holds(endpoint) => {
                self.scheduler.invalidate(endpoint, now)
            }
            Signal::LaneChanged(endpoint) => self.found(endpoint, now, 0),
            Signal::TenantChanged(tenant_id) => {
                self.scheduler.invalidate_tenant(tenant_id.as_deref(), now)
            }
            Signal::Membership(membership) => self.rebalance(membership, now),
            Signal::Leases { released, leased } => self.leases_changed(released, leased, now),
            Signal::Stop => {
                self.stopping = true;
                self.scheduler
                    .endpoints()
                    .into_iter()
                    .for_each(|endpoint| self.retire(endpoint, now));
                let leased = self.leases.iter().flat_map(Leases::all).collect::<Vec<_>>();
                leased.into_iter().for_each(|endpoint| self.retire(endpoint, now));
            }
        }
    }

    fn committed(&mut self, Committed { queued, settled, took }: Committed, now: Millis) {
        self.shared.metrics.commit_seconds.observe(took.as_secs_f64());
        self.unwritten -= settled.len();
        settled.iter().for_each(|settlement| self.scheduler.recorded(settlement, now));
        for job in queued.jobs {
            if self.takes(job.endpoint) {
                self.scheduler.offer(job, now);
            }
        }
        for (endpoint, due_at) in queued.wakes {
            if self.takes(endpoint) {
                self.scheduler.wake(endpoint, due_at, 0);
            }
        }
    }

    fn holds(&self, endpoint: i64) -> bool {
        !self.stopping && self.leases.as_ref().is_none_or(|leases| leases.holds(endpoint))
    }

    /// For work that this node queued: whether to send it from here. If not, it is passed on.
    fn takes(&self, endpoint: i64) -> bool {
        let holds = self.holds(endpoint);
        if let Some(cluster) = self.shared.cluster.as_ref().filter(|_| !holds) {
            cluster.pass_on(endpoint);
        }
        holds
    }

    /// For work that was found in the store, or announced to all.
    fn found(&mut self, endpoint: i64, due_at: Millis, tenant_version: i64) {
        if self.holds(endpoint) {
            self.scheduler.wake(endpoint, due_at, tenant_version);
        } else if let (Some(cluster), Some(leases)) = (&self.shared.cluster, &self.leases)
            && leases.should_lease(endpoint)
        {
            cluster.lease(endpoint);
        }
    }

    fn leases_changed(&mut self, released: Vec<i64>, leased: Vec<i64>, now: Millis) {
        self.leases.iter_mut().for_each(|leases| leases.released(&released));
        for endpoint in leased {
            let Some(leases) = &mut self.leases else { return };
            match leases.add(endpoint) {
                None => {}
                Some(true) if !self.stopping => self.scheduler.wake(endpoint, now, 0),
                Some(_) => self.retire(endpoint, now),
            }
        }
    }

    fn rebalance(&mut self, membership: Membership, now: Millis) {
        let Some(leases) = &mut self.leases else { return };
        if leases.node().is_some_and(|node| node != membership.node) {
            self.workers.abandon_all();
        }
        leases.update(membership).into_iter().for_each(|endpoint| self.retire(endpoint, now));
    }

    fn retire(&mut self, endpoint: i64, now: Millis) {
        self.leases.iter_mut().for_each(|leases| leases.begin_release(endpoint));
        self.scheduler.retire(endpoint, now);
    }

    fn act(&mut self, actions: &mut Vec<Action>, now: Millis) {
        // Another node may be about to take over, and two attempts must never overlap.
        let lease_is_valid =
            self.leases.as_ref().is_none_or(|leases| leases.valid_until().is_some());
        if !lease_is_valid && self.scheduler.in_flight() > 0 {
            self.workers.abandon_all();
        }
        self.scheduler.poll(now, lease_is_valid && !self.clock.has_stepped(), actions);
        for action in actions.drain(..) {
            match action {
                Action::Start(started) => {
                    let node = self.leases.as_ref().and_then(Leases::node);
                    self.workers.add(StartedAttempt { node, ..started });
                }
                Action::Load(request) => {
                    drop(tokio::spawn(load(self.shared.clone(), self.inbox.clone(), request)))
                }
                Action::Retired(endpoint) => {
                    self.shared.cluster.iter().for_each(|cluster| cluster.release(endpoint))
                }
            }
        }
        self.workers.hand_over();
        if self.clock.has_stepped() {
            self.shift_queue_once_written();
        } else if !self.settlements.is_empty() {
            self.unwritten += self.settlements.len();
            self.shared.committer.settle(self.settlements.drain(..));
        }
        self.shared.metrics.in_flight.set(self.scheduler.in_flight() as i64);
    }

    /// Outcomes are held back meanwhile, so that each retry's time is moved exactly once.
    fn shift_queue_once_written(&mut self) {
        let Some(by) = (self.unwritten == 0).then(|| self.clock.step_to_apply()).flatten() else {
            return;
        };
        tracing::warn!(milliseconds = by, "the clock has stepped; waits keep their length");
        let (shared, endpoints) = (self.shared.clone(), self.scheduler.endpoints());
        let inbox = self.inbox.clone();
        tokio::spawn(async move {
            let shift =
                shared.database.store.write(move |tx| tx.shift_queue(&endpoints, by, now()));
            if let Err(error) = shift.await {
                shared.complaints.complain("cannot move the queue's times with the clock", error);
            }
            let _ = inbox.send(Input::QueueShifted);
        });
    }

    /// Returns the new time.
    fn adopt_clock_step(&mut self, now: Millis) -> Millis {
        let by = self.clock.adopt_step();
        self.scheduler.shift(by, now + by);
        for settlement in &mut self.settlements {
            if let Next::RetryAt(due_at) = &mut settlement.next {
                *due_at += by;
            }
        }
        now + by
    }
}

async fn load(shared: Arc<Dispatcher>, inbox: InputSender, request: LoadRequest) {
    let (endpoint, inside) = (request.endpoint, shared.clone());
    let loaded = async {
        shared
            .database
            .store
            .look_up(move |tx| {
                request.read(tx, &inside.config, &inside.vault.master_key, &inside.vault.ids, now())
            })
            .await
    };
    let _ = inbox.send(Input::Loaded(endpoint, loaded.await));
}
