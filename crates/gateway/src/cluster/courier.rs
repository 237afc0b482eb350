//! Carries out the errands: leasing, releasing and announcing, many to a transaction.

use hookgate_store::{Result, Tx};

use super::{Errands, Membership, News, RECONNECT_AFTER};
use crate::{Gateway, dispatch::Signal};

/// An announcement holds under 8,000 bytes.
const ENDPOINTS_PER_ANNOUNCEMENT: usize = 350;

pub(super) async fn run(gateway: Gateway) {
    let Some(cluster) = &gateway.cluster else { return };
    loop {
        cluster.errands_waiting.notified().await;
        let (errands, membership) = {
            let mut state = cluster.state.lock();
            (std::mem::take(&mut state.errands), state.membership.clone())
        };
        let Some(membership) = membership else { return };
        let (node, release) = (membership.node, errands.release.clone());
        match gateway.store.coordinate(move |tx| carry_out(tx, errands, &membership)).await {
            Ok(mut leased) => {
                let state = cluster.state.lock();
                if state.membership.as_ref().is_none_or(|now| now.node != node) {
                    leased.clear();
                }
                gateway
                    .signals
                    .send(Signal::Leases { released: release.into_iter().collect(), leased });
            }
            // Polling makes up for the rest, but only this node can end its own leases.
            Err(_) => {
                release.into_iter().for_each(|endpoint| cluster.release(endpoint));
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
        }
    }
}

/// Returns the endpoints that were leased.
fn carry_out(tx: &Tx, errands: Errands, membership: &Membership) -> Result<Vec<i64>> {
    let Errands { pass_on, lease, release, news } = errands;
    if !release.is_empty() {
        tx.release(membership.node, &Vec::from_iter(release.iter().copied()))?;
    }
    let wanted: Vec<_> = lease
        .union(&pass_on)
        .copied()
        .filter(|endpoint| membership.is_home_of(*endpoint))
        .collect();
    let mut leased = if wanted.is_empty() { wanted } else { tx.acquire(membership.node, &wanted)? };
    leased.sort_unstable();

    let for_others: Vec<_> = pass_on
        .union(&release)
        .copied()
        .filter(|endpoint| leased.binary_search(endpoint).is_err())
        .collect();
    let queued = for_others
        .chunks(ENDPOINTS_PER_ANNOUNCEMENT)
        .map(|endpoints| News::Queued(endpoints.to_vec()));
    news.into_iter().chain(queued).try_for_each(|news| tx.announce(&news.encode()))?;
    Ok(leased)
}
