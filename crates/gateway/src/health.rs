//! Whether this node can do its work.

use crate::{Gateway, Result};

impl Gateway {
    /// Fails while publishes, or the outcomes of attempts, cannot be written, and from the first
    /// sign of damage until a restart.
    pub async fn ready(&self) -> Result<()> {
        if let Some(damage) = hookgate_store::Error::known_damage() {
            return Err(damage.into());
        }
        self.store.look_up(|tx| tx.ping()).await?;
        self.committer.failure().map_or(Ok(()), |error| Err(error.into()))
    }
}
