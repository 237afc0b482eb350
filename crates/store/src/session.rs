//! One connection, opened when it is needed and again when it breaks.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use crate::{Error, PayloadKey, Result, Tx, postgres, purpose::Purpose, sql::Driver, sqlite};

pub(crate) type SharedSession = Arc<parking_lot::Mutex<Session>>;

/// While the database is away, the work that has queued up shares one failed attempt to connect.
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(crate) enum Database {
    Sqlite(PathBuf),
    Postgres(Box<postgres::Server>),
}

enum Connection {
    Sqlite(sqlite::Connection),
    Postgres(postgres::Connection),
}

pub struct Session {
    key: Arc<OnceLock<PayloadKey>>,
    database: Database,
    connection: Option<Connection>,
    last_failure: Option<(Instant, Error)>,
}

impl Session {
    pub(crate) fn new(database: Database) -> Self {
        Self { key: Arc::default(), database, connection: None, last_failure: None }
    }

    pub(crate) fn shared(database: &Database, key: &Arc<OnceLock<PayloadKey>>) -> SharedSession {
        Arc::new(Self { key: key.clone(), ..Self::new(database.clone()) }.into())
    }

    /// A private SQLite database that lives as long as the session, for simulations.
    pub fn in_memory(key: PayloadKey) -> Result<Self> {
        let key = Arc::new(key.into());
        let mut session = Self { key, ..Self::new(Database::Sqlite(":memory:".into())) };
        session.write(|tx| tx.migrate())?;
        Ok(session)
    }

    /// Commits if `work` succeeds.
    pub fn write<T, E: From<Error>>(
        &mut self,
        work: impl FnOnce(&Tx) -> Result<T, E>,
    ) -> Result<T, E> {
        self.transaction(Purpose::Change, work)
    }

    pub(crate) fn transaction<T, E: From<Error>>(
        &mut self,
        purpose: Purpose,
        work: impl FnOnce(&Tx) -> Result<T, E>,
    ) -> Result<T, E> {
        let key = self.key.clone();
        let mut open = Open { driver: self.begin(purpose)?, committed: false };
        let value = work(&Tx(open.driver, &key))?;
        match open.driver {
            Driver::Sqlite(connection) => connection.commit()?,
            Driver::Postgres(connection) => connection.commit()?,
        }
        open.committed = true;
        Ok(value)
    }

    /// Runs a command outside any transaction.
    pub(crate) fn alone(&mut self, sql: &str) -> Result<()> {
        match self.driver()? {
            Driver::Sqlite(connection) => connection.script(sql),
            Driver::Postgres(connection) => connection.alone(sql),
        }
    }

    /// `None` on PostgreSQL, or before the first use.
    pub(crate) fn sqlite(&self) -> Option<&sqlite::Connection> {
        match &self.connection {
            Some(Connection::Sqlite(connection)) => Some(connection),
            _ => None,
        }
    }

    fn begin(&mut self, purpose: Purpose) -> Result<Driver<'_>> {
        let was_connected = self.connection.is_some();
        let begin = |driver: Driver| match driver {
            Driver::Sqlite(connection) => connection.begin(purpose),
            Driver::Postgres(connection) => {
                connection.begin(purpose).inspect_err(|_| connection.roll_back())
            }
        };
        match begin(self.driver()?) {
            // A connection that died while idle says so only when it is used.
            Err(_) if was_connected && self.is_broken() => begin(self.driver()?)?,
            begun => begun?,
        }
        self.connection.as_ref().map(Connection::driver).ok_or_else(Error::closed)
    }

    fn is_broken(&self) -> bool {
        matches!(&self.connection, Some(Connection::Postgres(connection)) if !connection.is_usable())
    }

    fn driver(&mut self) -> Result<Driver<'_>> {
        if self.is_broken() {
            self.connection = None;
        }
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.connect()?,
        };
        Ok(self.connection.insert(connection).driver())
    }

    fn connect(&mut self) -> Result<Connection> {
        if let Some((_, error)) =
            self.last_failure.as_ref().filter(|(at, _)| at.elapsed() < RECONNECT_PAUSE)
        {
            return Err(error.clone());
        }
        let connection = match &self.database {
            Database::Sqlite(path) => sqlite::Connection::open(path).map(Connection::Sqlite),
            Database::Postgres(server) => {
                postgres::Connection::open(server).map(Connection::Postgres)
            }
        };
        connection.inspect_err(|error| self.last_failure = Some((Instant::now(), error.clone())))
    }
}

impl Connection {
    fn driver(&self) -> Driver<'_> {
        match self {
            Self::Sqlite(connection) => Driver::Sqlite(connection),
            Self::Postgres(connection) => Driver::Postgres(connection),
        }
    }
}

/// Rolls back on every way out but a commit, a panic included.
struct Open<'c> {
    driver: Driver<'c>,
    committed: bool,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        match self.driver {
            _ if self.committed => {}
            Driver::Sqlite(connection) => connection.roll_back(),
            Driver::Postgres(connection) => connection.roll_back(),
        }
    }
}
