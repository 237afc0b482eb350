//! A PostgreSQL database of a test's own.

use tokio::runtime::Runtime;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

fn postgres_url() -> Option<String> {
    std::env::var("HOOKGATE_TEST_DATABASE_URL").ok().filter(|url| !url.is_empty())
}

pub struct Database {
    pub url: String,
    name: String,
    server_url: String,
}

impl Database {
    /// For a test that is marked `#[ignore = "needs PostgreSQL"]`.
    #[track_caller]
    pub fn create() -> Self {
        Self::if_configured().expect("this test needs HOOKGATE_TEST_DATABASE_URL")
    }

    /// For a test that runs on either store. `None` means SQLite.
    pub fn if_configured() -> Option<Self> {
        postgres_url().map(|url| Self::create_on(&url))
    }

    pub fn create_on(server_url: &str) -> Self {
        let name = format!("hookgate_test_{:016x}", fastrand::u64(..));
        run(server_url, &format!("CREATE DATABASE {name}")).unwrap();
        let mut url = url::Url::parse(server_url).unwrap();
        url.set_path(&name);
        Self { url: url.into(), name, server_url: server_url.into() }
    }

    pub fn connect(&self) -> Connection {
        Connection::open(&self.url).unwrap()
    }

    /// Runs statements on a new connection, and returns the first column of their rows.
    pub fn sql(&self, sql: &str) -> Result<Vec<String>, String> {
        run(&self.url, sql)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = run(&self.server_url, &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

/// For a transaction that stays open between statements. Dropping it disconnects.
pub struct Connection {
    client: Client,
    runtime: Runtime,
}

impl Connection {
    pub fn open(url: &str) -> Result<Self, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (client, wire) =
            runtime.block_on(tokio_postgres::connect(url, NoTls)).map_err(describe)?;
        runtime.spawn(wire);
        Ok(Self { client, runtime })
    }

    /// Runs statements, and returns the first column of their rows.
    pub fn sql(&self, sql: &str) -> Result<Vec<String>, String> {
        let messages = self.runtime.block_on(self.client.simple_query(sql)).map_err(describe)?;
        let first_column = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        Ok(messages.iter().filter_map(first_column).collect())
    }
}

fn run(url: &str, sql: &str) -> Result<Vec<String>, String> {
    Connection::open(url)?.sql(sql)
}

fn describe(error: tokio_postgres::Error) -> String {
    error.as_db_error().map_or(error.to_string(), |refusal| refusal.message().into())
}
