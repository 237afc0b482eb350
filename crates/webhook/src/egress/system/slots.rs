//! How many look-ups may run at once, in all and for one tenant.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(super) const IN_ALL: usize = 512;
pub(super) const FOR_A_TENANT: usize = 64;

pub(super) struct Slots {
    all: Arc<Semaphore>,
    /// A share lives only while one of its look-ups runs or waits.
    shares: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// The right to run one look-up, until it is dropped.
pub(super) type Slot = [OwnedSemaphorePermit; 2];

impl Default for Slots {
    fn default() -> Self {
        Self { all: Arc::new(Semaphore::new(IN_ALL)), shares: Mutex::default() }
    }
}

impl Slots {
    /// A tenant queues for its own share first, so its backlog is never in another tenant's way.
    pub(super) async fn take(&self, tenant: &str) -> Slot {
        let permit = async |of: Arc<Semaphore>| of.acquire_owned().await.expect("never closed");
        [permit(self.share_of(tenant)).await, permit(self.all.clone()).await]
    }

    fn share_of(&self, tenant: &str) -> Arc<Semaphore> {
        let mut shares = self.shares.lock();
        shares.get(tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
            shares.retain(|_, share| share.strong_count() > 0);
            let share = Arc::new(Semaphore::new(FOR_A_TENANT));
            shares.insert(tenant.to_owned(), Arc::downgrade(&share));
            share
        })
    }
}
