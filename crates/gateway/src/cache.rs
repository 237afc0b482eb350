//! A cache of recently read configuration, so that most requests cost no read.
//!
//! Its owner forgets entries when news of a change arrives. News from another node can be lost, so
//! an entry is also trusted only for a short time.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::Arc,
    time::{Duration, Instant},
};

use hookgate_store::{Store, Tx};
use parking_lot::RwLock;
use tokio::sync::Semaphore;

use crate::error::{Error, Result};

/// How long a change on another node can go unnoticed, if its announcement is lost.
pub(crate) const FRESH_FOR: Duration = Duration::from_secs(3);

/// An entry outlives its freshness by this much, as proof that its key is a real one.
const REMEMBERED: Duration = Duration::from_secs(600);

pub(crate) struct Cache<K, V> {
    fresh_for: Duration,
    state: RwLock<State<K, V>>,
    /// Unknown keys are looked up one at a time, so that a flood of guesses delays only itself.
    unknown_keys: Semaphore,
}

struct State<K, V> {
    entries: HashMap<K, (Instant, Arc<V>)>,
    /// What was read before this may have been changed since.
    forgotten_at: Instant,
}

impl<K: Hash + Eq + Clone + Send + Sync + 'static, V: Send + Sync + 'static> Cache<K, V> {
    pub fn new(fresh_for: Duration) -> Arc<Self> {
        let state = State { entries: HashMap::new(), forgotten_at: Instant::now() };
        Arc::new(Self { fresh_for, state: state.into(), unknown_keys: Semaphore::new(1) })
    }

    /// The cached value if it is fresh and `usable`, else what `load` finds.
    pub async fn get(
        self: &Arc<Self>,
        store: &Store,
        key: &K,
        usable: impl Fn(&V) -> bool + Send + 'static,
        load: impl FnOnce(&Tx, &K) -> Result<Option<V>> + Send + 'static,
    ) -> Result<Option<Arc<V>>> {
        if let Some(value) = self.fresh(key).filter(|value| usable(value)) {
            return Ok(Some(value));
        }
        let is_unknown = !self.state.read().entries.contains_key(key);
        let _turn = if is_unknown {
            Some(self.unknown_keys.acquire().await.map_err(Error::internal)?)
        } else {
            None
        };
        let (cache, key) = (self.clone(), key.clone());
        store.look_up(move |tx| cache.get_in(tx, key, usable, load)).await
    }

    /// The same inside a transaction, which must not have read anything that it could be behind on.
    pub fn get_in(
        &self,
        tx: &Tx,
        key: K,
        usable: impl Fn(&V) -> bool,
        load: impl FnOnce(&Tx, &K) -> Result<Option<V>>,
    ) -> Result<Option<Arc<V>>> {
        // Of many callers who missed together, only the first has to read.
        if let Some(value) = self.fresh(&key).filter(|value| usable(value)) {
            return Ok(Some(value));
        }
        let started = Instant::now();
        let value = load(tx, &key)?.map(Arc::new);
        let mut state = self.state.write();
        match &value {
            Some(value) if state.forgotten_at < started => {
                state.entries.insert(key, (started, value.clone()))
            }
            _ => state.entries.remove(&key),
        };
        Ok(value)
    }

    pub fn forget(&self, outdated: impl Fn(&K, &V) -> bool) {
        let mut state = self.state.write();
        state.entries.retain(|key, (_, value)| !outdated(key, value));
        state.forgotten_at = Instant::now();
    }

    pub fn drop_unused(&self) {
        self.state
            .write()
            .entries
            .retain(|_, (read_at, _)| read_at.elapsed() < self.fresh_for + REMEMBERED);
    }

    pub fn fresh(&self, key: &K) -> Option<Arc<V>> {
        let state = self.state.read();
        let (read_at, value) = state.entries.get(key)?;
        (read_at.elapsed() < self.fresh_for).then(|| value.clone())
    }
}
