//! The running gateway: what its operations share, and its start and stop.

use std::{ops::Deref, sync::Arc, time::Duration};

use hookgate_store::{Committer, IdKey, Store, Tx};
use hookgate_webhook::Sender;
use parking_lot::Mutex;
use tokio::{
    runtime::Runtime,
    sync::{Notify, SetOnce},
    task::{JoinHandle, JoinSet},
};

use crate::{
    Config, Error, LiveSource, MasterKey, Principal, Result,
    access::{
        Credential, admin_key,
        standing_keys::{self, StandingKeys},
    },
    cache::Cache,
    cluster::{self, Cluster, News},
    dispatch::{self, Signal, Signals},
    endpoint::{Routes, TestSlots},
    journal::Journal,
    metrics::Metrics,
    supervisor, threads,
    upgrade::upgrade,
    upkeep,
    vault::DataKey,
};

/// How long another node's revocation can go unnoticed.
const ACCESS_FRESH_FOR: Duration = Duration::from_secs(3);
/// Routes are checked against the tenant's version by every commit, so this only bounds memory.
const ROUTES_FRESH_FOR: Duration = Duration::from_secs(300);

/// A cheap handle. The operations are its methods, each in the module of its subject.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

pub struct Shared {
    pub config: Config,
    pub(crate) store: Store,
    pub(crate) committer: Committer,
    pub(crate) sender: Sender,
    pub(crate) master_key: MasterKey,
    pub(crate) data_key: DataKey,
    pub(crate) ids: IdKey,
    pub(crate) standing_keys: StandingKeys,
    pub(crate) keys: Arc<Cache<Credential, Principal>>,
    pub(crate) tenants: Arc<Cache<Arc<str>, ()>>,
    pub(crate) routes: Arc<Cache<Arc<str>, Routes>>,
    pub(crate) sources: Arc<Cache<i64, LiveSource>>,
    pub(crate) signals: Signals,
    /// `None` on SQLite, where this process is the only one.
    pub(crate) cluster: Option<Cluster>,
    pub(crate) outbox_filled: Notify,
    pub(crate) test_slots: TestSlots,
    pub(crate) journal: Journal,
    pub(crate) metrics: Metrics,
    fatal_error: SetOnce<Error>,
    tasks: Mutex<Option<Tasks>>,
}

struct Tasks {
    /// It outlives the dispatcher, since a test send may be using a connection that it opened.
    sending: Runtime,
    dispatcher: JoinHandle<()>,
    background: JoinHandle<()>,
}

impl Deref for Gateway {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Gateway {
    /// Starts sending what is pending. `master_key` must [fit](MasterKey::fits) the store.
    pub async fn start(
        config: Config,
        store: Store,
        sender: Sender,
        master_key: MasterKey,
        admin_key: &str,
    ) -> Result<Self> {
        let limits = config.limits;
        let publish_limits = move |tx: &Tx| {
            tx.set_meta("max_publish_bytes", limits.publish_bytes.to_string().as_bytes())?;
            tx.set_meta("max_name_bytes", limits.name_bytes.to_string().as_bytes())
        };
        // For the SQL function. Unchanged values write nothing, so a full disk still starts.
        store.write(publish_limits).await?;
        let ids = store.write(|tx| tx.id_key()).await?;

        let (key, admin, is_generated) =
            (master_key.clone(), admin_key.to_owned(), config.admin_key_is_generated);
        let prepare = move |tx: &Tx| {
            upgrade(tx, &key)?;
            let data_key = DataKey::of_store(tx, &key)?;
            let admin_key_is_new = admin_key::adopt(tx, &data_key, &admin, is_generated)?;
            let standing_keys = StandingKeys::new(&admin, &data_key);
            standing_keys.read(tx).map(|()| (data_key, standing_keys, admin_key_is_new))
        };
        let (data_key, standing_keys, admin_key_is_new) = store.upkeep(prepare).await?;
        let (signals, inbox) = dispatch::channel();
        let observer = signals.clone();
        let gateway = Self(Arc::new(Shared {
            committer: Committer::start(&store, move |committed| {
                observer.send(Signal::Committed(committed))
            })?,
            standing_keys,
            keys: Cache::new(ACCESS_FRESH_FOR),
            tenants: Cache::new(ACCESS_FRESH_FOR),
            routes: Cache::new(ROUTES_FRESH_FOR),
            sources: Cache::new(ACCESS_FRESH_FOR),
            cluster: store.is_clustered().then(Cluster::default),
            outbox_filled: Notify::new(),
            test_slots: TestSlots::default(),
            journal: Journal::default(),
            metrics: Metrics::new().map_err(Error::internal)?,
            fatal_error: SetOnce::new(),
            tasks: Mutex::default(),
            config,
            store,
            sender,
            master_key,
            data_key,
            ids,
            signals,
        }));
        let mut background = JoinSet::new();
        if gateway.cluster.is_some() {
            cluster::start(&gateway, &mut background).await?;
        } else {
            gateway
                .signals
                .send(Signal::Waiting(gateway.store.look_up(|tx| tx.waiting_lanes()).await?));
        }
        if admin_key_is_new {
            gateway.spread(News::KeysChanged);
        }
        background.spawn(standing_keys::keep_current(gateway.clone()));
        upkeep::start(&gateway, &mut background);
        let sending = threads::sending_runtime()?;
        let mut dispatcher = JoinSet::new();
        dispatcher.spawn_on(dispatch::run(gateway.clone(), inbox), sending.handle());
        let dispatcher = gateway.supervise("the dispatcher", dispatcher);
        let background = gateway.supervise("a background task", background);
        *gateway.tasks.lock() = Some(Tasks { sending, dispatcher, background });
        Ok(gateway)
    }

    /// Ends when this node can no longer do its work. The process should then exit, so that its
    /// supervisor sees the failure.
    pub async fn failed(&self) -> Error {
        self.fatal_error.wait().await.clone()
    }

    fn supervise(&self, what: &'static str, tasks: JoinSet<()>) -> JoinHandle<()> {
        let gateway = self.clone();
        tokio::spawn(async move {
            if let Err(error) = supervisor::watch(what, tasks).await {
                gateway.fail(error);
            }
        })
    }

    /// The first reason is the one that is kept.
    pub(crate) fn fail(&self, error: Error) {
        let _ = self.fatal_error.set(error);
    }

    /// Starts no more attempts, and hands this node's endpoints to the others as they fall quiet.
    pub fn wind_down(&self) {
        self.signals.send(Signal::Stop);
        self.cluster.iter().for_each(Cluster::begin_leaving);
    }

    /// Finishes the attempts in flight, records them, and closes the store.
    pub async fn stop(&self) {
        self.wind_down();
        let Some(Tasks { sending, dispatcher, background }) = self.tasks.lock().take() else {
            return;
        };
        let _ = dispatcher.await;
        sending.shutdown_background();
        self.committer.close().await;
        background.abort();
        let _ = background.await;
        if let Err(error) = cluster::leave(self).await.and(self.flush_journal().await) {
            tracing::warn!(%error, "stopped without a last write");
        }
        self.store.close().await;
    }

    /// Runs an operation to its end even if its caller hangs up, since what follows a write matters.
    pub(crate) async fn to_the_end<T, F>(&self, operation: impl FnOnce(Self) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        tokio::spawn(operation(self.clone())).await.map_err(Error::internal)?
    }

    /// Writes, then tells this node and the others what the work put in its list of news.
    pub(crate) async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Tx, &mut Vec<News>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.to_the_end(|gateway| async move {
            let inside = gateway.clone();
            let write = move |tx: &Tx| {
                let mut news = Vec::new();
                work(&inside, tx, &mut news).map(|value| (value, news))
            };
            let (value, news) = gateway.store.write(write).await?;
            news.into_iter().for_each(|news| gateway.spread(news));
            Ok(value)
        })
        .await
    }

    /// A read for a person.
    pub(crate) async fn browse<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let gateway = self.clone();
        self.store.browse(move |tx| work(&gateway, tx)).await
    }
}
