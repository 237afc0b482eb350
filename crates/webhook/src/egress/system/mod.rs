//! This resolver asks the C library, and caches the answers briefly.
//!
//! Only the C library follows all of `resolv.conf` and `nsswitch.conf`, so only it finds the same
//! hosts as other programs on the machine. Its call blocks and cannot be cancelled. So each look-up
//! has its own thread, which still counts toward the limit on look-ups after its attempt has timed
//! out. Tokio's blocking threads would not do, because a runtime waits for them when it shuts down.

mod getaddrinfo;
mod slots;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use futures_util::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::getaddrinfo::Answer;
use self::slots::{Slot, Slots};
use super::DynResolver;

/// The C library gives no TTL, so answers are kept only long enough to serve a busy endpoint.
const KEEP_ADDRESSES: Duration = Duration::from_secs(4);
const KEEP_NO_SUCH_NAME: Duration = Duration::from_secs(1);

pub(crate) struct SystemResolver {
    look_up: Arc<dyn Fn(&str) -> Answer + Send + Sync>,
    names: Arc<Mutex<Names>>,
    slots: Slots,
}

#[derive(Default)]
struct Names {
    entries: HashMap<String, Entry>,
    /// The number of entries at which the expired ones are next removed.
    sweep_at: usize,
}

#[derive(Clone)]
enum Entry {
    /// Everyone who needs the name meanwhile waits for this one look-up.
    Running(Shared<oneshot::Receiver<Answer>>),
    Known {
        addresses: Vec<IpAddr>,
        until: Instant,
    },
}

impl Default for SystemResolver {
    fn default() -> Self {
        Self::calling(getaddrinfo::look_up)
    }
}

impl SystemResolver {
    fn calling(look_up: impl Fn(&str) -> Answer + Send + Sync + 'static) -> Self {
        Self { look_up: Arc::new(look_up), names: Arc::default(), slots: Slots::default() }
    }

    async fn resolve(&self, host: &str, tenant: &str) -> io::Result<Vec<IpAddr>> {
        let current = self.names.lock().current(host);
        let entry = match current {
            Some(entry) => entry,
            // Boxed, so that the usual answer from the cache needs only a small future.
            None => self.start(host, Box::pin(self.slots.take(tenant)).await)?,
        };
        match entry {
            Entry::Known { addresses, .. } => Ok(addresses),
            Entry::Running(answer) => {
                answer.await.map_err(io::Error::other)?.map_err(io::Error::other)
            }
        }
    }

    /// Starts a look-up, unless another attempt did while this one waited for its slot.
    fn start(&self, host: &str, slot: Slot) -> io::Result<Entry> {
        let (sender, receiver) = oneshot::channel();
        let entry = Entry::Running(receiver.shared());
        {
            let mut names = self.names.lock();
            if let Some(entry) = names.current(host) {
                return Ok(entry);
            }
            names.insert(host, entry.clone());
        }
        let (look_up, names, name) = (self.look_up.clone(), self.names.clone(), host.to_owned());
        let thread = thread::Builder::new().name("dns".into()).spawn(move || {
            let answer = look_up(&name);
            names.lock().record(&name, &answer);
            drop(slot);
            let _ = sender.send(answer);
        });
        thread.inspect_err(|_| drop(self.names.lock().entries.remove(host)))?;
        Ok(entry)
    }
}

impl DynResolver for SystemResolver {
    fn resolve_for<'a>(
        &'a self,
        host: &'a str,
        tenant: &'a str,
    ) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(self.resolve(host, tenant))
    }

    fn forget(&self, host: &str) {
        let mut names = self.names.lock();
        if let Some(Entry::Known { .. }) = names.entries.get(host) {
            names.entries.remove(host);
        }
    }
}

impl Names {
    fn current(&self, host: &str) -> Option<Entry> {
        self.entries.get(host).filter(|entry| entry.is_current(Instant::now())).cloned()
    }

    /// A failure is not kept, so the next attempt asks again.
    fn record(&mut self, host: &str, answer: &Answer) {
        self.entries.remove(host);
        if let Ok(addresses) = answer.clone() {
            let keep = if addresses.is_empty() { KEEP_NO_SUCH_NAME } else { KEEP_ADDRESSES };
            self.insert(host, Entry::Known { addresses, until: Instant::now() + keep });
        }
    }

    fn insert(&mut self, host: &str, entry: Entry) {
        if self.entries.len() >= self.sweep_at {
            let now = Instant::now();
            self.entries.retain(|_, entry| entry.is_current(now));
            self.sweep_at = 2 * self.entries.len();
        }
        self.entries.insert(host.to_owned(), entry);
    }
}

impl Entry {
    fn is_current(&self, now: Instant) -> bool {
        match self {
            Self::Running(_) => true,
            Self::Known { until, .. } => now < *until,
        }
    }
}

#[cfg(test)]
mod tests;
