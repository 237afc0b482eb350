//! This module keeps refused requests, so that they can be recovered with a corrected secret.
//!
//! It encrypts them, and keeps them within a limit on their total size. The next commit of genuine
//! events has to sync whatever was written before it, so they are written at a limited pace.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hookgate_store::{HeldBudget, HeldRequest, Millis, PayloadKey, Store, now};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{
    request::{Inbound, owner},
    waiting::{Unwritten, Waiting},
};
use crate::{complaints::Complaints, config::Config, error::Result, threads::work_on};

/// How much may wait in memory to be written.
const MEMORY_BYTES: usize = 64 << 20;
/// The next commit of genuine events has to sync whatever was written before it.
const BYTES_A_SECOND: f64 = (8 << 20) as f64;
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// By then another node has written what it took in just now, unless that was a flood.
const OTHER_NODES_WRITE_WITHIN: Duration = Duration::from_millis(300);
const STOPPING_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Holding {
    store: Store,
    config: Arc<Config>,
    key: PayloadKey,
    budget: HeldBudget,
    waiting: Mutex<Waiting>,
    arrived: Notify,
    written: Notify,
    is_stopping: AtomicBool,
}

impl Holding {
    pub fn new(store: Store, config: Arc<Config>, key: PayloadKey) -> Arc<Self> {
        let in_all = if config.held_for.is_zero() { 0 } else { config.held_bytes };
        let budget = HeldBudget { in_all, per_source: in_all / 4 };
        let in_memory = HeldBudget {
            in_all: budget.in_all.min(MEMORY_BYTES),
            per_source: budget.per_source.min(MEMORY_BYTES),
        };
        let waiting = Waiting::new(in_memory).into();
        let (arrived, written, is_stopping) = Default::default();
        Arc::new(Self { store, config, key, budget, waiting, arrived, written, is_stopping })
    }

    pub fn hold(&self, source: i64, request: &Inbound, arrived_at: Millis) {
        if request.body.len() < self.budget.per_source {
            let bytes = work_on(request.body.len(), || request.to_bytes(&self.config.public_url));
            self.waiting.lock().add(Unwritten { source, arrived_at, bytes });
            self.arrived.notify_one();
        }
    }

    /// `None` if it has expired, or was damaged in the store.
    pub fn open(&self, held: &HeldRequest) -> Option<Inbound> {
        let request = Inbound::of_held(&self.key, held, &self.config.public_url);
        request.filter(|_| held.arrived_at >= self.cutoff())
    }

    /// Waits at most `patience` until the store has what this node has held of the source so far.
    pub async fn wait_until_written(&self, source: i64, patience: Duration) {
        let through = self.waiting.lock().added();
        self.wait_until(patience, |waiting| !waiting.has_unwritten(source, through)).await;
    }

    /// The same for all nodes, as far as that can be had without asking them.
    pub async fn wait_for_all_nodes(&self, source: i64, patience: Duration) {
        if self.store.is_clustered() {
            sleep(OTHER_NODES_WRITE_WITHIN).await;
        }
        self.wait_until_written(source, patience).await;
    }

    /// Before a stop. No traffic is left that the pace would protect.
    pub async fn finish_writing(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.wait_until(STOPPING_PATIENCE, Waiting::is_empty).await;
    }

    async fn wait_until(&self, patience: Duration, is_done: impl Fn(&Waiting) -> bool) {
        let waiting = async {
            loop {
                let written = self.written.notified();
                if is_done(&self.waiting.lock()) {
                    return;
                }
                written.await;
            }
        };
        let _ = timeout(patience, waiting).await;
    }

    pub async fn keep_writing(self: Arc<Self>, complaints: Complaints) {
        let mut pause = Duration::ZERO;
        loop {
            let step = self.waiting.lock().next_step();
            self.written.notify_waiters();
            self.rest(std::mem::take(&mut pause)).await;
            if step.is_empty() {
                self.arrived.notified().await;
                continue;
            }
            let bytes: usize = step.iter().map(|request| request.bytes.len()).sum();
            let step = work_on(bytes, || self.seal(step));
            loop {
                match self.write(step.clone()).await {
                    Ok(true) => break,
                    Ok(false) => self.rest(SHORTEST_PAUSE).await,
                    Err(error) => {
                        complaints.complain("cannot hold refused requests", error);
                        sleep(PAUSE_AFTER_FAILURE).await;
                    }
                }
            }
            pause = Duration::from_secs_f64(bytes as f64 / BYTES_A_SECOND).max(SHORTEST_PAUSE);
        }
    }

    /// Drops what has expired, and what a lowered budget has no room for.
    pub async fn trim(&self) -> Result<()> {
        let (budget, cutoff) = (self.budget, self.cutoff());
        if self.store.look_up(|tx| tx.count_held_requests(None)).await? > 0 {
            while !self
                .store
                .write_unsynced(move |tx| tx.trim_held_requests(budget, cutoff))
                .await?
            {
                sleep(SHORTEST_PAUSE).await;
            }
        }
        Ok(())
    }

    fn seal(&self, step: Vec<Unwritten>) -> Arc<[HeldRequest]> {
        let seal = |Unwritten { source, arrived_at, bytes }| {
            let sealed = self.key.seal_in_place(&owner(source, arrived_at), bytes);
            HeldRequest { source, arrived_at, sealed }
        };
        step.into_iter().map(seal).collect()
    }

    /// False if it has only made some room so far.
    async fn write(&self, step: Arc<[HeldRequest]>) -> Result<bool> {
        let budget = self.budget;
        Ok(self.store.write_unsynced(move |tx| tx.hold_requests(&step, budget)).await?)
    }

    async fn rest(&self, pause: Duration) {
        if !pause.is_zero() && !self.is_stopping.load(Ordering::Relaxed) {
            sleep(pause).await;
        }
    }

    fn cutoff(&self) -> Millis {
        now().saturating_sub(self.config.held_for.as_millis().try_into().unwrap_or(Millis::MAX))
    }
}
