//! Outcomes that come twice, late, or from a node that has no say any more.

use std::{sync::mpsc, time::Duration};

use hookgate_store::{
    AttemptRecord, Committed, Committer, DEFAULT_TENANT, EndpointRecord, Health, Id, NewMessage,
    Next, Notice, Notices, OutboxOrder, Queued, Result, Settlement, Status, Store, Target, Tx, now,
};

use crate::support::*;

/// A store with one pending delivery.
struct Pending {
    store: Store,
    endpoint: i64,
    delivery: Id,
    place: Place,
}

/// All that an outcome can change.
#[derive(Debug, PartialEq)]
struct State {
    status: Status,
    attempts: usize,
    dead_letters: i64,
    failures: i64,
    active: bool,
    /// Those written since the last look.
    notices: Vec<String>,
}

impl Pending {
    fn new() -> Self {
        let place = Place::new();
        let store = place.open().unwrap();
        let publish = |tx: &Tx| -> Result<_> {
            let target = add_endpoint(tx)?;
            let (endpoint, targets) = (target.endpoint, vec![target]);
            let new = NewMessage { targets: targets.into(), ..message("invoice.paid", "1") };
            let published = tx.publish(&[&[new]], now(), &mut Queued::default())?.remove(0);
            Ok((endpoint, published.unwrap()[0].deliveries[0].0))
        };
        let (endpoint, delivery) = wait(store.write(publish)).unwrap();
        Self { store, endpoint, delivery, place }
    }

    fn write<T: Send + 'static>(&self, work: impl FnOnce(&Tx) -> Result<T> + Send + 'static) -> T {
        wait(self.store.write(work)).unwrap()
    }

    /// A first attempt that changes all that it can.
    fn outcome(&self, next: Next) -> Settlement {
        let notice = |event_type| Some(Box::new(Notice { event_type, data: "{}".into() }));
        Settlement {
            node: None,
            tenant_id: DEFAULT_TENANT.into(),
            endpoint: self.endpoint,
            ordered: false,
            urgent: false,
            delivery: self.delivery.row,
            attempt: AttemptRecord { round: 1, number: 1, ..AttemptRecord::default() },
            spent: 1,
            next,
            health: Some(Health { failures: 1, ..Health::default() }),
            disable: Some("it is gone".into()),
            notices: Notices {
                audited: None,
                dead: notice("dead").filter(|_| next == Next::Dead),
                breaker: notice("failing"),
                disabled: notice("disabled"),
            },
        }
    }

    fn settle(&self, outcome: Settlement) -> State {
        self.write(move |tx| tx.settle(&[&outcome], now(), &mut Queued::default()));
        self.state()
    }

    fn state(&self) -> State {
        let (endpoint, delivery) = (self.endpoint, self.delivery);
        self.write(move |tx| {
            let EndpointRecord { active, health, .. } = tx.endpoints(&[endpoint])?.remove(0);
            let notices = tx.next_in_outbox(DEFAULT_TENANT)?;
            tx.remove_from_outbox(&notices.iter().map(|entry| entry.row).collect::<Vec<_>>())?;
            Ok(State {
                status: tx.delivery(delivery)?.unwrap().status,
                attempts: tx.attempts(delivery.row, 10)?.len(),
                dead_letters: tx.backlog(None)?.dead_letters,
                failures: health.failures,
                active,
                notices: notices.into_iter().map(|entry| entry.content.event_type).collect(),
            })
        })
    }
}

#[test]
fn an_outcome_written_twice_changes_nothing_the_second_time() {
    for (next, status, dead_letters) in [
        (Next::Succeeded, Status::Succeeded, 0),
        (Next::RetryAt(now()), Status::Pending, 0),
        (Next::Dead, Status::Dead, 1),
    ] {
        let pending = Pending::new();
        let once = State {
            status,
            attempts: 1,
            dead_letters,
            failures: 1,
            active: false,
            notices: vec![],
        };
        let mut first = pending.settle(pending.outcome(next));
        assert_eq!(first.notices.drain(..).count() as i64, 2 + dead_letters);
        assert_eq!(first, once);
        assert_eq!(pending.settle(pending.outcome(next)), once);
    }
}

#[test]
fn an_outcome_from_before_a_resend_tells_of_its_endpoint_and_leaves_the_delivery_pending() {
    let pending = Pending::new();
    let (endpoint, rows) = (pending.endpoint, [pending.delivery.row]);
    pending
        .write(move |tx| tx.cancel(endpoint, &rows).and(tx.requeue(endpoint, false, &rows, now())));
    let state = pending.settle(pending.outcome(Next::Dead));
    assert_eq!((state.status, state.attempts, state.dead_letters), (Status::Pending, 1, 0));
    assert_eq!(state.notices, ["failing", "disabled"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_the_outcome_of_an_expelled_node_changes_nothing() {
    let pending = Pending::new();
    let [expelled, member] =
        [0, 3600].map(|s| pending.write(move |tx| tx.join(Duration::from_secs(s))));
    assert_eq!(pending.write(|tx| tx.expel_expired_nodes()), 1);
    assert_eq!(pending.place.database().sql("SELECT count(*) FROM hookgate.nodes").unwrap(), ["1"]);
    let from = |node| Settlement { node: Some(node), ..pending.outcome(Next::Dead) };
    let before = pending.state();
    assert_eq!(pending.settle(from(expelled)), before);
    assert_eq!(pending.settle(from(member)).status, Status::Dead);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_an_outcome_is_written_beside_a_stuck_commit_but_reported_after_it() {
    let pending = Pending::new();
    let database = pending.place.database();
    let (report, reports) = mpsc::channel();
    let observer = move |Committed { queued, settled, .. }| {
        _ = report.send((queued.jobs.len(), settled.len()));
    };
    let committer = Committer::start(&pending.store, observer).unwrap();
    let (endpoint, delivery) = (pending.endpoint, pending.delivery);
    let ((locked, is_locked), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let hold_the_endpoints_lock =
        move |tx: &Tx| tx.cancel(endpoint, &[]).map(|_| _ = (locked.send(()), released.recv()));
    let targets = vec![Target { endpoint, endpoint_id: "one".into(), ordered: true }];

    std::thread::scope(|scope| {
        scope.spawn(|| wait(pending.store.upkeep(hold_the_endpoints_lock)).unwrap());
        is_locked.recv().unwrap();
        // The outcome leaves notices in the outbox, which this message need not wait for.
        let outbox = OutboxOrder::Behind;
        let stuck = NewMessage { targets: targets.into(), outbox, ..message("stuck", "1") };
        scope.spawn(|| wait(committer.publish(vec![stuck])).unwrap().unwrap());
        let waiters = "SELECT pid::text FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
        eventually(|| !database.sql(waiters).unwrap().is_empty());

        committer.settle([pending.outcome(Next::Succeeded)]);
        let status = || wait(pending.store.look_up(move |tx| tx.delivery(delivery))).unwrap();
        eventually(|| status().unwrap().status == Status::Succeeded);
        drop(release);
    });
    wait(committer.close());
    assert_eq!(Vec::from_iter(reports.try_iter()), [(1, 0), (0, 1)]);
}
