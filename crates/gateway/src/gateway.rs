//! This module puts the gateway together, and starts and stops it.
//!
//! It has no operations of its own. Each belongs to a small service, which is given here only the
//! handles that it uses. So a file's imports show what it may touch, and no other file of this
//! crate needs to know [`Gateway`].

use std::{ops::Deref, sync::Arc};

use hookgate_store::{Committer, Store, Tx};
use hookgate_webhook::Sender;
use parking_lot::Mutex;
use tokio::task::{JoinHandle, JoinSet};

use crate::{
    Config, Error, Intake, MasterKey, Result,
    access::{Access, Keys, KnownKeys, Sessions, admin_key},
    apply::Applying,
    audit::Audit,
    catalogue::EventTypes,
    cluster::{self, Cluster, Node},
    complaints::Complaints,
    database::Database,
    dispatch::{self, Dispatcher},
    endpoint::Endpoints,
    erasures::Erasures,
    health::Health,
    import::Imports,
    inbound::{Events, Sources},
    journal::Journal,
    metrics::Metrics,
    news::{Announcer, News},
    outbound::{DeadLetters, Deliveries, Log, Messages, Recoveries},
    overview::Overviews,
    poll::{Polling, Waiting},
    refused::{Holding, Refused, SourceWatch},
    send::{Sending, TestSends},
    signals::{Signal, Signals},
    supervisor::Supervisor,
    tasks::{Runner, Tasks},
    tenants::Tenants,
    threads::SendingRuntime,
    transform::Previews,
    upgrade::upgrade,
    upkeep::Upkeep,
    vault::{DataKey, Vault},
};

/// A cheap handle, whose public fields are the services.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

pub struct Shared {
    pub intake: Intake,
    pub access: Access,
    pub keys: Keys,
    pub sessions: Sessions,
    pub endpoints: Endpoints,
    pub sources: Sources,
    pub events: Events,
    pub messages: Messages,
    pub deliveries: Deliveries,
    pub test_sends: TestSends,
    pub overview: Overviews,
    pub health: Health,
    pub tenants: Tenants,
    pub dead_letters: DeadLetters,
    pub recoveries: Recoveries,
    pub log: Log,
    pub polling: Polling,
    pub previews: Previews,
    pub event_types: EventTypes,
    pub tasks: Tasks,
    pub imports: Imports,
    pub audit: Audit,
    pub erasures: Erasures,
    pub applying: Applying,

    pub config: Arc<Config>,
    pub complaints: Complaints,
    database: Database,
    vault: Arc<Vault>,
    journal: Arc<Journal>,
    metrics: Arc<Metrics>,
    signals: Signals,
    /// `None` on SQLite, where this process is the only one.
    cluster: Option<Arc<Cluster>>,

    committer: Arc<Committer>,
    holding: Arc<Holding>,

    node: Option<Node>,
    supervisor: Supervisor,
    running: Mutex<Option<Running>>,
}

struct Running {
    /// It outlives the dispatcher, since a test send may be using a connection that it opened.
    sending: SendingRuntime,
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
            let known_keys = KnownKeys::new(&admin, &data_key);
            known_keys.read(tx).map(|()| (data_key, known_keys, admin_key_is_new))
        };
        let (data_key, known_keys, admin_key_is_new) = store.upkeep(prepare).await?;
        let known_keys = Arc::new(known_keys);
        store.unlock(data_key.payloads.clone());

        let config = Arc::new(config);
        let vault = Arc::new(Vault { master_key, data_key, ids });
        let (complaints, supervisor) = (Complaints::default(), Supervisor::default());
        let journal = Journal::new(store.clone());
        let metrics = Arc::new(Metrics::new().map_err(Error::internal)?);
        let (signals, inbox) = dispatch::channel();
        let cluster = store.is_clustered().then(Arc::<Cluster>::default);
        let other_nodes = cluster.clone();
        let announcer = Announcer::new(signals.clone(), move |news| {
            other_nodes.iter().for_each(|cluster| cluster.announce(news));
        });
        let database = Database { store: store.clone(), announcer };
        let node = cluster.clone().map(|cluster| Node {
            cluster,
            database: database.clone(),
            signals: signals.clone(),
            complaints: complaints.clone(),
            supervisor: supervisor.clone(),
            master_key: vault.master_key.clone(),
            lease: config.lease,
        });

        let sending =
            Sending::new(store.clone(), sender, config.clone(), vault.clone(), complaints.clone());
        let sending = Arc::new(sending.await?);

        let access = Access::new(&database, vault.clone(), known_keys.clone());
        let keys = Keys {
            database: database.clone(),
            config: config.clone(),
            ids: vault.ids.clone(),
            uses: access.key_uses.clone(),
        };
        let sessions = Sessions { database: database.clone(), access: access.clone() };

        let tasks = Tasks::new(database.clone(), vault.ids.clone(), config.limits.running_tasks);
        let deactivations = tasks.clone();
        let waiting = Arc::<Waiting>::default();
        let polling = Polling {
            database: database.clone(),
            config: config.clone(),
            vault: vault.clone(),
            journal: journal.clone(),
            metrics: metrics.clone(),
            waiting: waiting.clone(),
        };
        let (dispatcher, announcer) = (signals.clone(), database.announcer.clone());
        let committer = Arc::new(Committer::start(&store, move |committed| {
            let has_notices = committed.settled.iter().any(|outcome| !outcome.notices.is_empty());
            if has_notices || committed.queued.has_fan_outs {
                announcer.hear(News::Outbox);
            }
            if committed.settled.iter().any(|outcome| outcome.disable.is_some()) {
                deactivations.wake();
            }
            waiting.wake(committed.queued.jobs.iter().map(|job| job.endpoint));
            dispatcher.send(Signal::Committed(committed));
        })?);
        let refused = Refused {
            holding: Holding::new(store.clone(), config.clone(), vault.data_key.payloads.clone()),
            watch: SourceWatch::new(database.clone()).into(),
        };
        let intake = Intake::new(
            database.clone(),
            committer.clone(),
            config.clone(),
            vault.clone(),
            journal.clone(),
            metrics.clone(),
            refused.clone(),
        );

        let upkeep = Upkeep {
            store: store.clone(),
            runner: Runner {
                tasks: tasks.clone(),
                complaints: complaints.clone(),
                retention: config.retention,
            },
            journal: journal.clone(),
            metrics: metrics.clone(),
            complaints: complaints.clone(),
            refused: refused.clone(),
            held_for: config.held_for,
            polling: polling.clone(),
            key_uses: access.key_uses.clone(),
        };
        let endpoints = Endpoints {
            transformer: sending.transformer.clone(),
            tasks: tasks.clone(),
            database: database.clone(),
            config: config.clone(),
            vault: vault.clone(),
        };
        let sources = Sources {
            database: database.clone(),
            config: config.clone(),
            vault: vault.clone(),
            journal: journal.clone(),
            refused: refused.clone(),
            tasks: tasks.clone(),
        };
        let tenants = Tenants {
            database: database.clone(),
            vault: vault.clone(),
            config: config.clone(),
            tasks: tasks.clone(),
        };
        let event_types =
            EventTypes { database: database.clone(), config: config.clone(), vault: vault.clone() };

        let gateway = Self(Arc::new(Shared {
            intake,
            access,
            keys,
            sessions,
            health: Health {
                database: database.clone(),
                committer: committer.clone(),
                metrics: metrics.clone(),
                breaker_failures: config.limits.breaker_failures,
            },
            imports: Imports {
                database: database.clone(),
                config: config.clone(),
                vault: vault.clone(),
                endpoints: endpoints.clone(),
                sources: sources.clone(),
            },
            applying: Applying {
                tenants: tenants.clone(),
                sources: sources.clone(),
                endpoints: endpoints.clone(),
                event_types: event_types.clone(),
            },
            audit: Audit { database: database.clone(), ids: vault.ids.clone() },
            erasures: Erasures {
                database: database.clone(),
                vault: vault.clone(),
                tasks: tasks.clone(),
            },
            endpoints,
            sources,
            events: Events { database: database.clone(), ids: vault.ids.clone() },
            messages: Messages { database: database.clone(), ids: vault.ids.clone() },
            deliveries: Deliveries {
                database: database.clone(),
                config: config.clone(),
                vault: vault.clone(),
            },
            test_sends: TestSends {
                database: database.clone(),
                config: config.clone(),
                vault: vault.clone(),
                sending: sending.clone(),
                running: Arc::default(),
            },
            overview: Overviews {
                database: database.clone(),
                config: config.clone(),
                vault: vault.clone(),
                journal: journal.clone(),
            },
            tenants,
            dead_letters: DeadLetters {
                database: database.clone(),
                tasks: tasks.clone(),
                ids: vault.ids.clone(),
            },
            recoveries: Recoveries {
                database: database.clone(),
                vault: vault.clone(),
                tasks: tasks.clone(),
            },
            polling,
            previews: Previews {
                database: database.clone(),
                config: config.clone(),
                vault: vault.clone(),
                transformer: sending.transformer.clone(),
            },
            log: Log { database: database.clone(), config: config.clone(), vault: vault.clone() },
            event_types,
            tasks,

            committer,
            holding: refused.holding,

            config,
            complaints,
            database,
            vault,
            journal,
            metrics,
            signals,
            cluster,
            node,
            supervisor,
            running: Mutex::default(),
        }));
        let mut background = JoinSet::new();
        if let Some(node) = &gateway.node {
            cluster::start(node, &mut background).await?;
        } else {
            gateway.signals.send(Signal::Waiting(
                gateway.database.look_up(|tx| Ok(tx.waiting_lanes()?)).await?,
            ));
        }
        if admin_key_is_new {
            gateway.database.announcer.spread(News::KeysChanged);
        }
        background.spawn(known_keys.keep_current(gateway.database.store.clone()));
        background.spawn(gateway.intake.clone().keep_finishing(gateway.complaints.clone()));
        let (access, intake) = (gateway.access.clone(), gateway.intake.clone());
        let sender = sending.clone();
        let tidy = move || {
            sender.drop_unused();
            access.drop_unused();
            intake.drop_unused();
        };
        upkeep.start(tidy, &mut background);
        let dispatch = Dispatcher {
            config: gateway.config.clone(),
            vault: gateway.vault.clone(),
            database: gateway.database.clone(),
            committer: gateway.committer.clone(),
            sending,
            cluster: gateway.cluster.clone(),
            journal: gateway.journal.clone(),
            metrics: gateway.metrics.clone(),
            complaints: gateway.complaints.clone(),
        };
        let sending = SendingRuntime::start()?;
        let mut dispatcher = JoinSet::new();
        dispatcher.spawn_on(dispatch.run(inbox), &sending.handle);
        let dispatcher = gateway.supervisor.supervise("the dispatcher", dispatcher);
        let background = gateway.supervisor.supervise("a background task", background);
        *gateway.running.lock() = Some(Running { sending, dispatcher, background });
        Ok(gateway)
    }

    /// Ends when this node can no longer do its work. The process should then exit, so that its
    /// supervisor sees the failure.
    pub async fn failed(&self) -> Error {
        self.supervisor.failed().await
    }

    /// Starts no more attempts, ends the waits of polling workers, and hands this node's endpoints to the others as they fall quiet.
    pub fn wind_down(&self) {
        self.signals.send(Signal::Stop);
        self.polling.waiting.stop();
        self.cluster.iter().for_each(|cluster| cluster.begin_leaving());
    }

    /// Finishes the attempts in flight, records them, and closes the store.
    pub async fn stop(&self) {
        self.wind_down();
        let Some(Running { sending, dispatcher, background }) = self.running.lock().take() else {
            return;
        };
        let _ = dispatcher.await;
        drop(sending);
        self.committer.close().await;
        self.holding.finish_writing().await;
        background.abort();
        let _ = background.await;
        let left = match &self.node {
            Some(node) => cluster::leave(node).await,
            None => Ok(()),
        };
        let uses = self.access.key_uses.write(&self.database.store).await;
        if let Err(error) = left.and(self.journal.flush().await).and(uses) {
            tracing::warn!(%error, "stopped without a last write");
        }
        self.database.store.close().await;
    }
}
