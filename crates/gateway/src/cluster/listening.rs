//! Hears what other nodes announce, and says so if announcements do not get through.

use std::time::Duration;

use hookgate_store::Listener;

use super::{News, RECONNECT_AFTER};
use crate::Gateway;

const ECHO_PATIENCE: Duration = Duration::from_secs(5);

pub(super) async fn run(gateway: Gateway) {
    loop {
        if let Ok(mut listener) = gateway.store.listen().await {
            gateway.assume_everything_changed();
            let mut heard = test_hearing(&gateway, &mut listener).await;
            while let Some(text) = heard {
                News::decode(&text).into_iter().for_each(|news| gateway.hear(news));
                heard = listener.next().await;
            }
        }
        tokio::time::sleep(RECONNECT_AFTER).await;
    }
}

/// A pooler in transaction mode accepts `LISTEN` and then drops what it brings. So the node makes
/// an announcement on another connection, which it should hear. Returns the first that it hears.
async fn test_hearing(gateway: &Gateway, listener: &mut Listener) -> Option<String> {
    if gateway.store.coordinate(|tx| tx.announce(&News::Members.encode())).await.is_ok() {
        if let Ok(heard) = tokio::time::timeout(ECHO_PATIENCE, listener.next()).await {
            return heard;
        }
        tracing::warn!(
            "PostgreSQL's notifications do not reach this node, as happens when a connection \
             pooler in transaction mode drops LISTEN. Work from other nodes and the outbox waits \
             for the next poll: connect directly, or through a pool in session mode"
        );
    }
    listener.next().await
}
