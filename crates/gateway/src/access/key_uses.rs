//! When each key was last used.
//!
//! It must not cost a request a write. So a use is noted only when the key is read from the store,
//! which happens every few seconds, and the notes are written now and then.

use std::collections::HashMap;

use hookgate_store::{Millis, Store, Tx, now};
use parking_lot::Mutex;

use crate::Result;

#[derive(Default)]
pub(crate) struct KeyUses {
    unwritten: Mutex<HashMap<i64, Millis>>,
    /// Held until the notes are written, so that a reader who writes them first sees all.
    writing: tokio::sync::Mutex<()>,
}

impl KeyUses {
    pub(super) fn note(&self, key: i64) {
        self.unwritten.lock().insert(key, now());
    }

    pub async fn write(&self, store: &Store) -> Result<()> {
        let _writing = self.writing.lock().await;
        let uses = Vec::from_iter(std::mem::take(&mut *self.unwritten.lock()));
        for some in uses.chunks(200).map(<[_]>::to_vec) {
            let write =
                move |tx: &Tx| some.iter().try_for_each(|&(key, at)| tx.note_key_use(key, at));
            store.write_unsynced(write).await?;
        }
        Ok(())
    }
}
