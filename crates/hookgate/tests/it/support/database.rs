//! A PostgreSQL database of a test's own.

use tokio_postgres::{NoTls, SimpleQueryMessage};

pub fn postgres_url() -> Option<String> {
    std::env::var("HOOKGATE_TEST_DATABASE_URL").ok().filter(|url| !url.is_empty())
}

pub struct Database {
    pub url: String,
    name: String,
    server_url: String,
}

impl Database {
    /// `None` when the tests have no PostgreSQL.
    pub fn create() -> Option<Self> {
        postgres_url().map(|url| Self::create_on(&url))
    }

    pub fn create_on(server_url: &str) -> Self {
        let name = format!("hookgate_test_{:016x}", fastrand::u64(..));
        run(server_url, &format!("CREATE DATABASE {name}")).unwrap();
        let mut url = url::Url::parse(server_url).unwrap();
        url.set_path(&name);
        Self { url: url.into(), name, server_url: server_url.into() }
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

fn run(url: &str, sql: &str) -> Result<Vec<String>, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let messages = runtime.block_on(async {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(connection);
        client.simple_query(sql).await
    });
    let messages = messages
        .map_err(|error| error.as_db_error().map_or(error.to_string(), |e| e.message().into()))?;
    let first_column = |message: &SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
        _ => None,
    };
    Ok(messages.iter().filter_map(first_column).collect())
}
