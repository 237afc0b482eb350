//! Child processes, and what processes cost.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, Signal, System};
use tempfile::NamedTempFile;
use tokio::time::sleep;

use crate::client::Connection;

const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);

/// A child that serves HTTP. It is killed when dropped.
pub struct Service {
    pub address: SocketAddr,
    child: Child,
    log: NamedTempFile,
}

impl Service {
    /// Runs the command that `listen_on` makes for a free address, and waits for `/readyz`.
    pub async fn start(listen_on: impl FnOnce(SocketAddr) -> Result<Command>) -> Result<Self> {
        let mut service = Self::spawn(listen_on)?;
        service.wait_until_ready(PATIENCE).await?;
        Ok(service)
    }

    pub fn spawn(listen_on: impl FnOnce(SocketAddr) -> Result<Command>) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let log = NamedTempFile::new()?;
        let output = File::options().append(true).open(log.path())?;
        let mut command = listen_on(address)?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let child = command.spawn().with_context(|| format!("{:?}", command.get_program()))?;
        Ok(Self { address, child, log })
    }

    pub async fn wait_until_ready(&mut self, patience: Duration) -> Result<()> {
        let started = Instant::now();
        while self.probe().await.is_err() {
            if self.has_ended() || started.elapsed() > patience {
                bail!("the server did not start:\n{}", fs::read_to_string(&self.log)?);
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    async fn probe(&self) -> Result<()> {
        Connection::open(self.address, "").await?.get("default", "/readyz").await.map(drop)
    }

    pub fn pid(&self) -> Pid {
        Pid::from_u32(self.child.id())
    }

    pub fn resident_mib(&self) -> Result<f64> {
        let bytes = snapshot().process(self.pid()).context("the server is gone")?.memory();
        Ok(bytes as f64 / f64::from(1 << 20))
    }

    pub fn peak_resident_mib(&self) -> Result<f64> {
        peak_resident_mib(&self.child)
    }

    /// Sends SIGTERM and waits for a clean exit.
    pub async fn stop(mut self) -> Result<()> {
        snapshot().process(self.pid()).context("the server is gone")?.kill_with(Signal::Term);
        let started = Instant::now();
        while self.child.try_wait()?.is_none() {
            ensure!(started.elapsed() < PATIENCE, "the server did not stop");
            sleep(POLL).await;
        }
        let status = self.child.wait()?;
        ensure!(status.success(), "the server ended with {status}");
        Ok(())
    }
}

/// The most that was ever resident. Only Linux keeps that figure.
pub fn peak_resident_mib(child: &Child) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib: f64 = line.context("no VmHWM")?.trim_end_matches("kB").trim().parse()?;
    Ok(kib / 1024.0)
}

/// SQLite removes the name of a temporary file as soon as it has opened it. Only Linux shows these.
pub fn bytes_in_unnamed_files(pid: Pid) -> u64 {
    let files = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let files = files.filter_map(|file| fs::metadata(file.path()).ok());
    files.filter(|file| file.is_file() && file.nlink() == 0).map(|file| file.len()).sum()
}

impl Drop for Service {
    fn drop(&mut self) {
        if let Ok(Some(status)) = self.child.try_wait()
            && !status.success()
        {
            eprintln!("{status}:\n{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
        let _already_gone = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn snapshot() -> System {
    let mut system = System::new().expect("this system has a list of processes");
    let details = ProcessRefreshKind::nothing().with_cpu().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system
}

/// The process that started `backend`, if that is a PostgreSQL process on this machine.
pub fn postmaster_of(backend: Pid) -> Option<Pid> {
    snapshot().process(backend).filter(|process| process.name() == "postgres")?.parent()
}

/// Processor time, user and system, from the moment that it is started.
pub struct CpuClock(System);

impl CpuClock {
    pub fn start() -> Self {
        Self(snapshot())
    }

    pub fn of_process(&self, pid: Pid) -> Duration {
        self.sum(|process| process.pid() == pid)
    }

    /// Children that have exited by now are not counted.
    pub fn of_children(&self, parent: Pid) -> Duration {
        self.sum(|process| process.parent() == Some(parent))
    }

    fn sum(&self, counts: impl Fn(&sysinfo::Process) -> bool) -> Duration {
        let spent = |process: &sysinfo::Process| {
            let before = self.0.process(process.pid()).map_or(0, |it| it.accumulated_cpu_time());
            Duration::from_millis(process.accumulated_cpu_time().saturating_sub(before))
        };
        snapshot().processes().values().filter(|process| counts(process)).map(spent).sum()
    }
}
