//! What the rest of the gateway asks of the cluster's tasks.
//!
//! The dispatcher must never wait for the database. So a request is only noted here, repeated
//! requests merge, and a task carries out many of them in one transaction.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{news::News, signals::Membership};

#[derive(Default)]
pub(crate) struct Cluster {
    pub(super) state: Mutex<State>,
    pub(super) requests_waiting: Notify,
    pub(super) members_changed: Notify,
    pub(super) poll_now: Notify,
}

#[derive(Default)]
pub(super) struct State {
    pub membership: Option<Membership>,
    pub leaving: bool,
    pub requests: Requests,
}

#[derive(Default, Clone)]
pub(super) struct Requests {
    pub pass_on: BTreeSet<i64>,
    pub lease: BTreeSet<i64>,
    pub release: BTreeSet<i64>,
    pub news: BTreeSet<News>,
}

impl Cluster {
    /// There is work for an endpoint that this node does not hold.
    pub fn pass_on(&self, endpoint: i64) {
        self.request(|requests| requests.pass_on.insert(endpoint));
    }

    pub fn lease(&self, endpoint: i64) {
        self.request(|requests| requests.lease.insert(endpoint));
    }

    pub fn release(&self, endpoint: i64) {
        self.request(|requests| requests.release.insert(endpoint));
    }

    pub fn announce(&self, news: &News) {
        self.request(|requests| requests.news.insert(news.clone()));
    }

    pub fn begin_leaving(&self) {
        self.state.lock().leaving = true;
        self.members_changed.notify_one();
    }

    pub(super) fn hear(&self, news: &News) {
        if *news == News::Members {
            self.members_changed.notify_one();
            self.poll_now.notify_one();
        }
    }

    pub(super) fn put_back(&self, failed: Requests) {
        self.request(|requests| {
            requests.pass_on.extend(failed.pass_on);
            requests.lease.extend(failed.lease);
            requests.release.extend(failed.release);
            requests.news.extend(failed.news);
            true
        });
    }

    /// `add` returns whether it added anything new.
    fn request(&self, add: impl FnOnce(&mut Requests) -> bool) {
        if add(&mut self.state.lock().requests) {
            self.requests_waiting.notify_one();
        }
    }
}
