//! The pool keeps idle connections, up to a limit on their number and their age.
//!
//! It reuses the newest connection to an address first, so those that are not needed grow old and
//! are closed. A full pool drops its oldest. The task that closes old connections runs only while
//! the pool has any.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::connection::Connection;
use crate::{TlsIdentity, egress::Target};

/// The host is part of the key because the certificate was checked for it. So is the identity,
/// or one tenant could send through a connection that another's client certificate has opened.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PoolKey {
    tls: bool,
    host: Arc<str>,
    address: SocketAddr,
    identity: Option<[u8; 32]>,
}

impl PoolKey {
    pub(super) fn new(target: &Target, ip: IpAddr, identity: Option<&TlsIdentity>) -> Self {
        let identity = identity.map(|identity| identity.digest);
        Self {
            tls: target.tls,
            host: target.host.clone(),
            address: (ip, target.port).into(),
            identity,
        }
    }

    pub(super) fn ip(&self) -> IpAddr {
        self.address.ip()
    }
}

pub(crate) struct Pool {
    shelf: Arc<Mutex<Shelf>>,
    capacity: usize,
    idle_timeout: Duration,
}

/// Connections are numbered as they are put back, so both orders are oldest first.
#[derive(Default)]
struct Shelf {
    by_age: BTreeMap<u64, Idle>,
    by_key: HashMap<PoolKey, VecDeque<u64>, foldhash::fast::RandomState>,
    last_number: u64,
    reaper: Option<JoinHandle<()>>,
}

struct Idle {
    key: PoolKey,
    since: Instant,
    connection: Connection,
}

impl Pool {
    pub(crate) fn new(capacity: usize, idle_timeout: Duration) -> Self {
        Self { shelf: Arc::default(), capacity, idle_timeout }
    }

    pub(super) fn take(&self, key: &PoolKey) -> Option<Connection> {
        self.shelf.lock().remove(key, VecDeque::pop_back)
    }

    pub(super) fn put(&self, key: PoolKey, connection: Connection) {
        let idle = Idle { key, since: Instant::now(), connection };
        let mut shelf = self.shelf.lock();
        shelf.insert(idle);
        let evicted = (shelf.by_age.len() > self.capacity).then(|| shelf.remove_oldest());
        // A reaper also ends with its runtime, which a sender may outlive.
        if shelf.reaper.as_ref().is_none_or(JoinHandle::is_finished) {
            shelf.reaper = Some(tokio::spawn(reap(Arc::downgrade(&self.shelf), self.idle_timeout)));
        }
        // Closing a socket is a system call, so it happens outside the lock.
        drop(shelf);
        drop(evicted);
    }
}

impl Shelf {
    fn insert(&mut self, idle: Idle) {
        self.last_number += 1;
        self.by_key.entry(idle.key.clone()).or_default().push_back(self.last_number);
        self.by_age.insert(self.last_number, idle);
    }

    fn remove(
        &mut self,
        key: &PoolKey,
        pick: fn(&mut VecDeque<u64>) -> Option<u64>,
    ) -> Option<Connection> {
        let numbers = self.by_key.get_mut(key)?;
        let number = pick(numbers)?;
        if numbers.is_empty() {
            self.by_key.remove(key);
        }
        Some(self.by_age.remove(&number)?.connection)
    }

    fn remove_oldest(&mut self) -> Option<Connection> {
        let key = self.by_age.values().next()?.key.clone();
        self.remove(&key, VecDeque::pop_front)
    }
}

async fn reap(shelf: Weak<Mutex<Shelf>>, idle_timeout: Duration) {
    while let Some(wait) = shelf.upgrade().and_then(|shelf| close_expired(&shelf, idle_timeout)) {
        sleep(wait).await;
    }
}

/// Returns the time until the next connection expires, or retires the reaper if there is none.
fn close_expired(shelf: &Mutex<Shelf>, idle_timeout: Duration) -> Option<Duration> {
    // Declared before the lock is taken, so dropped after it is released.
    let mut expired = Vec::new();
    let mut shelf = shelf.lock();
    while let Some(oldest) = shelf.by_age.values().next() {
        match idle_timeout.saturating_sub(oldest.since.elapsed()) {
            Duration::ZERO => expired.push(shelf.remove_oldest()),
            remaining => return Some(remaining),
        }
    }
    shelf.reaper = None;
    None
}
