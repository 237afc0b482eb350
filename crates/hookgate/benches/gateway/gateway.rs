//! Hookgate itself: a new store, and one or more nodes at default settings plus `--dev`.

use std::net::SocketAddr;
use std::process::Command;
use std::{env, fs, iter};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sysinfo::Pid;
use tempfile::TempDir;

use crate::client::Connection;
use crate::database::Database;
use crate::load::{SOURCE_SECRET, Subject, over_connections, tenant_name};
use crate::options::Options;
use crate::process::{Service, bytes_in_unnamed_files};

pub struct Gateway<'a> {
    // First, so that the nodes end before their store is removed.
    pub nodes: Vec<Service>,
    /// The limit on open files for the nodes that are added from now on.
    pub open_files: Option<u64>,
    /// Variables for the nodes that are added from now on.
    pub variables: Vec<(&'static str, String)>,
    options: &'a Options,
    arguments: Vec<String>,
    pub admin_key: String,
    master_key: String,
    database: Option<Database>,
    folder: TempDir,
}

impl<'a> Gateway<'a> {
    pub async fn start(options: &'a Options, arguments: &[&str]) -> Result<Self> {
        let random_hex = || iter::repeat_with(|| fastrand::digit(16)).take(64).collect();
        let database = match &options.database_url {
            Some(url) => Some(Database::create(url).await?),
            None => None,
        };
        let mut gateway = Self {
            nodes: Vec::new(),
            open_files: None,
            variables: Vec::new(),
            options,
            arguments: arguments.iter().map(ToString::to_string).collect(),
            admin_key: random_hex(),
            master_key: random_hex(),
            database,
            // Not the system's temporary folder, which is often in memory, where a sync is free.
            folder: TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?,
        };
        gateway.add_node().await?;
        Ok(gateway)
    }

    pub async fn add_node(&mut self) -> Result<()> {
        let node = Service::start(|address| Ok(self.command(address))).await?;
        self.nodes.push(node);
        Ok(())
    }

    /// Starts a node, and does not wait until it is ready.
    pub fn spawn_node(&self) -> Result<Service> {
        Service::spawn(|address| Ok(self.command(address)))
    }

    /// The same store with no nodes, for the server that `options` name.
    pub async fn copy_for<'b>(&self, options: &'b Options) -> Result<Gateway<'b>> {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
        for file in fs::read_dir(&self.folder)? {
            let file = file?;
            let copy = folder.path().join(file.file_name());
            fs::copy(file.path(), &copy)?;
            // Otherwise the server's first sync would pay for the copy.
            fs::File::open(copy)?.sync_all()?;
        }
        let database = match &self.database {
            Some(database) => Some(database.copy().await?),
            None => None,
        };
        Ok(Gateway {
            nodes: Vec::new(),
            open_files: self.open_files,
            variables: self.variables.clone(),
            options,
            arguments: self.arguments.clone(),
            admin_key: self.admin_key.clone(),
            master_key: self.master_key.clone(),
            database,
            folder,
        })
    }

    fn command(&self, address: SocketAddr) -> Command {
        let files = self.open_files.map(|limit| format!("ulimit -n {limit} && "));
        let memory = self.options.memory_cap.map(|mib| format!("ulimit -d {} && ", mib << 10));
        let limits = String::from_iter(files.into_iter().chain(memory));
        let mut command = Command::new("sh");
        command.args(["-c", &format!(r#"{limits}exec "$0" "$@""#)]).arg(&self.options.binary);
        // The shell's settings could change the figures, or point at a store that matters.
        for (name, _) in env::vars_os() {
            if ["HOOKGATE_", "OTEL_"].iter().any(|it| name.to_string_lossy().starts_with(it)) {
                command.env_remove(name);
            }
        }
        command
            .args(["serve", "--dev", "--listen", &address.to_string()])
            .args(&self.arguments)
            .args(&self.options.server_args)
            .envs(self.variables.iter().cloned())
            .env("HOOKGATE_DATA_DIR", self.folder.path())
            .env("HOOKGATE_ADMIN_KEY", &self.admin_key)
            .env("HOOKGATE_MASTER_KEY", &self.master_key)
            .envs(self.database.iter().map(|it| ("HOOKGATE_DATABASE_URL", it.url.as_str())));
        command
    }

    /// The command line, as this gateway's admin has it.
    pub fn client_command(&self) -> Command {
        let mut command = Command::new(&self.options.binary);
        command.env_clear().env("HOOKGATE_KEY", &self.admin_key);
        command.env("HOOKGATE_URL", format!("http://{}", self.nodes[0].address));
        command
    }

    pub async fn admin(&self) -> Result<Connection> {
        Connection::open(self.nodes[0].address, &self.admin_key).await
    }

    /// The nodes as a publisher sees them, with a key such as an application would hold.
    pub async fn subject(&self) -> Result<Subject> {
        let request = json!({ "scope": "publish", "all_tenants": true });
        let reply = self.admin().await?.post("default", "/keys", request).await?;
        Ok(Subject {
            name: "Hookgate",
            key: reply["key"].as_str().context("no key in the reply")?.to_owned(),
            nodes: self.nodes.iter().map(|node| (node.address, node.pid())).collect(),
            postmaster: self.database.as_ref().and_then(|database| database.postmaster),
        })
    }

    pub async fn add_endpoint(&self, endpoint: Value) -> Result<()> {
        self.admin().await?.post("default", "/endpoints", endpoint).await.map(drop)
    }

    /// Returns the id of a new generic source.
    pub async fn add_source(&self) -> Result<u64> {
        let request = json!({ "name": "benchmark", "secret": SOURCE_SECRET });
        let reply = self.admin().await?.post("default", "/sources", request).await?;
        reply["id"].as_u64().context("no id in the reply")
    }

    /// Makes the tenants that `Load::tenants` publishes for, with `endpoints` endpoints each.
    pub async fn add_tenants(&self, tenants: u64, endpoints: u64, url: &str) -> Result<()> {
        const CONNECTIONS: u64 = 16;
        over_connections(CONNECTIONS, |first| {
            let (address, key) = (self.nodes[0].address, self.admin_key.clone());
            let endpoint = json!({ "url": url });
            async move {
                let mut admin = Connection::open(address, &key).await?;
                for tenant in (first..tenants).step_by(CONNECTIONS as usize).map(tenant_name) {
                    admin.post("default", "/tenants", json!({ "id": tenant })).await?;
                    for _ in 0..endpoints {
                        admin.post(&tenant, "/endpoints", endpoint.clone()).await?;
                    }
                }
                Ok(())
            }
        })
        .await
    }

    /// The data folder, or the database without PostgreSQL's own log.
    pub async fn bytes_on_disk(&self) -> Result<u64> {
        match &self.database {
            Some(database) => database.bytes().await,
            None => {
                // A journal can vanish between the listing and the look at its size.
                let files = fs::read_dir(&self.folder)?.flatten();
                // The reserve for a full disk has one size, however much is stored.
                let files = files.filter(|file| file.file_name() != "hookgate.reserve");
                Ok(files.flat_map(|file| file.metadata()).map(|file| file.len()).sum())
            }
        }
    }

    /// What the store uses beside [`Self::bytes_on_disk`] while that node works on it.
    pub async fn working_bytes(&self, node: Pid) -> Result<u64> {
        match &self.database {
            Some(database) => database.shared_bytes().await,
            None => Ok(bytes_in_unnamed_files(node)),
        }
    }
}
