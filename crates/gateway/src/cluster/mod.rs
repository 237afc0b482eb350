//! This module lets several nodes share one PostgreSQL database.
//!
//! Nodes lease endpoints, not deliveries. Only the holder of a lease sends, so concurrency, rate,
//! order and breaker hold for the whole cluster with the same scheduler that runs on SQLite. Each
//! endpoint has a home among the live nodes. A node that holds an endpoint whose home is elsewhere
//! lets its attempts end, and then releases it.
//!
//! Announcements make all this quick. They can be lost, so each node also polls for work.

mod leases;
mod leasing;
mod listening;
mod membership;
mod node;
mod polling;
mod requests;

pub(crate) use leases::Leases;
pub(crate) use membership::leave;
pub(crate) use node::Node;
pub(crate) use requests::Cluster;
use tokio::task::JoinSet;

use crate::error::Result;

/// Joins the cluster, and starts the tasks that keep this node in it.
pub(crate) async fn start(node: &Node, tasks: &mut JoinSet<()>) -> Result<()> {
    let cluster = node.cluster.clone();
    node.database.announcer.subscribe(move |news| cluster.hear(news));
    membership::renew(node, false).await?;
    tasks.spawn(membership::keep(node.clone()));
    tasks.spawn(leasing::run(node.clone()));
    tasks.spawn(listening::run(node.clone()));
    tasks.spawn(polling::run(node.clone()));
    Ok(())
}
