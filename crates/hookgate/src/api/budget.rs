//! An amount of memory that callers with a key share, of which one tenant may hold a quarter.
//!
//! Memory is reserved before it is used, and all at once. A request can therefore wait for its turn
//! without holding any, and two requests never wait for each other.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use hookgate_gateway::{Caller, Error, Kind, Result};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const TENANT_SHARES: usize = 4;
const PATIENCE: Duration = Duration::from_secs(10);
/// Memory is counted in these, since a semaphore gives out at most 2^32 at once.
const UNIT_BYTES: usize = 1024;

/// Whose share a request uses.
#[derive(Clone, Default)]
pub struct Owner {
    /// Callers that name no single tenant have one share between them.
    pub tenant: Option<Arc<str>>,
    is_portal: bool,
}

pub struct Budget {
    /// For the error, such as "request bodies".
    contents: &'static str,
    total: Pool,
    portal_shares: usize,
    most_waiting: usize,
    /// A share exists only while it is in use.
    shares: Mutex<HashMap<Option<Arc<str>>, Weak<Share>>>,
}

struct Share {
    tenant: Pool,
    /// A part of the tenant's, so that a portal user cannot hold up the tenant's own application.
    portal: Pool,
    tenant_queue: Semaphore,
    portal_queue: Semaphore,
}

#[derive(Clone)]
struct Pool {
    units: usize,
    free: Arc<Semaphore>,
}

/// So many bytes of one owner's share, not yet reserved.
#[derive(Clone)]
pub struct Claim {
    contents: &'static str,
    total: Pool,
    share: Arc<Share>,
    is_portal: bool,
    bytes: usize,
}

/// Gives the memory back when it is dropped.
pub struct Reservation {
    permits: Vec<OwnedSemaphorePermit>,
    pub claim: Claim,
}

impl Owner {
    pub fn of(caller: &Caller) -> Self {
        Self { tenant: caller.turn(), is_portal: caller.principal.kind == Kind::Portal }
    }
}

impl Budget {
    /// A tenant's portal links get one in `portal_shares` of its share. Each waiting request holds a
    /// connection, so no more than `most_waiting` of one owner may wait.
    pub fn new(
        contents: &'static str,
        bytes: usize,
        portal_shares: usize,
        most_waiting: usize,
    ) -> Self {
        let total = Pool::new(bytes.div_ceil(UNIT_BYTES));
        Self { contents, total, portal_shares, most_waiting, shares: Mutex::default() }
    }

    pub fn claim(&self, owner: Owner, bytes: usize) -> Claim {
        let mut shares = self.shares.lock();
        let share = shares.get(&owner.tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
            let units = self.total.units / TENANT_SHARES;
            let share = Arc::new(Share {
                tenant: Pool::new(units),
                portal: Pool::new(units / self.portal_shares),
                tenant_queue: Semaphore::new(self.most_waiting),
                portal_queue: Semaphore::new(self.most_waiting.div_ceil(self.portal_shares)),
            });
            shares.retain(|_, share| share.strong_count() > 0);
            shares.insert(owner.tenant, Arc::downgrade(&share));
            share
        });
        let (contents, total) = (self.contents, self.total.clone());
        Claim { contents, total, share, is_portal: owner.is_portal, bytes }
    }
}

impl Pool {
    fn new(units: usize) -> Self {
        let units = units.clamp(1, u32::MAX as usize >> 3);
        Self { units, free: Semaphore::new(units).into() }
    }

    /// What is larger than the pool takes all of it, and so goes alone.
    async fn take(&self, bytes: usize) -> OwnedSemaphorePermit {
        let units = bytes.div_ceil(UNIT_BYTES).min(self.units) as u32;
        self.free.clone().acquire_many_owned(units).await.expect("it is never closed")
    }
}

impl Claim {
    /// Fails if too many are waiting already, or if the wait is long.
    pub async fn reserve(self) -> Result<Reservation> {
        let (contents, share) = (self.contents, self.share.clone());
        let no_room = || {
            Error::overloaded(format!(
                "The memory for {contents}, or this tenant's share of it, is full. Try again shortly."
            ))
        };
        let queue = if self.is_portal { &share.portal_queue } else { &share.tenant_queue };
        let _place = queue.try_acquire().map_err(|_| no_room())?;
        tokio::time::timeout(PATIENCE, self.wait()).await.map_err(|_| no_room())
    }

    /// For work that has begun, and can no longer be refused.
    pub async fn wait(self) -> Reservation {
        // The narrowest first, so that a request that waits for its own share holds nobody else's.
        let portal = self.is_portal.then_some(&self.share.portal);
        let mut permits = Vec::new();
        for pool in portal.into_iter().chain([&self.share.tenant, &self.total]) {
            permits.push(pool.take(self.bytes).await);
        }
        Reservation { permits, claim: self }
    }
}

impl Reservation {
    pub fn lower_to(&mut self, bytes: usize) {
        for permit in &mut self.permits {
            drop(permit.split(permit.num_permits().saturating_sub(bytes.div_ceil(UNIT_BYTES))));
        }
    }
}
