//! Sending has a runtime of its own, so that a request never queues behind a burst of attempts.

use std::{num::NonZero, thread};

use tokio::{runtime::Builder, task::JoinHandle};

use crate::{Error, Result};

/// For each of the two runtimes. Either can use most of the machine, and leaves a core to the
/// other and to the commits. Workers that outnumber the cores only hand tasks to and fro.
pub fn worker_threads() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get).saturating_sub(1).max(1)
}

/// Runs `work`, and all that it spawns, until `work` ends.
pub(super) fn spawn_apart(
    work: impl Future<Output = ()> + Send + 'static,
) -> Result<JoinHandle<()>> {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(worker_threads()).thread_name("sending").enable_all();
    let runtime = builder.build().map_err(Error::internal)?;
    let work = runtime.spawn(work);
    let runtime = Background(Some(runtime));
    Ok(tokio::spawn(async move {
        let _ = work.await;
        drop(runtime);
    }))
}

/// A runtime that may be dropped from async code.
struct Background(Option<tokio::runtime::Runtime>);

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
