//! The heartbeat that keeps this node's lease, and ends those of dead nodes.

use hookgate_store::Tx;
use tokio::time::Instant;

use super::{Membership, News};
use crate::{Error, Gateway, Result, dispatch::Signal};

pub(super) async fn keep(gateway: Gateway) {
    let Some(cluster) = &gateway.cluster else { return };
    let lease = gateway.config.lease;
    let mut in_touch_since = Instant::now();
    loop {
        let _ = tokio::time::timeout(lease / 10, cluster.members_changed.notified()).await;
        // After an outage every lease has expired. The living get time to renew theirs first.
        if let Err(error) = renew(&gateway, in_touch_since.elapsed() >= lease / 3).await {
            gateway.complain("cannot renew this node's lease", &error);
            in_touch_since = Instant::now();
        }
    }
}

pub(super) async fn renew(gateway: &Gateway, may_expel: bool) -> Result<()> {
    let Some(cluster) = &gateway.cluster else { return Ok(()) };
    let (before, leaving) = {
        let state = cluster.state.lock();
        (state.membership.clone(), state.leaving)
    };
    let (known, lease, started) = (before.clone(), gateway.config.lease, Instant::now());
    let master_key = gateway.master_key.clone();
    let beat = move |tx: &Tx| {
        let mut node = known.as_ref().map(|membership| membership.node);
        // Its own lease first, so that it never expels itself.
        if let Some(id) = node
            && !tx.heartbeat(id, lease, leaving)?
        {
            tracing::warn!(
                "this node was silent for too long, and its work has moved; it joins again"
            );
            node = None;
        }
        if node.is_none() && !master_key.fits_in(tx)? {
            return Err(Error::internal(
                "the master key was rotated: restart this node with the new one",
            ));
        }
        let node = node.map_or_else(|| tx.join(lease), Ok)?;
        let expelled = if may_expel { tx.expel_expired_nodes()? } else { 0 };
        let nodes = tx.nodes()?;
        let has_come_or_gone = known
            .is_none_or(|known| known.node != node || (leaving && known.nodes.contains(&node)));
        if expelled > 0 || has_come_or_gone {
            tx.announce(&News::Members.encode())?;
        }
        Ok(Membership { node, nodes, valid_until: started + lease * 4 / 5 })
    };
    let membership = gateway.store.coordinate(beat).await?;

    let changed = before.is_none_or(|before| before.nodes != membership.nodes);
    if changed {
        tracing::info!(
            node = membership.node,
            nodes = membership.nodes.len(),
            "the cluster has changed"
        );
    }
    // Under the lock, so that the dispatcher hears of leases and memberships in their true order.
    let mut state = cluster.state.lock();
    state.membership = Some(membership.clone());
    gateway.signals.send(Signal::Membership(membership));
    if changed {
        cluster.poll_now.notify_one();
    }
    Ok(())
}
