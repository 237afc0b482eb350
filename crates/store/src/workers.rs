//! Threads that run blocking database work for async callers.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    thread::JoinHandle,
};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::{Error, Result, Session};

const MAX_WAITING: usize = 4096;

pub(crate) type SharedSession = Arc<Mutex<Session>>;
type Task = Box<dyn FnOnce(&mut Session) + Send>;

pub(crate) struct Workers {
    tasks: Mutex<Option<mpsc::SyncSender<Task>>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Workers {
    /// One thread for each session.
    pub fn start(name: &str, sessions: impl IntoIterator<Item = SharedSession>) -> Result<Self> {
        let (tasks, waiting) = mpsc::sync_channel::<Task>(MAX_WAITING);
        let waiting = Arc::new(Mutex::new(waiting));
        let threads = sessions.into_iter().map(|session| {
            let waiting = waiting.clone();
            let next = move || waiting.lock().recv();
            spawn(name, move || {
                while let Ok(task) = next() {
                    let mut session = session.lock();
                    // A panic fails its own caller, and the thread goes on.
                    let _ = catch_unwind(AssertUnwindSafe(|| task(&mut session)));
                    MutexGuard::unlock_fair(session);
                }
            })
        });
        Ok(Self { tasks: Some(tasks).into(), threads: threads.collect::<Result<Vec<_>>>()?.into() })
    }

    /// Once queued, the work runs to its end even if the caller stops waiting.
    pub async fn run<T, E>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (reply, result) = oneshot::channel();
        let task = Box::new(move |session: &mut Session| drop(reply.send(work(session))));
        self.tasks
            .lock()
            .as_ref()
            .ok_or_else(Error::closed)?
            .try_send(task)
            .map_err(|_| Error::Overloaded)?;
        result.await.map_err(|_| Error::Fault("the work panicked".into()))?
    }

    /// Blocks until what was queued is done.
    pub fn stop(&self) {
        self.tasks.lock().take();
        for thread in std::mem::take(&mut *self.threads.lock()) {
            let _ = thread.join();
        }
    }
}

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = std::thread::Builder::new().name(name.into()).spawn(work);
    thread.map_err(|error| Error::Setup(format!("cannot start a thread: {error}")))
}
