//! A PostgreSQL server of a test's own, for what the shared one must not suffer.

use std::{
    fs,
    net::TcpListener,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::support::{Connection, wait_until};

pub struct Postgres {
    pub port: u16,
    folder: TempDir,
    /// PostgreSQL refuses to run as root, who lets the user `postgres` do it.
    is_root: bool,
}

impl Postgres {
    /// Not yet started.
    pub fn create() -> Self {
        Self::made_by("initdb", "--username=postgres --auth=trust --locale=C -E UTF8 --no-sync")
    }

    /// A running standby, without which this server commits nothing from now on.
    pub fn add_standby(&self) -> Self {
        let source = format!("--dbname={} --checkpoint=fast --no-sync", self.url());
        let standby = Self::made_by("pg_basebackup", &source);
        standby.write("standby.signal", "");
        standby.start(&format!("primary_conninfo = '{}'", self.url()));
        self.set("synchronous_standby_names", "*");
        let synchronous = "SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'";
        wait_until("the standby is synchronous", || !self.sql(synchronous).is_empty());
        standby
    }

    fn made_by(program: &str, args: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        let postgres = Self { port: unclaimed_port(), folder, is_root };
        postgres.hand_over(postgres.folder.path());
        postgres.run(program, args);
        postgres
    }

    pub fn promote(&self) {
        self.run("pg_ctl", "promote --wait");
    }

    /// Changes a setting while it runs, for the open connections too.
    pub fn set(&self, name: &str, value: &str) {
        self.sql(&format!("ALTER SYSTEM SET {name} = '{value}'"));
        self.sql("SELECT pg_reload_conf()");
        wait_until("the setting holds", || self.sql(&format!("SHOW {name}")) == [value]);
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> Vec<String> {
        Connection::open(&self.url()).unwrap().sql(sql).unwrap()
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// Where its Unix socket is.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Puts a file in the data folder.
    pub fn write(&self, name: &str, content: &str) {
        let path = self.folder().join("data").join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        self.hand_over(&path);
    }

    pub fn start(&self, settings: &str) {
        let (port, folder) = (self.port, self.folder().display());
        let place = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{folder}'"
        );
        self.write("postgresql.auto.conf", &format!("{place}\n{settings}\n"));
        self.run("pg_ctl", "start --wait --log=log");
    }

    /// `fast`, or `immediate` for a crash.
    pub fn stop(&self, mode: &str) {
        self.run("pg_ctl", &format!("stop --wait --mode={mode}"));
    }

    fn hand_over(&self, path: &Path) {
        if self.is_root {
            assert!(Command::new("chown").arg("postgres").arg(path).status().unwrap().success());
        }
    }

    fn run(&self, program: &str, args: &str) {
        let output = self.command(program, args).output().unwrap();
        let log = fs::read_to_string(self.folder().join("log")).unwrap_or_default();
        assert!(output.status.success(), "{}{log}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&self, program: &str, args: &str) -> Command {
        let mut command = Command::new(if self.is_root { "runuser" } else { "env" });
        if self.is_root {
            command.args(["-u", "postgres", "--"]);
        }
        command.arg(programs().join(program)).args(args.split(' ')).arg("--pgdata=data");
        command.current_dir(self.folder());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl", "stop --wait --mode=immediate").output();
    }
}

/// Debian keeps them off `PATH`. Elsewhere the folder is empty, and `PATH` is searched.
pub fn programs() -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin"));
    folders.filter(|folder| folder.join("initdb").exists()).max().unwrap_or_default()
}

/// Below those that the system hands out, so that it stays free while the server is stopped.
fn unclaimed_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..30_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
