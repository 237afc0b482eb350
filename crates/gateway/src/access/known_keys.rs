//! The keys that this node knows without asking the store: its admin key, and the keys that open
//! `/metrics`. Metrics matter most while the store is away, when no key can be looked up.

use std::{collections::HashMap, sync::Arc, time::Duration};

use hookgate_store::{AdminKeyState, Store, Tx};
use parking_lot::RwLock;
use tokio::sync::Notify;

use super::{Principal, Right};
use crate::{
    error::Result,
    vault::{DataKey, sha256},
};

/// For a change on another node whose announcement was lost.
const POLL_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct KnownKeys {
    admin_hash: [u8; 32],
    admin_digest: Vec<u8>,
    known: RwLock<Known>,
    changed: Notify,
}

#[derive(Default)]
struct Known {
    /// `None` once another node has started with a new one.
    admin: Option<Arc<Principal>>,
    for_metrics: HashMap<Vec<u8>, Arc<Principal>>,
}

impl KnownKeys {
    pub fn new(admin_key: &str, data_key: &DataKey) -> Self {
        Self {
            admin_hash: sha256(admin_key),
            admin_digest: data_key.digest(admin_key),
            known: RwLock::default(),
            changed: Notify::new(),
        }
    }

    pub fn read(&self, tx: &Tx) -> Result<()> {
        let mut known = Known::default();
        if tx.admin_key_state(&self.admin_digest)? == AdminKeyState::Current {
            known.admin = Some(Principal::admin(self.admin_digest.clone()).into());
        }
        for (record, hash) in tx.shared_keys()? {
            let principal = Principal::of_key(tx, record)?;
            if principal.require(Right::Metrics).is_ok() {
                known.for_metrics.insert(hash, principal.into());
            }
        }
        *self.known.write() = known;
        Ok(())
    }

    pub(super) fn admin(&self, hash: &[u8; 32]) -> Option<Arc<Principal>> {
        aws_lc_rs::constant_time::verify_slices_are_equal(hash, &self.admin_hash).ok()?;
        self.known.read().admin.clone()
    }

    pub(super) fn for_metrics(&self, hash: &[u8; 32]) -> Option<Arc<Principal>> {
        self.known.read().for_metrics.get(hash.as_slice()).cloned()
    }

    /// A key was made or revoked, here or on another node.
    pub(super) fn read_again(&self) {
        self.changed.notify_one();
    }

    pub async fn keep_current(self: Arc<Self>, store: Store) {
        let mut has_failed = false;
        loop {
            let changed = self.changed.notified();
            if store.is_clustered() || has_failed {
                let _ = tokio::time::timeout(POLL_EVERY, changed).await;
            } else {
                changed.await;
            }
            let this = self.clone();
            has_failed = store.look_up(move |tx| this.read(tx)).await.is_err();
        }
    }
}
