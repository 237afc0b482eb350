//! What the cluster's tasks share.

use std::{sync::Arc, time::Duration};

use super::requests::Cluster;
use crate::{
    complaints::Complaints, database::Database, signals::Signals, supervisor::Supervisor,
    vault::MasterKey,
};

/// The pause before a task tries the database again.
pub(super) const RECONNECT_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Node {
    pub cluster: Arc<Cluster>,
    pub database: Database,
    pub signals: Signals,
    pub complaints: Complaints,
    pub supervisor: Supervisor,
    /// Each heartbeat checks that the store still uses this key.
    pub master_key: MasterKey,
    /// How long this node may be silent before its work moves.
    pub lease: Duration,
}
