//! A scratch database on the PostgreSQL server that the user names.

use std::thread;

use anyhow::{Context, Result};
use sysinfo::Pid;
use tokio::runtime::Runtime;
use tokio_postgres::{Client, NoTls};
use url::Url;

use crate::process::postmaster_of;

/// It is dropped on the server when it is dropped here.
pub struct Database {
    pub url: Url,
    /// Known when the server runs on this machine.
    pub postmaster: Option<Pid>,
    name: String,
    server_url: String,
}

impl Database {
    pub async fn create(server_url: &str) -> Result<Self> {
        Self::create_from(server_url, "DEFAULT").await
    }

    /// Nothing may be connected to this one meanwhile.
    pub async fn copy(&self) -> Result<Self> {
        // The default strategy would write the whole copy to the log, and hide a later growth of it.
        Self::create_from(&self.server_url, &format!("{} STRATEGY FILE_COPY", self.name)).await
    }

    async fn create_from(server_url: &str, template: &str) -> Result<Self> {
        let name = format!("hookgate_bench_{:016x}", fastrand::u64(..));
        let mut url = Url::parse(server_url).context("--database-url")?;
        url.set_path(&name);
        let client = connect(server_url).await?;
        let backend: i32 = client.query_one("SELECT pg_backend_pid()", &[]).await?.get(0);
        let postmaster = postmaster_of(Pid::from_u32(backend.try_into()?));
        client.batch_execute(&format!("CREATE DATABASE {name} TEMPLATE {template}")).await?;
        Ok(Self { url, postmaster, name, server_url: server_url.to_owned() })
    }

    pub async fn bytes(&self) -> Result<u64> {
        let client = connect(&self.server_url).await?;
        let row = client.query_one("SELECT pg_database_size($1::name)", &[&self.name]).await?;
        Ok(row.get::<_, i64>(0).try_into()?)
    }

    /// The server's log and temporary files, which all of its databases share.
    pub async fn shared_bytes(&self) -> Result<u64> {
        let sql = "SELECT coalesce(sum(size), 0)::bigint FROM
            (SELECT size FROM pg_ls_waldir() UNION ALL SELECT size FROM pg_ls_tmpdir()) files";
        let row = connect(&self.server_url).await?.query_one(sql, &[]).await?;
        Ok(row.get::<_, i64>(0).try_into()?)
    }

    async fn remove(&self) -> Result<()> {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        Ok(connect(&self.server_url).await?.batch_execute(&sql).await?)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // A thread of its own, because one that is inside a runtime may not block on another.
        thread::scope(|scope| {
            scope.spawn(|| {
                let removed = Runtime::new().map(|runtime| runtime.block_on(self.remove()));
                if let Err(error) = removed.unwrap_or_else(|error| Err(error.into())) {
                    eprintln!("the database {} is left behind: {error:#}", self.name);
                }
            });
        });
    }
}

async fn connect(url: &str) -> Result<Client> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}
