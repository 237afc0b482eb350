//! A regular heartbeat renews this node's membership of the cluster, and with it the node's leases.
//! It also ends the leases of nodes that have gone silent, so that their endpoints can move.

use std::time::Duration;

use hookgate_store::Tx;
use tokio::time::Instant;

use super::node::Node;
use crate::{
    error::{Error, Result},
    news::News,
    signals::{Membership, Signal},
    vault::MasterKey,
};

/// However long the lease, a node soon notices a failover or a newer schema.
const LONGEST_PAUSE: Duration = Duration::from_millis(1500);

pub(super) async fn keep(this: Node) {
    let (cluster, lease) = (&this.cluster, this.lease);
    let mut in_touch_since = Instant::now();
    loop {
        let pause = LONGEST_PAUSE.min(lease / 10);
        let _ = tokio::time::timeout(pause, cluster.members_changed.notified()).await;
        // After an outage every lease has expired. The living get time to renew theirs first.
        if let Err(error) = renew(&this, in_touch_since.elapsed() >= lease / 3).await {
            this.complaints.complain("cannot renew this node's lease", &error);
            in_touch_since = Instant::now();
        }
    }
}

pub(super) async fn renew(this: &Node, may_expel: bool) -> Result<()> {
    let cluster = &this.cluster;
    let (before, leaving) = {
        let state = cluster.state.lock();
        (state.membership.clone(), state.leaving)
    };
    let (known, lease, started) = (before.clone(), this.lease, Instant::now());
    let (master_key, supervisor) = (this.master_key.clone(), this.supervisor.clone());
    let beat = move |tx: &Tx| -> Result<_> {
        if let Some(reason) = reason_to_exit(&master_key, tx)? {
            supervisor.fail(reason.clone());
            return Err(reason);
        }
        tx.notice_restore()?;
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
        let node = node.map_or_else(|| join(tx, lease), Ok)?;
        let expelled = if may_expel { tx.expel_expired_nodes()? } else { 0 };
        let nodes = tx.nodes()?;
        let has_come_or_gone = known
            .is_none_or(|known| known.node != node || (leaving && known.nodes.contains(&node)));
        if expelled > 0 || has_come_or_gone {
            tx.announce(&News::Members.encode())?;
        }
        Ok(Membership { node, nodes, valid_until: started + lease * 4 / 5 })
    };
    let membership = this.database.store.coordinate(beat).await?;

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
    this.signals.send(Signal::Membership(membership));
    if changed {
        cluster.poll_now.notify_one();
    }
    Ok(())
}

/// Frees all of this node's endpoints at once.
pub(crate) async fn leave(this: &Node) -> Result<()> {
    let membership = this.cluster.state.lock().membership.take();
    let Some(Membership { node, .. }) = membership else { return Ok(()) };
    let leave = move |tx: &Tx| tx.leave(node).and_then(|()| tx.announce(&News::Members.encode()));
    Ok(this.database.store.coordinate(leave).await?)
}

/// A restored dump can hold a dead node whose lease ends far ahead, if it was longer or another
/// clock set it. So a node that joins cuts any lease that is longer than its own, to a little more
/// than the time for which a node may send. A living node renews its lease before that.
fn join(tx: &Tx, lease: Duration) -> hookgate_store::Result<i64> {
    tx.shorten_leases(lease, lease * 5 / 6)?;
    tx.join(lease)
}

/// What no amount of waiting would mend.
fn reason_to_exit(master_key: &MasterKey, tx: &Tx) -> Result<Option<Error>> {
    if let Some(mismatch) = tx.schema_mismatch()? {
        return Ok(Some(mismatch.into()));
    }
    let rotated = "the master key was rotated: restart this node with the new one";
    Ok((!master_key.fits_in(tx)?).then(|| Error::internal(rotated)))
}
