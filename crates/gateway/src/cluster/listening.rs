//! This task hears what other nodes announce, and warns if announcements do not get through.

use std::time::Duration;

use hookgate_store::{Listener, Store};

use super::node::{Node, RECONNECT_AFTER};
use crate::{news::News, signals::Signal};

const ECHO_PATIENCE: Duration = Duration::from_secs(5);

pub(super) async fn run(Node { database, signals, .. }: Node) {
    loop {
        if let Ok(mut listener) = database.store.listen().await {
            // Anything may have changed while this node was not listening.
            signals.send(Signal::TenantChanged(None));
            database.announcer.hear(News::Members);
            let mut heard = test_hearing(&database.store, &mut listener).await;
            while let Some(text) = heard {
                News::decode(&text).into_iter().for_each(|news| database.announcer.hear(news));
                heard = listener.next().await;
            }
        }
        tokio::time::sleep(RECONNECT_AFTER).await;
    }
}

/// A pooler in transaction mode accepts `LISTEN` and then drops what it brings. So the node makes
/// an announcement on another connection, which it should hear. Returns the first that it hears.
async fn test_hearing(store: &Store, listener: &mut Listener) -> Option<String> {
    if store.coordinate(|tx| tx.announce(&News::Members.encode())).await.is_ok() {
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
