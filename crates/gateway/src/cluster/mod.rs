//! This module lets several nodes share one PostgreSQL database.
//!
//! An endpoint's concurrency, rate, order and breaker must hold across the whole cluster. So a node
//! takes a *lease* on a whole endpoint, and only that node sends to it. The scheduler can then be
//! the same as on SQLite. Leasing single deliveries would spread one endpoint's work over the
//! nodes, but they would have to agree on every attempt.
//!
//! Each endpoint is assigned to one of the live nodes, which is its *home*. Homes change when a
//! node joins or leaves. A node that has leased an endpoint whose home is now elsewhere lets its
//! attempts end, and then releases it.
//!
//! Nodes tell one another of new work and changes with *announcements*, which are PostgreSQL
//! notifications. Those are quick but can be lost, so each node also polls for work.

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
