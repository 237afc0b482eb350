//! This task takes and releases leases on endpoints, and sends announcements to the other nodes. It
//! carries out many [requests](super::requests) in each transaction.

use hookgate_store::{Result, Tx};

use super::{
    node::{Node, RECONNECT_AFTER},
    requests::Requests,
};
use crate::{news::News, signals::Signal};

/// An announcement holds under 8,000 bytes.
const ENDPOINTS_PER_ANNOUNCEMENT: usize = 350;

pub(super) async fn run(Node { cluster, database, signals, .. }: Node) {
    loop {
        cluster.requests_waiting.notified().await;
        let (mut requests, membership) = {
            let mut state = cluster.state.lock();
            (std::mem::take(&mut state.requests), state.membership.clone())
        };
        let Some(membership) = membership else { return };
        let own = requests.pass_on.iter().filter(|endpoint| membership.is_home_of(**endpoint));
        requests.lease.extend(own);
        let (node, taken) = (membership.node, requests.clone());
        match database.store.coordinate(move |tx| carry_out(tx, taken, node)).await {
            Ok(mut leased) => {
                let state = cluster.state.lock();
                if state.membership.as_ref().is_none_or(|now| now.node != node) {
                    leased.clear();
                }
                let released = requests.release.into_iter().collect();
                signals.send(Signal::Leases { released, leased });
            }
            // It may have committed all the same. A lease that this node did not know of would
            // never end, so it asks again, even for an endpoint whose home has moved meanwhile.
            Err(_) => {
                cluster.put_back(requests);
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
        }
    }
}

/// Returns the endpoints that were leased.
fn carry_out(tx: &Tx, requests: Requests, node: i64) -> Result<Vec<i64>> {
    let Requests { pass_on, lease, release, news } = requests;
    if !release.is_empty() {
        tx.release(node, &Vec::from_iter(release.iter().copied()))?;
    }
    let wanted = Vec::from_iter(lease);
    let mut leased = if wanted.is_empty() { wanted } else { tx.acquire(node, &wanted)? };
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
