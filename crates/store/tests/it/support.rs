//! A place for a store, and a way into it from outside.

use std::{
    future::Future,
    path::PathBuf,
    sync::LazyLock,
    time::{Duration, Instant},
};

use hookgate_store::{
    Content, DEFAULT_TENANT, EndpointRecord, Location, NewMessage, Result, Store, Target, Tx, now,
};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::database::Database;

pub fn wait<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(work)
}

#[track_caller]
pub fn eventually(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(30), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub struct Place {
    folder: TempDir,
    pub database: Option<Database>,
}

impl Place {
    /// On PostgreSQL if the tests have one.
    pub fn new() -> Self {
        Self { database: Database::if_configured(), ..Self::sqlite() }
    }

    #[track_caller]
    pub fn database(&self) -> &Database {
        self.database.as_ref().expect("this test needs HOOKGATE_TEST_DATABASE_URL")
    }

    #[track_caller]
    pub fn postgres() -> Self {
        Self { database: Some(Database::create()), ..Self::sqlite() }
    }

    pub fn sqlite() -> Self {
        Self { folder: TempDir::new().unwrap(), database: None }
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("hookgate.db")
    }

    pub fn location(&self) -> Location {
        let on_postgres = |database: &Database| Location::Postgres(database.url.clone());
        self.database.as_ref().map_or(Location::Sqlite(self.file()), on_postgres)
    }

    pub fn open(&self) -> Result<Store> {
        wait(Store::open(&self.location())).inspect(|store| store.unlock(payload_key()))
    }

    /// Runs the statement that is meant for this store, and returns its one column of text.
    pub fn sql(&self, sqlite: &str, postgres: &str) -> Vec<String> {
        if let Some(database) = &self.database {
            return database.sql(postgres).unwrap();
        }
        let connection = rusqlite::Connection::open(self.file()).unwrap();
        let mut statement = connection.prepare(sqlite).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    /// Each as `table.column`, sorted.
    pub fn columns(&self) -> Vec<String> {
        let mut columns = self.sql(
            "SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'",
            "SELECT table_name || '.' || column_name FROM information_schema.columns WHERE table_schema = 'hookgate'",
        );
        columns.sort();
        columns
    }
}

fn payload_key() -> hookgate_store::PayloadKey {
    hookgate_store::PayloadKey::new(&[1; 32])
}

pub fn message(event_type: &str, data: impl Into<bytes::Bytes>) -> NewMessage {
    let content =
        Content { event_type: event_type.into(), data: data.into(), ..Content::default() };
    NewMessage::new(&payload_key(), DEFAULT_TENANT.into(), content)
}

pub fn add_endpoint(tx: &Tx) -> Result<Target> {
    let endpoint = tx.new_endpoint_row()?;
    tx.save_endpoint(&EndpointRecord {
        row: endpoint,
        tenant_id: DEFAULT_TENANT.into(),
        endpoint_id: "one".into(),
        active: true,
        settings: "{}".into(),
        created_at: now(),
        ..EndpointRecord::default()
    })?;
    Ok(Target { endpoint, endpoint_id: "one".into(), ordered: false })
}
