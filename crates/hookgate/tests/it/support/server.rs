//! The built binary, running on a store of its own.

use std::{
    fs::{self, File},
    ops::Deref,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use tempfile::TempDir;

use super::{Api, Database, eventually};

/// For installations on PostgreSQL; those on SQLite generate their own.
pub const ADMIN_KEY: &str = "the-admin-key-of-the-tests";
pub const MASTER_KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

pub fn binary() -> PathBuf {
    std::env::var_os("HOOKGATE_BIN").map_or(env!("CARGO_BIN_EXE_hookgate").into(), Into::into)
}

/// Such as `STOP` or `CONT`.
pub fn signal(pid: u32, name: &str) {
    let kill = Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status();
    assert!(kill.unwrap().success());
}

/// A folder and a store, which outlive the servers started on them.
#[derive(Clone)]
pub struct Install {
    folder: Arc<TempDir>,
    pub database: Option<Arc<Database>>,
}

pub struct Server {
    // First, so that it ends while its folder is still there.
    process: Process,
    api: Api,
    pub install: Install,
}

/// Killed when it is dropped, however a test ends.
struct Process {
    child: Child,
    log: PathBuf,
}

impl Install {
    /// On PostgreSQL if the tests have one.
    pub fn new() -> Self {
        Self::on(Database::if_configured())
    }

    pub fn sqlite() -> Self {
        Self::on(None)
    }

    /// For a test that is marked `#[ignore = "needs PostgreSQL"]`.
    #[track_caller]
    pub fn postgres() -> Self {
        Self::on(Some(Database::create()))
    }

    pub fn on(database: Option<Database>) -> Self {
        Self { folder: TempDir::new().unwrap().into(), database: database.map(Arc::new) }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn data_dir(&self) -> PathBuf {
        self.path("hookgate-data")
    }

    /// The binary, in this folder and pointed at this store, with none of the caller's settings.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(binary());
        self.configure(&mut command).args(args);
        command
    }

    pub fn configure<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("HOOKGATE_"))
        {
            command.env_remove(name);
        }
        if let Some(database) = &self.database {
            command.env("HOOKGATE_DATABASE_URL", &database.url).env("HOOKGATE_LEASE", "5s");
            command.env("HOOKGATE_ADMIN_KEY", ADMIN_KEY).env("HOOKGATE_MASTER_KEY", MASTER_KEY);
        }
        command
            .current_dir(self.folder.path())
            .env("HOOKGATE_LISTEN", "127.0.0.1:0")
            .stdin(Stdio::null())
    }

    /// `hookgate serve` with these flags.
    pub fn start(&self, flags: &[&str]) -> Server {
        self.run(self.command(&["serve"]).args(flags))
    }

    /// Runs a command that serves, and waits until it listens.
    pub fn run(&self, command: &mut Command) -> Server {
        let log = self.path(&format!("{:x}.log", fastrand::u64(..)));
        let output = File::options().create(true).append(true).open(&log).unwrap();
        let child = command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap();
        let mut process = Process { child, log };
        let url = eventually("the server listens", || {
            assert!(process.child.try_wait().unwrap().is_none(), "the server did not start");
            let log = process.log();
            let (_, rest) = log.split_once("listening on ").or(log.split_once("\"url\":\""))?;
            Some(rest[..rest.find(['\n', '"'])?].to_owned())
        });
        let key = fs::read_to_string(self.data_dir().join("admin.key"))
            .ok()
            .filter(|_| self.database.is_none());
        Server {
            install: self.clone(),
            api: Api::new(&url, key.as_deref().unwrap_or(ADMIN_KEY).trim()),
            process,
        }
    }

    /// `kill -9`, this long after `hookgate serve` was run.
    pub fn kill_while_starting(&self, flags: &[&str], after: Duration) {
        let mut command = self.command(&["serve"]);
        let child = command.args(flags).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let _process = Process { child: child.unwrap(), log: PathBuf::new() };
        std::thread::sleep(after);
    }

    /// What `hookgate serve` says when it will not start.
    pub fn refusal(&self, flags: &[&str]) -> String {
        let log = self.path("refusal.log");
        let child = self
            .command(&["serve"])
            .args(flags)
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut process = Process { child, log };
        assert!(!process.wait().success());
        process.log()
    }
}

impl Server {
    /// A new installation that may send to loopback.
    pub fn dev() -> Self {
        Self::dev_with(&[])
    }

    pub fn dev_with(flags: &[&str]) -> Self {
        Install::new().start(&[&["--dev"], flags].concat())
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    pub fn signal(&self, name: &str) {
        signal(self.pid(), name);
    }

    /// SIGTERM, and its exit.
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        self.wait()
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.process.wait()
    }

    /// `kill -9`.
    pub fn kill(self) -> Install {
        self.install
    }
}

/// The admin's client.
impl Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Process {
    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into()
    }

    fn wait(&mut self) -> ExitStatus {
        eventually("the process exits", || self.child.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "--- the end of the server's log:\n{}",
                lines[lines.len().saturating_sub(30)..].join("\n")
            );
        }
    }
}
