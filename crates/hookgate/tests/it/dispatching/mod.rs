//! The dispatcher and the upkeep around it.
//!
//! A limit is tested against a [`Gate`], and a wait only for being long enough, so that a busy
//! machine cannot fail them.

mod breaker;
mod changes;
mod clock;
mod intake;
mod limits;
mod replay;
mod reports;
mod retention;
mod store_trouble;
mod waits;

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use serde_json::{Value, json};

use crate::support::*;

/// A receiver that keeps every request waiting until it is opened.
struct Gate {
    receiver: Receiver,
    status: Arc<OnceLock<u16>>,
}

impl Gate {
    fn new() -> Self {
        let status = Arc::new(OnceLock::new());
        let awaited = status.clone();
        Self { receiver: Receiver::scripted(move |_| Answer::Status(*awaited.wait())), status }
    }

    fn open(&self, status: u16) {
        self.status.get_or_init(|| status);
    }

    /// Waits until it holds this many requests, and no more come.
    #[track_caller]
    fn holds(&self, count: usize) {
        self.await_requests(count);
        self.stays_at(count);
    }
}

impl Deref for Gate {
    type Target = Receiver;

    fn deref(&self) -> &Receiver {
        &self.receiver
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open(200);
    }
}

#[track_caller]
fn await_health(api: &Api, endpoint: &str, status: &str) -> Value {
    eventually(&format!("the endpoint is {status}"), || {
        let endpoint = api.get(&format!("/endpoints/{endpoint}")).expect(200);
        Some(endpoint["health"].clone()).filter(|health| health["status"] == status)
    })
}
