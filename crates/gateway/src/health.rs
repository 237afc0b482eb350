//! Whether this node can do its work.

use crate::{Gateway, Result};

impl Gateway {
    /// Fails while publishes, or the outcomes of attempts, cannot be written.
    pub async fn ready(&self) -> Result<()> {
        self.store.look_up(|tx| tx.ping()).await?;
        self.committer.failure().map_or(Ok(()), |error| Err(error.into()))
    }
}
