//! Several nodes on one PostgreSQL.

mod agreement;
mod connecting;
mod failover;
mod following;
mod hosts;
mod limits;
mod outages;
mod outbox;
mod pooling;
pub mod postgres;
mod proxy;
mod restoring;
mod set_up;
mod upkeep;

use std::{
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use self::proxy::Proxy;
use crate::{
    durability::{Traffic, untimed},
    support::*,
};

/// A lease that outlasts any test, so that one which passes never waited for its end.
const ENDLESS: &str = "10m";

struct Cluster {
    nodes: Vec<Server>,
    install: Install,
    lease: &'static str,
}

impl Cluster {
    fn of(size: usize, lease: &'static str) -> Self {
        Self::on(Database::create(), lease).with_nodes(size)
    }

    fn on(database: Database, lease: &'static str) -> Self {
        Self { nodes: Vec::new(), install: Install::on(Some(database)), lease }
    }

    fn with_nodes(mut self, count: usize) -> Self {
        for _ in 0..count {
            self.nodes.push(self.start_node(&self.database().url));
        }
        self
    }

    fn start_node(&self, database_url: &str) -> Server {
        self.install.start(&["--dev", "--lease", self.lease, "--database-url", database_url])
    }

    fn database(&self) -> &Database {
        self.install.database.as_ref().unwrap()
    }

    #[track_caller]
    fn number(&self, query: &str) -> usize {
        self.database().sql(query).unwrap()[0].parse().unwrap()
    }

    #[track_caller]
    fn await_members(&self, count: usize) {
        wait_until(&format!("there are {count} members"), || {
            self.number("SELECT count(*) FROM hookgate.nodes") == count
        });
    }

    /// Traffic through all nodes, once each of them sends a part of it.
    #[track_caller]
    fn under_load(&self) -> Traffic {
        let traffic = Traffic::start(&self.nodes);
        wait_until("every node sends", || {
            self.number("SELECT count(DISTINCT node) FROM hookgate.leases") == self.nodes.len()
        });
        traffic.flows_for(30);
        traffic
    }

    /// Makes `count` calls at the same moment, spread over the nodes.
    fn at_once<T: Send>(&self, count: usize, call: impl Fn(&Api) -> T + Sync) -> Vec<T> {
        let turn = AtomicUsize::new(0);
        at_once(count, || call(&self.nodes[turn.fetch_add(1, SeqCst) % self.nodes.len()]))
    }
}

/// A cluster whose first `size` nodes reach the database through the proxy.
fn behind_proxy(size: usize, lease: &'static str) -> (Cluster, Proxy) {
    let mut cluster = Cluster::of(0, lease);
    let proxy = Proxy::to(&cluster.database().url);
    cluster.nodes = (0..size).map(|_| cluster.start_node(&proxy.url)).collect();
    (cluster, proxy)
}

fn message() -> Value {
    json!({"event_type": "invoice.paid", "data": {}})
}
