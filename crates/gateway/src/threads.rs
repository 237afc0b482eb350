//! Sending has a runtime of its own, so that requests do not queue behind a burst of attempts.

use std::{num::NonZero, thread};

use tokio::runtime::{Builder, Handle, Runtime};

use crate::{Error, Result};

/// Work on this many bytes takes long enough to be felt by a thread's other tasks.
pub(crate) const INLINE_BYTES: usize = 256 << 10;

/// For each of the two runtimes. Either can use most of the machine, and leaves a core to the
/// other and to the commits. Workers that outnumber the cores only hand tasks to and fro.
pub fn worker_threads() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get).saturating_sub(1).max(1)
}

/// Runs `work` on so many bytes. If they are many, another thread takes over this one's tasks.
pub fn work_on<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes <= INLINE_BYTES { work() } else { off_thread(work) }
}

/// Runs `work` while another thread takes over this one's tasks.
pub fn off_thread<T>(work: impl FnOnce() -> T) -> T {
    // Through `dyn`, Tokio's part is compiled once, and not for each caller.
    let (mut work, mut result) = (Some(work), None);
    tokio::task::block_in_place::<&mut dyn FnMut(), _>(&mut || result = work.take().map(|it| it()));
    result.expect("the work has run")
}

/// Unlike a plain runtime, it may be dropped in async code, as it is when the gateway has failed.
pub(crate) struct SendingRuntime {
    pub handle: Handle,
    runtime: Option<Runtime>,
}

impl SendingRuntime {
    pub fn start() -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(worker_threads()).thread_name("sending").enable_all();
        let runtime = builder.build().map_err(Error::internal)?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }
}

impl Drop for SendingRuntime {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
