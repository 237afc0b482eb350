//! The one way in, for messages from the API, messages from the outbox, and inbound events.
//!
//! Each takes the same four steps:
//!
//! 1. **Route.** Its endpoints are chosen from a cached copy of its tenant's, with no read.
//! 2. **Admit.** It waits for its tenant's turn in the store's [`Committer`].
//! 3. **Commit.** The commit checks that the cached copy was current. If not, it is routed again.
//! 4. **Hand over.** The committer gives the new deliveries to the dispatcher, and then answers.
//!
//! [`publish`] and [`receive`] check what callers send. [`unfinished`] does the work that no caller
//! brings: outbox entries, and the deliveries of requests too wide for one commit. [`recover`]
//! brings in the requests that were refused under a wrong secret.

mod commit;
mod live_source;
mod publish;
mod receive;
mod recover;
mod unfinished;

use std::{sync::Arc, time::Duration};

use hookgate_store::Committer;
pub use live_source::LiveSource;
pub use publish::{Accepted, AcceptedDelivery, Body, MessageInput};
pub use receive::Acknowledgement;
pub use recover::Recovery;
use tokio::sync::Notify;

use crate::{
    Config,
    cache::{Cache, FRESH_FOR},
    catalogue::Validation,
    database::Database,
    endpoint::Routes,
    journal::Journal,
    metrics::Metrics,
    news::News,
    refused::Refused,
    vault::Vault,
};

/// Every commit checks routes against their tenant's version, so this only bounds memory.
const ROUTES_FRESH_FOR: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Intake {
    database: Database,
    committer: Arc<Committer>,
    config: Arc<Config>,
    vault: Arc<Vault>,
    journal: Arc<Journal>,
    metrics: Arc<Metrics>,
    refused: Refused,
    validation: Arc<Validation>,
    routes: Arc<Cache<Arc<str>, Routes>>,
    sources: Arc<Cache<i64, LiveSource>>,
    /// There may be something new in the outbox, or a new fan-out.
    has_unfinished: Arc<Notify>,
    /// A step of that work has been committed.
    progress: Arc<Notify>,
}

impl Intake {
    pub(crate) fn new(
        database: Database,
        committer: Arc<Committer>,
        config: Arc<Config>,
        vault: Arc<Vault>,
        journal: Arc<Journal>,
        metrics: Arc<Metrics>,
        refused: Refused,
    ) -> Self {
        let (sources, has_unfinished) =
            (Cache::<i64, LiveSource>::new(FRESH_FOR), Arc::new(Notify::new()));
        let (cached, notify) = (sources.clone(), has_unfinished.clone());
        database.announcer.subscribe(move |news| match news {
            News::TenantChanged(id) => cached.forget(|_, source| source.tenant_id == *id),
            News::SourceChanged(id) => cached.forget(|cached, _| cached == id),
            News::Outbox => notify.notify_one(),
            _ => {}
        });
        let (routes, progress) = (Cache::new(ROUTES_FRESH_FOR), Arc::default());
        Self {
            validation: Validation::new(&database, config.validate_messages, metrics.clone()),
            database,
            committer,
            config,
            vault,
            journal,
            metrics,
            refused,
            routes,
            sources,
            has_unfinished,
            progress,
        }
    }

    pub(crate) fn drop_unused(&self) {
        self.routes.drop_unused();
        self.sources.drop_unused();
    }
}
