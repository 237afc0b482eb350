//! Several nodes on one PostgreSQL.
//!
//! Nodes lease endpoints, not deliveries. Only the holder sends, so concurrency, rate, order and
//! breaker hold for the cluster with the very scheduler that runs on SQLite. Each endpoint has a
//! home among the live nodes; a node that holds one whose home is elsewhere lets its attempts end
//! and releases it. Announcements make all this quick, and polling makes it certain.

mod courier;
mod holdings;
mod listening;
mod membership;
mod news;

use std::{collections::BTreeSet, time::Duration};

pub(crate) use holdings::{Holdings, Membership};
pub(crate) use news::News;
use parking_lot::Mutex;
use tokio::{sync::Notify, task::JoinSet, time::Instant};

use crate::{Gateway, Result, dispatch::Signal};

const POLL_EVERY: Duration = Duration::from_secs(2);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

/// What the rest of the gateway asks of the cluster's tasks. Repeated requests merge.
#[derive(Default)]
pub(crate) struct Cluster {
    state: Mutex<State>,
    errands_waiting: Notify,
    members_changed: Notify,
    poll_now: Notify,
}

#[derive(Default)]
struct State {
    membership: Option<Membership>,
    leaving: bool,
    errands: Errands,
}

#[derive(Default, Clone)]
struct Errands {
    pass_on: BTreeSet<i64>,
    lease: BTreeSet<i64>,
    release: BTreeSet<i64>,
    news: BTreeSet<News>,
}

impl Errands {
    fn merge(&mut self, other: Self) {
        self.pass_on.extend(other.pass_on);
        self.lease.extend(other.lease);
        self.release.extend(other.release);
        self.news.extend(other.news);
    }
}

impl Cluster {
    /// There is work for an endpoint that this node does not hold.
    pub fn pass_on(&self, endpoint: i64) {
        self.add_errand(|errands| errands.pass_on.insert(endpoint));
    }

    pub fn lease(&self, endpoint: i64) {
        self.add_errand(|errands| errands.lease.insert(endpoint));
    }

    pub fn release(&self, endpoint: i64) {
        self.add_errand(|errands| errands.release.insert(endpoint));
    }

    pub fn begin_leaving(&self) {
        self.state.lock().leaving = true;
        self.members_changed.notify_one();
    }

    fn put_back(&self, errands: Errands) {
        self.state.lock().errands.merge(errands);
        self.errands_waiting.notify_one();
    }

    fn add_errand(&self, add: impl FnOnce(&mut Errands) -> bool) {
        if add(&mut self.state.lock().errands) {
            self.errands_waiting.notify_one();
        }
    }
}

/// Joins the cluster, and starts the tasks that keep this node in it.
pub(crate) async fn start(gateway: &Gateway, tasks: &mut JoinSet<()>) -> Result<()> {
    membership::renew(gateway, false).await?;
    tasks.spawn(membership::keep(gateway.clone()));
    tasks.spawn(courier::run(gateway.clone()));
    tasks.spawn(listening::run(gateway.clone()));
    tasks.spawn(poll(gateway.clone()));
    Ok(())
}

/// Frees all of this node's endpoints at once.
pub(crate) async fn leave(gateway: &Gateway) -> Result<()> {
    let membership =
        gateway.cluster.as_ref().and_then(|cluster| cluster.state.lock().membership.take());
    let Some(Membership { node, .. }) = membership else { return Ok(()) };
    Ok(gateway
        .store
        .coordinate(move |tx| tx.leave(node).and_then(|()| tx.announce(&News::Members.encode())))
        .await?)
}

/// Finds the work that no announcement told of.
async fn poll(gateway: Gateway) {
    let Some(cluster) = &gateway.cluster else { return };
    loop {
        let started = Instant::now();
        if let Ok(waiting) = gateway.store.look_up(|tx| tx.waiting_lanes()).await {
            gateway.signals.send(Signal::Waiting(waiting));
            gateway.outbox_filled.notify_one();
        }
        // With very many lanes waiting, polling still takes only a small part of the time.
        let pause = (20 * started.elapsed()).clamp(POLL_EVERY, 5 * POLL_EVERY);
        let _ = tokio::time::timeout(pause, cluster.poll_now.notified()).await;
    }
}
