//! This module puts the gateway together.
//!
//! It has no operations of its own. Each belongs to a small service, which is given here only the
//! handles that it uses. So a file's imports show what it may touch, and no other file of this
//! crate needs to know [`Gateway`].

mod opening;
mod running;

use std::{ops::Deref, sync::Arc};

use hookgate_store::{Committer, Store};
use hookgate_webhook::Sender;
use parking_lot::Mutex;

use self::{
    opening::{Opened, open},
    running::Running,
};
use crate::{
    Config, Error, Intake, MasterKey, Result,
    access::{Access, Keys, Sessions},
    apply::Applying,
    audit::Audit,
    catalogue::EventTypes,
    cluster::{Cluster, Node},
    complaints::Complaints,
    database::Database,
    dispatch,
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
    transform::Previews,
    upkeep::Upkeep,
    vault::Vault,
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
        let Opened { vault, known_keys, admin_key_is_new } =
            open(&config, &store, master_key, admin_key).await?;
        let config = Arc::new(config);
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
        gateway.run(sending, upkeep, known_keys, inbox).await?;
        if admin_key_is_new {
            gateway.database.announcer.spread(News::KeysChanged);
        }
        Ok(gateway)
    }
}
