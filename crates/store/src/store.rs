//! The open store, and the connections that its kinds of work run on.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use crate::{
    Error, Listener, Opaque, PayloadKey, Result, Session, Tx, files, postgres,
    purpose::Purpose,
    session::{Database, SharedSession},
    sql::Driver,
    sqlite::{self, stamp},
    workers::Workers,
};

#[derive(Clone)]
pub enum Location {
    /// The database file. Its folder must exist.
    Sqlite(PathBuf),
    /// A `postgres://` URL.
    Postgres(String),
}

/// Each kind of work has connections of its own, so that a slow list cannot hold up a delivery.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    key: Arc<OnceLock<PayloadKey>>,
    database: Database,
    /// On SQLite, the one writing connection, which changes and shared commits take in turns.
    writer: Mutex<Option<SharedSession>>,
    changes: Workers,
    lookups: Workers,
    browsing: Workers,
    membership: Workers,
    exclusive: Mutex<Option<File>>,
}

macro_rules! transactions {
    ($($(#[$doc:meta])* $name:ident on $workers:ident as $purpose:ident;)*) => {$(
        $(#[$doc])*
        pub async fn $name<T, E>(&self, work: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static) -> Result<T, E>
        where
            T: Send + 'static,
            E: From<Error> + Send + 'static,
        {
            let done = transact(&self.0.$workers, None, Purpose::$purpose, boxed(work));
            done.await.map(Opaque::into_inner)
        }
    )*};
}

impl Store {
    /// Opens the database and brings its schema up to date.
    pub async fn open(location: &Location) -> Result<Self> {
        let (database, exclusive) = match location {
            Location::Sqlite(path) => (Database::Sqlite(path.clone()), Some(claim(path)?)),
            Location::Postgres(url) => {
                let server = postgres::Server::from_url(url)?;
                server.check_pooler().await?;
                (Database::Postgres(server.into()), None)
            }
        };
        let key = Arc::default();
        let session = || Session::shared(&database, &key);
        let writer = session();
        let clustered = exclusive.is_none();
        // A tenant's change may be waiting for that tenant's lock, which another node holds.
        let changers = if clustered { vec![session(), session()] } else { vec![writer.clone()] };
        let store = Self(Arc::new(Inner {
            changes: Workers::start("store-change", changers, 1)?,
            lookups: Workers::start("store-lookup", [session(), session()], 2)?,
            // One reader is always left for the other tenants.
            browsing: Workers::start("store-browse", [session(), session(), session()], 2)?,
            membership: Workers::start("store-member", clustered.then(session), 1)?,
            writer: Some(writer).into(),
            exclusive: exclusive.into(),
            key,
            database,
        }));
        store.upkeep(prepare).await?;
        // A full or damaged store must still start.
        let rewrite = |connection: &sqlite::Connection| {
            if let Err(error) = connection.rewrite_unless_shrinkable() {
                tracing::warn!(%error, "cannot rewrite the database; the next start tries again");
            }
        };
        store.on_sqlite_writer(rewrite).await;
        if let Err(error) = store.write(|tx| tx.allow_for_future_rows()).await {
            tracing::warn!(%error, "cannot compare the clock with the newest rows");
        }
        Ok(store)
    }

    /// Payloads can be read and written from now on. The key's own wrapped form is in the store,
    /// so it cannot be given when that is opened.
    pub fn unlock(&self, key: PayloadKey) {
        self.0.key.get_or_init(|| key);
    }

    transactions! {
        /// A short read that traffic is waiting for. It sees one snapshot.
        look_up on lookups as Lookup;
        /// A read for a person, which may take longer. It sees one snapshot.
        browse on browsing as Browse;
        /// A short write, committed if `work` succeeds. No other change runs beside it, on any node.
        write on changes as Change;
        /// Like [`Self::write`], for work that may take minutes.
        upkeep on changes as Upkeep;
        /// A write that does not wait for the disk. Changes of single tenants may run beside it.
        write_unsynced on changes as Unsynced;
        /// Leases and announcements. PostgreSQL only.
        coordinate on membership as Membership;
    }

    /// Like [`Self::browse`], in the tenant's turn.
    pub async fn browse_for<T, E>(
        &self,
        tenant_id: Option<&str>,
        work: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let done = transact(&self.0.browsing, tenant_id, Purpose::Browse, boxed(work));
        done.await.map(Opaque::into_inner)
    }

    /// A read by keys that may be large, so it takes the tenant's turn, as [`Self::browse_for`] does.
    /// But no value can call for another plan, so PostgreSQL plans it only once.
    pub async fn look_up_for<T, E>(
        &self,
        tenant_id: &str,
        work: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let done = transact(&self.0.browsing, Some(tenant_id), Purpose::Lookup, boxed(work));
        done.await.map(Opaque::into_inner)
    }

    /// Like [`Self::write`], in the tenant's turn. Changes of other tenants may run beside it, so
    /// `work` must change nothing but that tenant's own rows. `None` excludes all other changes.
    pub async fn write_for<T, E>(
        &self,
        tenant_id: Option<&str>,
        work: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let purpose =
            tenant_id.map(postgres::tenant_lock).map_or(Purpose::Change, Purpose::TenantChange);
        transact(&self.0.changes, tenant_id, purpose, boxed(work)).await.map(Opaque::into_inner)
    }

    /// Whether other nodes may share this store.
    pub fn is_clustered(&self) -> bool {
        matches!(self.0.database, Database::Postgres(_))
    }

    pub async fn listen(&self) -> Result<Listener> {
        match &self.0.database {
            Database::Postgres(server) => Listener::connect(server).await,
            Database::Sqlite(_) => Err(Error::Setup("SQLite has no other nodes to hear".into())),
        }
    }

    /// Clears finished rows out of PostgreSQL's queues. Autovacuum comes once a minute at best,
    /// and by then a busy queue is almost all dead rows.
    pub async fn vacuum_queues(&self) -> Result<()> {
        let vacuum = "VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) hookgate.queue, hookgate.outbox";
        self.0.browsing.run(|session| session.alone(vacuum)).await
    }

    /// Moves SQLite's log into the database file, unless a reader is in the way.
    pub async fn checkpoint(&self) {
        self.on_sqlite_writer(sqlite::Connection::empty_log).await;
    }

    /// The same, once writes have paused or something was erased. It is meant for every second, so
    /// that an idle server's database is whole without its log.
    pub async fn checkpoint_if_due(&self) {
        self.on_sqlite_writer(sqlite::Connection::empty_log_if_due).await;
    }

    async fn on_sqlite_writer(&self, work: fn(&sqlite::Connection)) {
        let work = move |session: &mut Session| Ok(session.sqlite().map(work));
        let _: Result<_> = self.0.changes.run(work).await;
    }

    /// Runs between two writes, outside any transaction.
    pub(crate) async fn on_writer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.changes.run(work).await
    }

    pub(crate) fn new_session(&self) -> SharedSession {
        Session::shared(&self.0.database, &self.0.key)
    }

    pub(crate) fn writer(&self) -> Result<SharedSession> {
        self.0.writer.lock().clone().ok_or_else(Error::closed)
    }

    /// Finishes what is queued, closes the connections and frees the data folder.
    pub async fn close(&self) {
        let inner = self.0.clone();
        let closing = tokio::task::spawn_blocking(move || {
            [&inner.lookups, &inner.browsing, &inner.membership, &inner.changes]
                .into_iter()
                .for_each(Workers::stop);
            inner.writer.lock().take();
            inner.exclusive.lock().take();
        });
        let _ = closing.await;
    }
}

type Work<E> = Box<dyn FnOnce(&Tx) -> Result<Opaque, E> + Send>;

fn boxed<T: Send + 'static, E>(work: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static) -> Work<E> {
    Box::new(|tx| work(tx).map(Opaque::new))
}

async fn transact<E: From<Error> + Send + 'static>(
    workers: &Workers,
    tenant_id: Option<&str>,
    purpose: Purpose,
    work: Work<E>,
) -> Result<Opaque, E> {
    let transaction = move |session: &mut Session| session.transaction(purpose, work);
    workers.run_for(tenant_id.map(Arc::from), transaction).await
}

/// One transaction, since its commit also removes the signs of a restore.
fn prepare(tx: &Tx) -> Result<()> {
    tx.migrate()?;
    match tx.0 {
        Driver::Sqlite(connection) if connection.was_restored()? => tx.skip_lost_ids(),
        Driver::Sqlite(_) => Ok(()),
        Driver::Postgres(_) => tx.record_origin().and_then(|()| tx.notice_restore()),
    }
}

/// Takes a lock that the system frees when this process ends, however it ends, and checks the files.
fn claim(database: &Path) -> Result<File> {
    let folder = database.parent().unwrap_or(database).display();
    let cannot = |error| Error::Setup(format!("cannot use the data folder {folder}: {error}"));
    let create = |path: &Path| files::open_or_create(path, database).map_err(cannot);
    let lock = create(&database.with_extension("lock"))?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::Error(error)) => return Err(cannot(error)),
        Err(TryLockError::WouldBlock) => {
            return Err(Error::Setup(format!(
                "another Hookgate is already using the data folder {folder}"
            )));
        }
    }
    let found = sqlite::inspect(database)?;
    // SQLite gives its log files the permissions and the owner of the database.
    create(database)?;
    stamp::note_arrival(database, found)?;
    Ok(lock)
}
